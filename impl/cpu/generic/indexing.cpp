#include <algorithm>
#include <numeric>

#include "cpu/fault.h"
#include "cpu/generic/generic.h"

namespace capstan::cpu {
namespace {

template <class T>
void check_indices(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid x = Grid::of(call, context, 0, begin, end);
  const int32_t lowest = Grid::of(call, context, 1, 0, 1).integer();
  const int32_t limit = Grid::of(call, context, 2, 0, 1).integer();
  auto* const checked = Grid::of(call, context, 3, begin, end).row<int32_t>(0);
  if (call.extras->loops->wrap_indices(x.dtype)(x, lowest, limit, checked)) return;
  const T bad = *std::find_if(x.row<T>(0), x.row<T>(0) + x.cols,
                              [&](T index) { return index < lowest || index >= limit; });
  context.fault->raise(call, Failure::kBadIndex, bad, limit);
}

void require_zero(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid flags = Grid::of(call, context, 0, begin, end);
  const int32_t* const first = flags.row<int32_t>(0);
  const int32_t* const set =
      std::find_if(first, first + flags.cols, [](int32_t flag) { return flag != 0; });
  if (set == first + flags.cols) return;
  context.fault->raise(call, static_cast<Failure>(Grid::of(call, context, 1, 0, 1).integer()), *set,
                       flags.cols > 1 ? static_cast<int32_t>(set - first) : -1);
}

template <bool kRows>
void reverse(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid y = Grid::of(call, context, 1, begin, end);
  Grid x = Grid::of(call, context, 0, begin, end);
  const Index skipped = call.axis == (kRows ? 1 : 0) ? begin : 0;
  x = kRows ? x.block(0, x.cols - 1 - skipped, y.rows, y.cols)
            : x.block(x.rows - 1 - skipped, 0, y.rows, y.cols);
  (kRows ? x.col_stride : x.row_stride) *= -1;
  call.extras->loops->move(element_bytes(y.dtype))(x, y);
}

// A complex number is added as its two parts.
Grid as_parts(const Grid& x) {
  if (kind_of(x.dtype) != Kind::kComplex) return x;
  const DType part = x.dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
  return {x.data, x.rows, 2 * x.cols, 2 * x.row_stride, 1, part};
}

void put_add(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid table = as_parts(Grid::of(call, context, 2, begin, end));
  call.extras->loops->put_add(table.dtype)(Grid::of(call, context, 0, begin, end),
                                           as_parts(Grid::of(call, context, 1, begin, end)), table,
                                           call.axis == 0 ? begin : 0);
}

void iota(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid y = Grid::of(call, context, 0, begin, end);
  std::iota(y.row<uint32_t>(0), y.row<uint32_t>(0) + y.cols, begin);
}

// Fisher and Yates's method, inside out.
void shuffle(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const double* const draws = Grid::of(call, context, 0, begin, end).row<double>(0);
  auto* const y = Grid::of(call, context, 1, begin, end).row<int64_t>(0);
  for (Index i = 0; i < call.views[1].cols; ++i) {
    const Index other = std::min(i, static_cast<Index>(draws[i] * static_cast<double>(i + 1)));
    y[i] = i;
    std::swap(y[i], y[other]);
  }
}

}  // namespace

void take_repeatedly(const Call& call, const Context& context, int32_t begin, int32_t end,
                     int32_t count) {
  const Loops& loops = *call.extras->loops;
  Grid indices = Grid::of(call, context, 0, begin, end);
  Grid table = Grid::of(call, context, 1, begin, end);
  Grid y = Grid::of(call, context, 2, begin, end);
  const auto bytes = static_cast<Index>(element_bytes(y.dtype));
  const int32_t* const steps = innermost_strides(call);
  while (true) {
    loops.take(bytes)(indices, table, y);
    if (--count == 0) return;
    indices.data += steps[0] * Index{sizeof(int32_t)};
    table.data += steps[1] * bytes;
    y.data += steps[2] * bytes;
  }
}

Kernel reverse_kernel(Primitive primitive) {
  return primitive == Primitive::kReverseRows ? reverse<true> : reverse<false>;
}

Kernel index_kernel(Primitive primitive, DType dtype) {
  if (primitive == Primitive::kPutAdd) return put_add;
  if (primitive == Primitive::kRequireZero) return require_zero;
  if (primitive == Primitive::kIota) return iota;
  if (primitive == Primitive::kShuffle) return shuffle;
  return dtype == DType::kInt32 ? check_indices<int32_t> : check_indices<int64_t>;
}

}  // namespace capstan::cpu
