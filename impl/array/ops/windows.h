// What convolution and pooling share.
#pragma once

#include <span>

#include "array/type.h"
#include "ir/primitive.h"

namespace capstan::array_ops {

// The window over the last two axes of x. Each span is a height and then a width.
Window sliding_window(const Type& x, std::span<const int64_t> kernel,
                      std::span<const int64_t> stride, std::span<const int64_t> padding,
                      std::span<const int64_t> dilation);

// From the integers of max_pool2d.
Window pooling_window(const Type& x, const Dims& ints);

}  // namespace capstan::array_ops
