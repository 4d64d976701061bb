// Folds along rows, with the totals in registers.

#include <utility>

#include "cpu/formula_kernel.h"
#include "cpu/loops/loops.h"

namespace capstan::cpu::CAPSTAN_TARGET {

#ifndef CAPSTAN_VECTOR_OF
// The general reduction serves instead.
RowFold row_fold(Formula /*formula*/, DType /*dtype*/) { return nullptr; }
#else
namespace {

namespace f = formula;

// The formulas' value type for a fold: a vector of any number type and length.
template <class T, Index kCount>
struct Pack {
  using Raw CAPSTAN_VECTOR_OF(kCount * sizeof(T)) = T;
  Raw raw;

  static Pack load(const void* from) {
    Pack pack;
    std::memcpy(&pack.raw, from, sizeof pack.raw);
    return pack;
  }

  friend Pack operator+(Pack a, Pack b) { return {a.raw + b.raw}; }
  friend Pack operator*(Pack a, Pack b) { return {a.raw * b.raw}; }
  friend Pack operator&(Pack a, Pack b) { return {a.raw & b.raw}; }
  friend Pack operator|(Pack a, Pack b) { return {a.raw | b.raw}; }
  friend auto operator<(Pack a, Pack b) { return a.raw < b.raw; }
  friend auto operator>(Pack a, Pack b) { return a.raw > b.raw; }
  friend auto is_nan(Pack x) { return x.raw != x.raw; }  // NOLINT(misc-redundant-expression)
  template <class Mask>
  friend Pack select(Mask mask, Pack yes, Pack no) {
    return {mask ? yes.raw : no.raw};
  }
};

// Of the lanes of a and then b, each even one combined with the next.
template <class F, class T, Index kCount, size_t... kLane>
Pack<T, kCount> fold_pairs(Pack<T, kCount> a, Pack<T, kCount> b,
                           std::index_sequence<kLane...> /*lanes*/) {
  const auto lane = [&](Index n) { return n < kCount ? a.raw[n] : b.raw[n - kCount]; };
  return F::apply(Pack<T, kCount>{{lane(2 * kLane)...}}, Pack<T, kCount>{{lane(2 * kLane + 1)...}});
}

template <class F, Index kCount, class T>
Pack<T, kCount> fold_whole_vectors(const T* x, Index cols) {
  const auto at = [x](Index j) { return Pack<T, kCount>::load(x + j); };
  auto totals = at(0);
  Index j = kCount;
  if constexpr (kCount * sizeof(T) == kVectorBytes) {
    // As a tree, so that only one step in four waits for the totals.
    for (; j + 4 * kCount <= cols; j += 4 * kCount) {
      totals = F::apply(totals, F::apply(F::apply(at(j), at(j + kCount)),
                                         F::apply(at(j + 2 * kCount), at(j + 3 * kCount))));
    }
    for (; j + kCount <= cols; j += kCount) totals = F::apply(totals, at(j));
  }
  return totals;
}

// Narrows a row to one vector. Its last vector overlaps the one before, except in the `fresh`
// lanes.
template <class F, Index kCount, class T, class Mask>
Pack<T, kCount> fold_row(const T* x, Index cols, Mask fresh) {
  const auto totals = fold_whole_vectors<F, kCount>(x, cols);
  return select(fresh, F::apply(totals, Pack<T, kCount>::load(x + cols - kCount)), totals);
}

// With the widest vectors that fit in a row. As many rows as they have lanes are finished together.
template <class F, class T, Index kCount = kVectorBytes / sizeof(T)>
CAPSTAN_FLATTEN void fold_as(const Grid& x, void* totals) {
  if constexpr (kCount > 1) {
    if (x.cols < kCount) return fold_as<F, T, kCount / 2>(x, totals);
  }
  Pack<T, kCount> lanes;
  for (Index n = 0; n < kCount; ++n) lanes.raw[n] = static_cast<T>(n);
  const auto fresh = lanes.raw >= static_cast<T>(kCount - x.cols % kCount);
  for (Index top = 0; top < x.rows; top += kCount) {
    const Index count = lesser(kCount, x.rows - top);
    Pack<T, kCount> rows[kCount];
    for (Index n = 0; n < count; ++n)
      rows[n] = fold_row<F, kCount>(x.row<T>(top + n), x.cols, fresh);
    for (Index width = kCount, live = count; width > 1; width /= 2, live -= live / 2) {
      for (Index n = 0; n < live; n += 2) {
        rows[n / 2] = fold_pairs<F>(rows[n], rows[lesser(n + 1, live - 1)],
                                    std::make_index_sequence<kCount>());
      }
    }
    std::memcpy(static_cast<T*>(totals) + top, rows, count * sizeof(T));
  }
}

// Real and imaginary parts lie in alternate lanes. Each block's sum is carried on in doubles.
template <class T>
CAPSTAN_FLATTEN void sum_complex(const Grid& x, void* totals) {
  constexpr Index kCount = kVectorBytes / sizeof(T);
  constexpr Index kBlock = 64 * kCount;
  for (Index i = 0; i < x.rows; ++i) {
    const T* const parts = reinterpret_cast<const T*>(x.data) + 2 * i * x.row_stride;
    double sums[kCount] = {};
    Index j = 0;
    while (const Index length = lesser(kBlock, (2 * x.cols - j) / kCount * kCount)) {
      const auto block = fold_whole_vectors<f::Add, kCount>(parts + j, length);
      for (Index n = 0; n < kCount; ++n) sums[n] += block.raw[n];
      j += length;
    }
    double pair[2] = {};
    for (Index n = 0; n < kCount; ++n) pair[n % 2] += sums[n];
    for (; j < 2 * x.cols; j += 2) pair[0] += parts[j], pair[1] += parts[j + 1];
    for (Index n = 0; n < 2; ++n) static_cast<T*>(totals)[2 * i + n] = static_cast<T>(pair[n]);
  }
}

// `any` and `all` stop at the first flag that settles a row.
template <class F, uint8_t kSettling>
void fold_flags(const Grid& x, void* totals) {
  constexpr Index kLong = 512;
  if (x.cols < kLong) return fold_as<F, uint8_t>(x, totals);
  for (Index i = 0; i < x.rows; ++i) {
    const bool found = std::memchr(x.row<uint8_t>(i), kSettling, x.cols) != nullptr;
    static_cast<uint8_t*>(totals)[i] = found ? kSettling : 1 - kSettling;
  }
}

// For the formulas and dtypes that reductions use. Sums and products are unsigned so that they
// wrap.
template <class F>
RowFold fold_of(DType dtype) {
  if constexpr (kIsAmong<F, f::Maximum, f::Minimum, f::Multiply>) {
    if (dtype == DType::kFloat32) return fold_as<F, float>;
    if (dtype == DType::kFloat64) return fold_as<F, double>;
  }
  if constexpr (kIsAmong<F, f::Maximum, f::Minimum>) {
    if (dtype == DType::kInt32) return fold_as<F, int32_t>;
    if (dtype == DType::kInt64) return fold_as<F, int64_t>;
  }
  if constexpr (kIsAmong<F, f::Add, f::Multiply>) {
    if (dtype == DType::kInt64) return fold_as<F, uint64_t>;
  }
  if constexpr (kIsAmong<F, f::Maximum, f::Minimum>) {
    if (dtype == DType::kUint8 || dtype == DType::kBool) return fold_as<F, uint8_t>;
  }
  if constexpr (kIsAmong<F, f::BitAnd, f::BitOr>) {
    constexpr uint8_t kSettling = kIsAmong<F, f::BitOr> ? 1 : 0;
    if (dtype == DType::kBool) return fold_flags<F, kSettling>;
  }
  return nullptr;
}

}  // namespace

RowFold row_fold(Formula formula, DType dtype) {
  if (formula == kFormula<f::Add> && dtype == DType::kComplex64) return sum_complex<float>;
  if (formula == kFormula<f::Add> && dtype == DType::kComplex128) return sum_complex<double>;
  return formula_kernel(formula::All{}, formula, [dtype]<class F>(F /*formula*/, auto /*inputs*/) {
    return fold_of<F>(dtype);
  });
}
#endif

}  // namespace capstan::cpu::CAPSTAN_TARGET
