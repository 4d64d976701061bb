#include "cpu/kernels/sparse.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// A long row is summed in runs of this many entries, so that rounding errors do not pile up.
constexpr Index kRun = 2048;

HWY_INLINE const int32_t* indices(const Part& part, int operand) {
  const View& view = part.call.views[operand];
  return static_cast<const int32_t*>(part.context.slots[view.slot]) + view.offset;
}

// A product's operands, as reals. `kParts` is 2 for complex numbers.
template <int kParts>
struct Product {
  HWY_INLINE explicit Product(const Part& part)
      : begins(indices(part, 0)),
        ends(indices(part, 1)),
        columns(indices(part, 2)),
        values(reals(part, 3)),
        x(reals(part, 4)),
        y(reals(part, 5)),
        width(Index{part.call.views[5].cols} * kParts) {}

  static HWY_INLINE Real* reals(const Part& part, int operand) {
    const View& view = part.call.views[operand];
    return static_cast<Real*>(part.context.slots[view.slot]) + Index{view.offset} * kParts;
  }

  const int32_t* begins;
  const int32_t* ends;
  const int32_t* columns;
  const Real* values;
  const Real* x;
  Real* y;
  Index width;  // of a row of x or y
};

HWY_INLINE Real term(const Product<1>& p, Index entry) {
  return p.values[entry] * p.x[p.columns[entry]];
}

HWY_INLINE Real long_row(const Product<1>& p, Index entry, Index end) {
  double total = 0;
  while (entry + 4 <= end) {
    Real sums[4] = {};
    for (const Index stop = lesser(entry + kRun, end); entry + 4 <= stop; entry += 4) {
      CAPSTAN_UNROLL
      for (int n = 0; n < 4; ++n) sums[n] += term(p, entry + n);
    }
    total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  for (; entry < end; ++entry) total += term(p, entry);
  return static_cast<Real>(total);
}

HWY_NOINLINE void times_vector(const Product<1> p, Index first, Index last) {
  constexpr Index kShortRow = 16;
  for (Index i = first; i < last; ++i) {
    const Index begin = p.begins[i];
    const Index end = p.ends[i];
    Real sum = 0;
    if (end - begin > kShortRow) {
      sum = long_row(p, begin, end);
    } else {
      for (Index entry = begin; entry < end; ++entry) sum += term(p, entry);
    }
    p.y[i] = sum;
  }
}

// Multiplies each complex number by i.
HWY_INLINE V turned(V z) {
  const V swapped = hn::Reverse2(Reals(), z.raw);
  return hn::OddEven(swapped.raw, (-swapped).raw);
}

// Does `kCount` vectors of a row of y, from column j on, with their sums in registers.
template <int kParts, int kCount, class Lanes>
HWY_INLINE void row_piece(const Product<kParts>& p, Index i, Index j, Lanes lanes) {
  Index entry = p.begins[i];
  const Index end = p.ends[i];
  Merge merge = Merge::kReplace;
  do {
    V sums[kParts * kCount];
    CAPSTAN_UNROLL
    for (V& sum : sums) sum = 0.0F;
    for (const Index stop = lesser(entry + kRun, end); entry < stop; ++entry) {
      const Real* const row = p.x + p.columns[entry] * p.width + j;
      CAPSTAN_UNROLL
      for (int n = 0; n < kParts * kCount; ++n) {
        sums[n] = fma(p.values[entry * kParts + n % kParts], lanes.load(row + n / kParts * kLanes),
                      sums[n]);
      }
    }
    CAPSTAN_UNROLL
    for (int n = 0; n < kCount; ++n) {
      V sum = sums[n * kParts];
      if constexpr (kParts == 2) sum = sum + turned(sums[n * kParts + 1]);
      merge_into(merge, lanes, sum, p.y + i * p.width + j + n * kLanes);
    }
    merge = Merge::kAdd;
  } while (entry < end);
}

template <int kParts>
HWY_NOINLINE HWY_FLATTEN void times_matrix(const Product<kParts> p, Index first, Index last) {
  const Index whole = p.width / kLanes * kLanes;
  const SomeLanes rest(p.width - whole);
  for (Index i = first; i < last; ++i) {
    Index j = 0;
    for (; j + 4 * kLanes <= whole; j += 4 * kLanes) row_piece<kParts, 4>(p, i, j, AllLanes());
    for (; j + 2 * kLanes <= whole; j += 2 * kLanes) row_piece<kParts, 2>(p, i, j, AllLanes());
    if (j < whole) row_piece<kParts, 1>(p, i, j, AllLanes());
    if (whole < p.width) row_piece<kParts, 1>(p, i, whole, rest);
  }
}

}  // namespace

void sparse_product(const Part& part) {
  const View& y = part.call.views[5];
  if (y.dtype == DType::kComplex64 || y.dtype == DType::kComplex128)
    return times_matrix(Product<2>(part), part.begin, part.end);
  if (y.cols == 1) return times_vector(Product<1>(part), part.begin, part.end);
  times_matrix(Product<1>(part), part.begin, part.end);
}

HWY_FLATTEN void sampled_product(const Part& part) {
  const int32_t* const rows = indices(part, 0);
  const int32_t* const columns = indices(part, 1);
  const Matrix a = part.whole(2);
  const Matrix b = part.whole(3);
  Real* const y = part.whole(4).data;
  for (Index entry = part.begin; entry < part.end; ++entry) {
    const Real* const left = a.row(rows[entry]);
    const Real* const right = b.row(columns[entry]);
    const auto product = [&](auto lanes, Index j) CAPSTAN_INLINE {
      return lanes.load(left + j) * lanes.load(right + j);
    };
    y[entry] = a.cols == 1 ? *left * *right : static_cast<Real>(sum_over(a.cols, product));
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
