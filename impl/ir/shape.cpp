#include "ir/shape.h"

#include <algorithm>

#include "base/error.h"

namespace capstan {

Shape::Shape(std::span<const int32_t> extents) : rank_(static_cast<int>(extents.size())) {
  if (extents.size() > kMaxRank) {
    fail(Status::kLimitExceeded, "rank {} is over the limit of {}", extents.size(), kMaxRank);
  }
  std::ranges::copy(extents, extents_.begin());
  int64_t bound = 1;
  for (const int32_t extent : extents) {
    if (extent < 0) fail(Status::kInvalidArgument, "shape {} has a negative extent", to_string());
    bound = capped_product({bound, std::max(extent, 1)});
  }
  if (bound > kMaxElements) {
    fail(Status::kLimitExceeded, "shape {} is over the limit of {} elements", to_string(),
         kMaxElements);
  }
}

int32_t Shape::product(int first, int last) const {
  int32_t result = 1;
  for (int axis = first; axis < last; ++axis) result *= extents_[axis];
  return result;
}

std::string Shape::to_string() const {
  std::string result = "[";
  for (int axis = 0; axis < rank_; ++axis) {
    result += text("{}{}", axis > 0 ? "," : "", extents_[axis]);
  }
  return result + "]";
}

}  // namespace capstan
