// Gaussian elimination with partial pivoting, with a system in each lane of a vector. A complex
// system is solved as a real one of twice its size.
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/transpose.h"
#include "cpu/lost_pivot.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// A pivot above this share of the terms that cancelled to make it needs no closer look.
constexpr Real kSoundShare = kIsDouble ? 0x1p-25 : 0x1p-11;
// Right-hand sides that are solved for together.
constexpr Index kMostSides = 32;

// A matrix of vectors.
struct Interleaved {
  Real* data;
  Index cols;

  HWY_INLINE Real* at(Index i, Index j) const { return data + (i * cols + j) * kLanes; }
  HWY_INLINE V get(Index i, Index j) const { return AllLanes::load(at(i, j)); }
  HWY_INLINE void set(Index i, Index j, V value) const { AllLanes::store(value, at(i, j)); }
};

// `count` matrices, `step` apart. The strides count reals, of which an element has `parts`.
struct Stack {
  Matrix first;
  Index step;
  Index count;
  Index parts;

  // Row i has part `i % parts` of the elements of row `i / parts`.
  HWY_INLINE Real* at(Index i, Index j) const {
    return first.at(i >> (parts - 1), j) + (i & (parts - 1));
  }
  HWY_INLINE Index size() const { return first.rows * first.cols * parts; }
  // Whether its reals lie in the order of at()'s rows.
  HWY_INLINE bool is_dense() const {
    return first.row_stride == first.cols * parts && (first.cols == 1 || first.col_stride == 1);
  }
};

// Into every `spread`th column.
void interleave(const Stack& from, const Interleaved& to, Index spread) {
  if (from.count == kLanes && spread == 1 && from.is_dense()) {
    return copy_transposed({from.first.data, from.size(), kLanes, 1, from.step},
                           {to.data, from.size(), kLanes, kLanes, 1}, false);
  }
  for (Index i = 0; i < from.first.rows * from.parts; ++i) {
    for (Index j = 0; j < from.first.cols; ++j) {
      const Real* const x = from.at(i, j);
      to.set(i, j * spread, *x);  // so that spare lanes meet no trouble of their own
      for (Index lane = 1; lane < from.count; ++lane)
        to.at(i, j * spread)[lane] = x[lane * from.step];
    }
  }
}

// Makes each complex number, as a column of two, the 2 x 2 matrix that multiplies as it does.
void complete_blocks(const Interleaved& a) {
  for (Index i = 0; i < a.cols; i += 2) {
    for (Index j = 0; j < a.cols; j += 2) {
      a.set(i, j + 1, -a.get(i + 1, j));
      a.set(i + 1, j + 1, a.get(i, j));
    }
  }
}

void separate(const Interleaved& from, const Stack& to) {
  if (to.count > 1 && to.is_dense()) {
    return copy_transposed({from.data, to.count, to.size(), 1, kLanes},
                           {to.first.data, to.count, to.size(), to.step, 1}, false);
  }
  for (Index lane = 0; lane < to.count; ++lane) {
    for (Index i = 0; i < to.first.rows * to.parts; ++i) {
      for (Index j = 0; j < from.cols; ++j) to.at(i, j)[lane * to.step] = from.at(i, j)[lane];
    }
  }
}

// In each lane, swaps row k with the later one that `partner` numbers.
HWY_INLINE void swap_rows(const Interleaved& x, Index rows, Index k, V partner) {
  for (Index i = k + 1; i < rows; ++i) {
    const Mask swaps = partner == V(i);
    if (!any(swaps)) continue;
    for (Index j = 0; j < x.cols; ++j) {
      const V upper = x.get(k, j);
      const V lower = x.get(i, j);
      x.set(k, j, select(swaps, lower, upper));
      x.set(i, j, select(swaps, upper, lower));
    }
  }
}

// Takes from x(i, j) the first `depth` terms of a's row i times x's column j. That is done for
// `kCount` elements at once, down a column or along a row.
template <int kCount, bool kDown>
HWY_INLINE void eliminate(const Interleaved& a, const Interleaved& x, Index i, Index j, Index from,
                          Index to) {
  V rest[kCount];
  CAPSTAN_UNROLL
  for (int n = 0; n < kCount; ++n) rest[n] = kDown ? x.get(i + n, j) : x.get(i, j + n);
  for (Index t = from; t < to; ++t) {
    const V shared = -(kDown ? x.get(t, j) : a.get(i, t));
    CAPSTAN_UNROLL
    for (int n = 0; n < kCount; ++n)
      rest[n] = fma(shared, kDown ? a.get(i + n, t) : x.get(t, j + n), rest[n]);
  }
  CAPSTAN_UNROLL
  for (int n = 0; n < kCount; ++n) kDown ? x.set(i + n, j, rest[n]) : x.set(i, j + n, rest[n]);
}

