#include "ops/operands.h"

#include "base/error.h"

namespace capstan {

View Tensor::rows() const {
  if (rank() == 0) return flat();
  return as(shape->product(0, rank() - 1), (*shape)[rank() - 1]);
}

View Tensor::slabs() const {
  if (rank() <= 1) return flat();
  return as((*shape)[0], shape->product(1, rank()));
}

View Tensor::matrix() const {
  if (rank() > 2) fail(Status::kShapeMismatch, "{} but must be a matrix", describe());
  return rows();
}

std::string Tensor::describe() const { return text("{} is {}", quote(name), shape->to_string()); }

int32_t Integer::within(int64_t low, int64_t high) const {
  if (value < low) fail(Status::kOutOfRange, "{} is {} but must be at least {}", name, value, low);
  if (value > high) fail(Status::kOutOfRange, "{} is {} but must be at most {}", name, value, high);
  return value;
}

void expect_fit(bool holds, const Tensor& a, const Tensor& b) {
  if (!holds) fail(Status::kShapeMismatch, "{} but {}", a.describe(), b.describe());
}

void expect_same_size(const Tensor& first, std::initializer_list<Tensor> others) {
  for (const Tensor& other : others) expect_fit(other.size() == first.size(), other, first);
}

void expect_size(const Tensor& tensor, int64_t size, std::initializer_list<Tensor> because) {
  if (tensor.size() == size) return;
  std::string reason;
  for (const Tensor& cause : because) {
    reason += (reason.empty() ? ", as " : " and ") + cause.describe();
  }
  fail(Status::kShapeMismatch, "{} but must have {} element{}{}", tensor.describe(),
       size > kMaxElements ? text("over {}", kMaxElements) : text("{}", size), size == 1 ? "" : "s",
       reason);
}

}  // namespace capstan
