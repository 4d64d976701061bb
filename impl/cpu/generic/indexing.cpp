#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "cpu/fault.h"
#include "cpu/generic/generic.h"

namespace capstan::cpu {
namespace {

template <class T>
void check_indices(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid x = Grid::of(call, context, 0, begin, end);
  const T lowest = Grid::of(call, context, 1, 0, 1).integer();
  const T limit = Grid::of(call, context, 2, 0, 1).integer();
  const T* const given = x.row<T>(0);
  auto* const checked = Grid::of(call, context, 3, begin, end).row<int32_t>(0);
  for (Index j = 0; j < x.cols; ++j) {
    if (given[j] < lowest || given[j] >= limit) {
      const Call* none = nullptr;
      if (!context.fault->call.compare_exchange_strong(none, &call)) return;
      context.fault->index = given[j];
      context.fault->limit = static_cast<int32_t>(limit);
      return;
    }
    checked[j] = static_cast<int32_t>(given[j] + (given[j] < 0 ? limit : 0));
  }
}

template <size_t kBytes>
void take(const Call& call, const Context& context, int32_t begin, int32_t end) {
  using Element = std::array<std::byte, kBytes>;
  const Grid indices = Grid::of(call, context, 0, begin, end);
  const Grid table = Grid::of(call, context, 1, begin, end);
  const Grid y = Grid::of(call, context, 2, begin, end);
  const auto source = [&](Index i) { return table.row<Element>(*indices.row<int32_t>(i)); };
  if (y.cols == 1) {
    for (Index i = 0; i < y.rows; ++i) *y.row<Element>(i) = *source(i);
    return;
  }
  for (Index i = 0; i < y.rows; ++i) {
    __builtin_prefetch(source(std::min(i + 8, y.rows - 1)));
    std::memcpy(y.row<Element>(i), source(i), y.cols * kBytes);
  }
}

// A complex number is two parts, and integers are unsigned so that they wrap.
template <class T, Index kParts = 1>
void put_add(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid indices = Grid::of(call, context, 0, begin, end);
  const Grid x = Grid::of(call, context, 1, begin, end);
  const Grid table = Grid::of(call, context, 2, begin, end);
  const auto target = [&](Index i) { return table.row<T>(kParts * *indices.row<int32_t>(i)); };
  if (kParts * x.cols == 1) {
    for (Index i = 0; i < x.rows; ++i) *target(i) += *x.row<T>(i);
    return;
  }
  for (Index i = 0; i < x.rows; ++i) {
    __builtin_prefetch(target(std::min(i + 8, x.rows - 1)));
    T* __restrict const to = target(i);
    const T* const from = x.row<T>(kParts * i);
    for (Index j = 0; j < kParts * x.cols; ++j) to[j] += from[j];
  }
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

Kernel take_of(size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? take<1> : take<2>;
  if (bytes <= 8) return bytes == 4 ? take<4> : take<8>;
  return take<16>;
}

Kernel put_add_of(DType dtype) {
  if (kind_of(dtype) == Kind::kReal)
    return dtype == DType::kFloat32 ? put_add<float> : put_add<double>;
  if (kind_of(dtype) == Kind::kComplex)
    return dtype == DType::kComplex64 ? put_add<float, 2> : put_add<double, 2>;
  if (dtype == DType::kUint8) return put_add<uint8_t>;
  return dtype == DType::kInt32 ? put_add<uint32_t> : put_add<uint64_t>;
}

}  // namespace

Kernel index_kernel(Primitive primitive, DType dtype) {
  if (primitive == Primitive::kTake) return take_of(element_bytes(dtype));
  if (primitive == Primitive::kPutAdd) return put_add_of(dtype);
  if (primitive == Primitive::kIota) return iota;
  if (primitive == Primitive::kShuffle) return shuffle;
  return dtype == DType::kInt32 ? check_indices<int32_t> : check_indices<int64_t>;
}

}  // namespace capstan::cpu