template <bool kDown>
void eliminate_run(const Interleaved& a, const Interleaved& x, Index i, Index j, Index count,
                   Index from, Index to) {
  Index& moving = kDown ? i : j;
  for (; count >= 6; count -= 6, moving += 6) eliminate<6, kDown>(a, x, i, j, from, to);
  for (; count >= 3; count -= 3, moving += 3) eliminate<3, kDown>(a, x, i, j, from, to);
  for (; count >= 1; --count, ++moving) eliminate<1, kDown>(a, x, i, j, from, to);
}

// Crout's order, in which each element is stored once. Returns the lanes whose pivots are all
// sound.
Mask factorise(const Interleaved& a, V* partners) {
  const Index n = a.cols;
  Mask is_sound = first_lanes(kLanes);
  for (Index k = 0; k < n; ++k) {
    eliminate_run<true>(a, a, k, k, n - k, 0, k);
    V largest = abs(a.get(k, k));
    V partner = k;
    for (Index i = k + 1; i < n; ++i) {
      const V size = abs(a.get(i, k));
      partner = select(size > largest, i, partner);
      largest = max(size, largest);
    }
    swap_rows(a, n, k, partners[k] = partner);
    const V pivot = a.get(k, k);
    V cancelled = 0;
    for (Index t = 0; t < k; ++t)
      cancelled = fma(abs(a.get(k, t) * a.get(t, k)), kSoundShare, cancelled);
    is_sound = hn::And(is_sound, hn::And(abs(pivot) < kInfinity, abs(pivot) > cancelled));
    for (Index i = k + 1; i < n; ++i) a.set(i, k, a.get(i, k) / pivot);
    eliminate_run<false>(a, a, k, k + 1, n - k - 1, 0, k);
  }
  return is_sound;
}

void substitute(const Interleaved& lu, const V* partners, const Interleaved& x) {
  const Index n = lu.cols;
  for (Index k = 0; k < n; ++k) {
    swap_rows(x, n, k, partners[k]);
    eliminate_run<false>(lu, x, k, 0, x.cols, 0, k);
  }
  for (Index k = n - 1; k >= 0; --k) {
    eliminate_run<false>(lu, x, k, 0, x.cols, k + 1, n);
    for (Index j = 0; j < x.cols; ++j) x.set(k, j, x.get(k, j) / lu.get(k, k));
  }
}

Mask is_all_finite(const Interleaved& a) {
  Bits seen = 0;
  for (Index at = 0; at < a.cols * a.cols; ++at)
    seen = hn::Or(seen.raw, bits(a.get(0, at) * 0).raw);
  return from_bits(seen) == V(0);
}

}  // namespace

void solve_small(const Call& call, const Context& context, Repeats repeats) {
  constexpr DType kDType = kIsDouble ? DType::kFloat64 : DType::kFloat32;
  const Index parts = call.views[0].dtype == kDType ? 1 : 2;
  const Index n = call.views[0].rows * parts;
  const Index sides = call.views[1].cols;
  const Interleaved lu{static_cast<Real*>(context.workspace), n};
  int32_t* const infos =
      static_cast<int32_t*>(context.slots[call.views[3].slot]) + call.views[3].offset;
  for (Index first = 0; first < repeats.count; first += kLanes) {
    const Index count = lesser(kLanes, repeats.count - first);
    const auto stack = [&](int operand, Index left, Index cols) {
      const View& x = call.views[operand];
      const Index step = repeats.strides[operand];
      Real* const start = static_cast<Real*>(context.slots[x.slot]) +
                          (x.offset + first * step + left * x.col_stride) * parts;
      return Stack{{start, x.rows, cols, x.row_stride * parts, x.col_stride * parts},
                   step * parts,
                   count,
                   parts};
    };
    interleave(stack(0, 0, n / parts), lu, parts);
    if (parts == 2) complete_blocks(lu);
    const Mask is_finite = is_all_finite(lu);
    V partners[kSmallSystem];
    Real doubts[kLanes];
    AllLanes::store(select(is_finite, select(factorise(lu, partners), 0, 1), -1), doubts);
    for (Index lane = 0; lane < count; ++lane) {
      const Grid factors{
          reinterpret_cast<std::byte*>(lu.data + lane), n, n, n * kLanes, kLanes, kDType};
      const Index info =
          doubts[lane] > 0 ? lost_pivot(factors, lu.at(n, 0)) : static_cast<Index>(doubts[lane]);
      infos[(first + lane) * repeats.strides[3]] =
          static_cast<int32_t>(info > 0 ? pieces(info, parts) : info);
    }
    for (Index left = 0; left < sides; left += kMostSides) {
      const Interleaved x{lu.at(n, 0), lesser(kMostSides, sides - left)};
      interleave(stack(1, left, x.cols), x, 1);
      substitute(lu, partners, x);
      separate(x, stack(2, left, x.cols));
    }
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
