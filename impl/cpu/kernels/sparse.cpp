#include "cpu/kernels/sparse.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// A masked vector that is half used would often straddle two cache lines for nothing.
struct HalfLanes {
  using Half = hn::Half<Reals>;

  static HWY_INLINE V load(const Real* from) {
    return hn::ZeroExtendVector(Reals(), hn::LoadU(Half(), from));
  }
  static HWY_INLINE void store(V value, Real* to) {
    hn::StoreU(hn::LowerHalf(Half(), value.raw), Half(), to);
  }
};

// Does `kCount` vectors of a row of y, from column j on, with their sums in registers.
template <int kParts, int kCount, class Lanes>
HWY_INLINE void row_piece(const SparseOperands<kParts>& p, Index i, Index j, Lanes lanes) {
  Index entry = p.begins[i];
  const Index end = p.ends[i];
  Merge merge = Merge::kReplace;
  do {
    V sums[kParts * kCount];
    CAPSTAN_UNROLL
    for (V& sum : sums) sum = 0.0F;
    for (const Index stop = lesser(entry + kSummedRun, end); entry < stop; ++entry) {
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
      if constexpr (kParts == 2) sum = sum + times_i(Reals(), sums[n * kParts + 1].raw);
      merge_into(merge, lanes, sum, p.y + i * p.width + j + n * kLanes);
    }
    merge = Merge::kAdd;
  } while (entry < end);
}

template <int kParts>
HWY_NOINLINE HWY_FLATTEN void times_matrix(const SparseOperands<kParts> p, Index first,
                                           Index last) {
  const Index whole = p.width / kLanes * kLanes;
  const SomeLanes rest(p.width - whole);
  for (Index i = first; i < last; ++i) {
    p.look_ahead(p.begins[i]);
    Index j = 0;
    for (; j + 4 * kLanes <= whole; j += 4 * kLanes) row_piece<kParts, 4>(p, i, j, AllLanes());
    for (; j + 2 * kLanes <= whole; j += 2 * kLanes) row_piece<kParts, 2>(p, i, j, AllLanes());
    if (j < whole) row_piece<kParts, 1>(p, i, j, AllLanes());
    if (p.width - whole == kLanes / 2) {
      row_piece<kParts, 1>(p, i, whole, HalfLanes());
    } else if (whole < p.width) {
      row_piece<kParts, 1>(p, i, whole, rest);
    }
  }
}

template <int kParts>
void multiply(const Part& part) {
  const SparseOperands<kParts> operands(part);
  if (operands.width == kParts) return sparse_times_vector(operands, part.begin, part.end);
  times_matrix(operands, part.begin, part.end);
}

}  // namespace

void sparse_product(const Part& part) {
  const DType dtype = part.call.views[6].dtype;
  dtype == DType::kComplex64 || dtype == DType::kComplex128 ? multiply<2>(part) : multiply<1>(part);
}

HWY_FLATTEN void sampled_product(const Part& part) {
  const int32_t* const rows = indices_of(part, 0);
  const int32_t* const columns = indices_of(part, 1);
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
