// A sparse matrix times one vector.
#include "cpu/kernels/blocks.h"
#include "cpu/kernels/sparse.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

using Operands = SparseOperands<1>;

// A row up to this long is summed term by term, alone or in a band, and so has the same bits.
constexpr Index kShortRow = 32;

HWY_INLINE Real term(const Operands& p, Index entry) {
  return p.values[entry] * p.x[p.columns[entry]];
}

// A gathering instruction is slower than this on many processors.
template <class Tag>
HWY_INLINE hn::Vec<Tag> picked(Tag tag, const Real* x, const int32_t* columns) {
  constexpr size_t kCount = hn::MaxLanes(Tag());
  const auto pair = [&](int first) CAPSTAN_INLINE {
    return hn::OddEven(hn::Set(tag, x[columns[first + 1]]), hn::Set(tag, x[columns[first]]));
  };
  if constexpr (kCount == 2) {
    return pair(0);
  } else if constexpr (kCount == 4) {
    return hn::ConcatUpperLower(tag, pair(2), pair(0));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, picked(half, x, columns + kCount / 2), picked(half, x, columns));
  }
}

// The last few terms are masked, since a branch on a row's length is often mispredicted.
HWY_INLINE Real short_row(const Operands& p, Index entry, Index end) {
  constexpr hn::CappedTag<Real, 4> kFew;
  constexpr Index kCount = hn::MaxLanes(kFew);
  p.look_ahead(entry);
  p.look_ahead(entry + kLineReals);
  Real sum = 0;
  for (; entry + kCount <= end; entry += kCount) {
    CAPSTAN_UNROLL
    for (int n = 0; n < kCount; ++n) sum += term(p, entry + n);
  }
  if (entry + kCount > p.entries) {
    for (; entry < end; ++entry) sum += term(p, entry);
    return sum;
  }
  const auto all = hn::Mul(hn::LoadU(kFew, p.values + entry), picked(kFew, p.x, p.columns + entry));
  Real terms[kCount];
  hn::StoreU(hn::IfThenElseZero(hn::FirstN(kFew, end - entry), all), kFew, terms);
  CAPSTAN_UNROLL
  for (int n = 0; n < kCount - 1; ++n) sum += terms[n];
  return sum;
}

HWY_NOINLINE Real long_row(const Operands& p, Index entry, Index end) {
  double total = 0;
  while (entry + kLanes <= end) {
    V sums = 0.0F;
    for (const Index stop = lesser(entry + kSummedRun, end); entry + kLanes <= stop;
         entry += kLanes) {
      p.look_ahead(entry);
      sums = fma(AllLanes::load(p.values + entry), picked(Reals(), p.x, p.columns + entry), sums);
    }
    total += sum_of_lanes(sums);
  }
  Real rest = 0;
  for (; entry < end; ++entry) rest += term(p, entry);
  return static_cast<Real>(total + rest);
}

// Gives each lane a row of a band, so that x is read a vector at a time. `columns` are those of the
// row `shift` above row i.
template <class Lanes>
HWY_INLINE void band_rows(const Operands& p, Index i, Index begin, const int32_t* columns,
                          Index shift, Index length, Lanes lanes) {
  constexpr int kBlocks = kLanes / kBlockLanes;
  V sums = 0.0F;
  for (Index done = 0; done < length; done += kBlockLanes) {
    hn::Vec<Reals> values[kBlockLanes];
    CAPSTAN_UNROLL
    for (int n = 0; n < kBlockLanes; ++n) {
      const Real* rows[kBlocks];
      CAPSTAN_UNROLL
      for (int block = 0; block < kBlocks; ++block)
        rows[block] = p.values + begin + (block * kBlockLanes + n) * length;
      values[n] = load_blocks(Reals(), rows, done);
    }
    transpose_blocks(Reals(), values);
    CAPSTAN_UNROLL
    for (int n = 0; n < kBlockLanes; ++n) {
      if (done + n == length) break;
      prefetch(p.values, begin + (done + n) * kLanes + kEntriesAhead);
      sums = sums + V(values[n]) * lanes.load(p.x + shift + columns[done + n]);
    }
  }
  lanes.store(sums, p.y + i);
}

HWY_NOINLINE HWY_FLATTEN void band(const Operands& operands, Index i, Index height) {
  const Operands p = operands;
  const Index begin = p.begins[i];
  const Index length = p.ends[i] - begin;
  prefetch(p.begins, i + height);
  prefetch(p.bands, i + height);
  prefetch(p.columns, begin + height * length);
  for_each_vector(height, [&](auto lanes, Index row) CAPSTAN_INLINE {
    band_rows(p, i + row, begin + row * length, p.columns + begin, row, length, lanes);
  });
}

}  // namespace

void sparse_times_vector(const Operands& operands, Index first, Index last) {
  const Operands p = operands;
  for (Index i = first; i < last;) {
    const Index begin = p.begins[i];
    const Index end = p.ends[i];
    if (end - begin > kShortRow) {
      p.y[i++] = long_row(operands, begin, end);
      continue;
    }
    // Lanes past a band's end still read values, so the matrix's last rows are done one by one.
    const Index height = lesser(p.bands[i], last - i);
    if (height > 2 && begin + (height + kLanes) * (end - begin) + kBlockLanes <= p.entries) {
      band(operands, i, height);
      i += height;
      continue;
    }
    p.y[i++] = short_row(p, begin, end);
  }
}

void sparse_times_vector(const SparseOperands<2>& operands, Index first, Index last) {
  const SparseOperands<2> p = operands;
  const hn::FixedTag<Real, 2> pair;
  for (Index i = first; i < last; ++i) {
    Index entry = p.begins[i];
    const Index end = p.ends[i];
    p.look_ahead(entry);
    p.look_ahead(entry + kLineReals / 2);
    auto total = hn::Zero(pair);
    do {
      auto by_real = hn::Zero(pair);
      auto by_imaginary = hn::Zero(pair);
      for (const Index stop = lesser(entry + kSummedRun, end); entry < stop; ++entry) {
        const auto z = hn::LoadU(pair, p.x + 2 * Index{p.columns[entry]});
        by_real = hn::MulAdd(hn::Set(pair, p.values[2 * entry]), z, by_real);
        by_imaginary = hn::MulAdd(hn::Set(pair, p.values[2 * entry + 1]), z, by_imaginary);
      }
      total = hn::Add(total, hn::Add(by_real, times_i(pair, by_imaginary)));
    } while (entry < end);
    hn::StoreU(total, pair, p.y + 2 * i);
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
