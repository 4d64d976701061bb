#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/plan.h"
#include "runtime/tensor_store.h"
#include "tape/decode.h"

namespace capstan {

// A tape that has been seen before, so that running it again needs no decoding.
class KnownTape {
 public:
  KnownTape(std::span<const uint8_t> tape, DecodedTape decoded, std::shared_ptr<const Plan> plan);

  // Whether `tape` is this one, but for its parameters.
  bool matches(std::span<const uint8_t> tape) const;

  // Takes the parameters of a matching tape and the store's present tensors. False if the plan
  // does not fit them.
  bool prepare(std::span<const uint8_t> tape, const TensorStore& store);

  BoundPlan& bound() { return bound_; }
  std::span<const std::string_view> names() const { return names_; }
  size_t approximate_bytes() const;

 private:
  bool rebind(const TensorStore& store);

  std::vector<uint8_t> bytes_;
  std::vector<std::string_view> names_;  // into bytes_
  std::vector<ParameterSite> sites_;
  BoundPlan bound_;
  uint64_t bound_at_epoch_ = UINT64_MAX;
};

}  // namespace capstan
