// Gaussian elimination with partial pivoting, with a system in each lane of a vector.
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

// `count` matrices, `step` apart.
struct Stack {
  Matrix first;
  Index step;
  Index count;
};

void interleave(const Stack& from, const Interleaved& to) {
  const Matrix& x = from.first;
  if (from.count == kLanes && x.col_stride == 1 && x.row_stride == x.cols) {
    const Index size = x.rows * x.cols;
    return copy_transposed({x.data, size, kLanes, 1, from.step}, {to.data, size, kLanes, kLanes, 1},
                           false);
  }
  for (Index i = 0; i < x.rows; ++i) {
    for (Index j = 0; j < x.cols; ++j) {
      to.set(i, j, *x.at(i, j));  // so that spare lanes meet no trouble of their own
      for (Index lane = 1; lane < from.count; ++lane)
        to.at(i, j)[lane] = x.at(i, j)[lane * from.step];
    }
  }
}

void separate(const Interleaved& from, const Stack& to) {
  const Matrix& y = to.first;
  if (y.row_stride == y.cols && to.count > 1) {
    const Index size = y.rows * y.cols;
    return copy_transposed({from.data, to.count, size, 1, kLanes},
                           {y.data, to.count, size, to.step, 1}, false);
  }
  for (Index lane = 0; lane < to.count; ++lane) {
    for (Index i = 0; i < y.rows; ++i) {
      for (Index j = 0; j < y.cols; ++j) y.at(i, j)[lane * to.step] = from.at(i, j)[lane];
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
  const Part part{call, context, 0, 0};
  const Index n = call.views[0].rows;
  const Index sides = call.views[1].cols;
  const Interleaved lu{part.workspace(), n};
  int32_t* const infos =
      static_cast<int32_t*>(context.slots[call.views[3].slot]) + call.views[3].offset;
  for (Index first = 0; first < repeats.count; first += kLanes) {
    const Index count = lesser(kLanes, repeats.count - first);
    const auto stack = [&](int operand, Index left, Index cols) {
      Matrix matrix = part.whole(operand).block(0, left, n, cols);
      matrix.data += first * repeats.strides[operand];
      return Stack{matrix, repeats.strides[operand], count};
    };
    interleave(stack(0, 0, n), lu);
    const Mask is_finite = is_all_finite(lu);
    V partners[kSmallSystem];
    Real doubts[kLanes];
    AllLanes::store(select(is_finite, select(factorise(lu, partners), 0, 1), -1), doubts);
    for (Index lane = 0; lane < count; ++lane) {
      const Grid factors{reinterpret_cast<std::byte*>(lu.data + lane),
                         n,
                         n,
                         n * kLanes,
                         kLanes,
                         call.views[0].dtype};
      infos[(first + lane) * repeats.strides[3]] =
          doubts[lane] > 0 ? lost_pivot(factors, lu.at(n, 0)) : static_cast<int32_t>(doubts[lane]);
    }
    for (Index left = 0; left < sides; left += kMostSides) {
      const Interleaved x{lu.at(n, 0), lesser(kMostSides, sides - left)};
      interleave(stack(1, left, x.cols), x);
      substitute(lu, partners, x);
      separate(x, stack(2, left, x.cols));
    }
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
