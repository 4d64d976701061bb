// What an op's lowering receives, and the shape checks that it makes on them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "ir/shape.h"
#include "ir/view.h"

namespace capstan {

struct Tensor {
  int32_t slot = 0;
  const Shape* shape = nullptr;  // null for an optional operand that was left out
  std::string_view name;

  bool present() const { return shape != nullptr; }
  int rank() const { return shape->rank(); }
  int32_t size() const { return shape->elements(); }

  View as(int32_t rows, int32_t cols) const { return View::dense(slot, rows, cols); }
  View like(const View& other) const { return as(other.rows, other.cols); }
  View flat() const { return as(1, size()); }
  View column() const { return as(size(), 1); }
  // A row for each run along the last axis.
  View rows() const;
  // A row for each index on the first axis; a vector is one row.
  View slabs() const;
  // rows(), refusing a rank above 2.
  View matrix() const;

  // Such as `"w" is [3,4]`.
  std::string describe() const;
};

// An integer that is part of the plan's structure.
struct Integer {
  int32_t value = 0;
  std::string_view name;

  // The value, refused if it is outside the bounds.
  int32_t within(int64_t low, int64_t high) const;
  int32_t at_least(int32_t low) const { return within(low, INT32_MAX); }
};

// A number in the scalar slot: a parameter, or a coefficient that is the constant 0 or 1.
struct Scalar {
  View view;
  std::string_view name;
};

// Refuses unless `holds`, naming the two tensors that disagree.
void expect_fit(bool holds, const Tensor& a, const Tensor& b);
void expect_same_size(const Tensor& first, std::initializer_list<Tensor> others);
// Refuses unless it has `size` elements, which the tensors in `because` call for.
void expect_size(const Tensor& tensor, int64_t size, std::initializer_list<Tensor> because = {});

}  // namespace capstan
