#include "base/error.h"
#include "ops/families.h"
#include "ops/lowering.h"

namespace capstan {
namespace {

using enum Write;

Window square_window(const View& x, const View& y, const Integer& size, const Integer& stride) {
  const int32_t side = size.at_least(1);
  const int32_t step = stride.at_least(1);
  return {x.rows, x.cols, y.rows, y.cols, side, side, step, step};
}

template <bool kPlane>
void max_pool(Lowering& lowering, const Tensor& x, const Tensor& y, const Tensor& where,
              const Integer& size, const Integer& stride) {
  expect_same_size(y, {where});
  const View in = kPlane ? x.matrix() : x.flat();
  const View out = kPlane ? y.matrix() : y.flat();
  const Window window = square_window(in, out, size, stride);
  const bool outside = int64_t{out.rows - 1} * stride.value >= in.rows ||
                       int64_t{out.cols - 1} * stride.value >= in.cols;
  if (y.size() > 0 && outside) {
    fail(Status::kShapeMismatch, "{} but {}, so at stride {} its last window is wholly outside",
         x.describe(), y.describe(), stride.value);
  }
  lowering.emit(Primitive::kMaxPool, kOverwrite, window, {in, out, where.like(out)});
}

void average_pool(Lowering& lowering, const Tensor& x, const Tensor& y, const Integer& size,
                  const Integer& stride) {
  lowering.emit(Primitive::kAveragePool, kOverwrite,
                square_window(x.matrix(), y.matrix(), size, stride), {x.matrix(), y.matrix()});
}

void average_pool_backward(Lowering& lowering, const Tensor& g, const Tensor& dx,
                           const Integer& size, const Integer& stride) {
  lowering.emit(Primitive::kAveragePoolGradient, kAccumulate,
                square_window(dx.matrix(), g.matrix(), size, stride), {g.matrix(), dx.matrix()});
}

}  // namespace

std::vector<Op> pooling_ops() {
  return {
      {810, "MAX_POOL_1D_FORWARD", "x =y =where size:int stride:int",
       "The maximum of each window, and the index in x of its first occurrence as a float. y's "
       "size sets the number of windows, which may overhang x but must start inside it",
       lowered_by(max_pool<false>)},
      {812, "MAX_POOL_2D_FORWARD", "x =y =where size:int stride:int",
       "MAX_POOL_1D_FORWARD with square windows on a matrix. The indices are flat",
       lowered_by(max_pool<true>)},
      {814, "AVG_POOL_2D_FORWARD", "x =y size:int stride:int",
       "The sum of each square window over `size^2`, even where it overhangs x",
       lowered_by(average_pool)},
      {815, "AVG_POOL_2D_BACKWARD", "g +dx size:int stride:int",
       "Adds AVG_POOL_2D_FORWARD's gradient", lowered_by(average_pool_backward)},
  };
}

}  // namespace capstan
