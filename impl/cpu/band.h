#pragma once

#include <cstdint>

#include "ir/view.h"

namespace capstan::cpu {

// Which part of a cut node touches which elements of a slot: element i belongs to part
// ((i - origin) mod period) / step. When two nodes have the same band on a slot, part p of the
// second depends only on part p of the first.
struct Band {
  int32_t origin = 0;
  int32_t period = 0;  // 0 for none
  int32_t step = 0;    // 0 if any part may touch any element

  static Band of(const View& view, int axis, int32_t chunk) {
    const int64_t stride = view.stride(axis);
    const int64_t across = view.stride(1 - axis);
    if (stride == 0) return {};
    const auto step = static_cast<int32_t>(stride * chunk);
    const int64_t width = (view.extent(1 - axis) - 1) * across;
    if (width < stride) {
      const auto indent = static_cast<int32_t>(view.offset % stride);
      return {indent + width < stride ? view.offset - indent : view.offset, 0, step};
    }
    if ((view.extent(axis) - 1) * stride >= across) return {};
    return {static_cast<int32_t>(view.offset % across), static_cast<int32_t>(across), step};
  }

  bool operator==(const Band&) const = default;
};

}  // namespace capstan::cpu
