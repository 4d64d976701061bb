#include "cpu/loops/moves.h"

#include <hwy/highway.h>

#include <type_traits>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

template <Index kValue>
using Fixed = std::integral_constant<Index, kValue>;

// The compiler vectorises it if the stride is fixed.
template <class T, class Stride>
void collect(const Grid from, const Grid to, Stride stride) {
  for (Index i = 0; i < to.rows; ++i) {
    const T* __restrict const source = from.row<T>(i);
    T* __restrict const target = to.row<T>(i);
    CAPSTAN_UNROLL_BY(4)
    for (Index j = 0; j < to.cols; ++j) target[j] = source[j * stride];
  }
}

// Stores dense elements a short stride apart, a vector at a time, where the CPU can do so without
// touching those between. Returns how many it did.
template <class T>
Index spread_vectors([[maybe_unused]] const T* source, [[maybe_unused]] T* target,
                     [[maybe_unused]] Index count, [[maybe_unused]] Index stride) {
  Index j = 0;
#ifdef __AVX512F__
  constexpr Index kLanes = sizeof(T) / 4;  // of one element
  if (kLanes == 0 || stride < 2 || stride * kLanes > 5) return 0;
  Index run = 0;
  unsigned places = 0;
  for (; (run + 1) * stride * kLanes <= 16; ++run)
    places |= ((1U << kLanes) - 1) << (run * stride * kLanes);
  const auto mask = static_cast<__mmask16>(places);
  for (; (count - j) * kLanes >= 16; j += run) {
    _mm512_mask_storeu_epi32(target + j * stride, mask,
                             _mm512_maskz_expand_epi32(mask, _mm512_loadu_si512(source + j)));
  }
#endif
  return j;
}

// Makes dense pixels of so many planes. The compiler vectorises it.
template <class T, Index kPlanes>
void interleave(const Grid from, const Grid to) {
  const T* __restrict const source = from.row<T>(0);
  T* __restrict const target = to.row<T>(0);
  for (Index j = 0; j < to.cols; ++j) {
    for (Index n = 0; n < kPlanes; ++n) target[j * kPlanes + n] = source[n * from.row_stride + j];
  }
}

// For each length of a run, the bytes of a vector that put its last runs first.
struct Reversals {
  static constexpr Index kLongest = 8;
  uint8_t order[kLongest + 1][16]{};

  constexpr Reversals() {
    for (int run = 1; run <= kLongest; ++run) {
      for (int n = 0; n < 16 / run * run; ++n)
        order[run][n] = static_cast<uint8_t>(16 - (n / run + 1) * run + n % run);
    }
  }
};

// Copies runs that lie backwards from the one at `from`, as a mirrored image's pixels do. Returns
// how many it did.
Index reverse_runs(const uint8_t* from, uint8_t* to, Index count, Index run) {
  namespace hn = hwy::HWY_NAMESPACE;
  static constexpr Reversals kReversals;
  if (run > Reversals::kLongest) return 0;
  const hn::Full128<uint8_t> tag;
  const auto order = hn::LoadU(tag, kReversals.order[run]);
  Index at = 0;
  for (const Index step = 16 / run * run; at + 16 <= count * run; at += step)
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(tag, from + run - 16 - at), order), tag, to + at);
  return at / run;
}

template <class T>
void copy_rows(const Grid from, const Grid to) {
  const Index bytes = to.cols * sizeof(T);
  const bool mirrors = from.row_stride == -to.cols && to.row_stride == to.cols;
  const Index done =
      mirrors ? reverse_runs(from.row<uint8_t>(0), to.row<uint8_t>(0), to.rows, bytes) : 0;
  with_copier(bytes, [from, to, done](auto copy) {
    for (Index i = done; i < to.rows; ++i) copy(from.row<T>(i), to.row<T>(i));
  });
}

template <class T>
void spread(const Grid from, const Grid to) {
  if (from.col_stride == 1 && to.row_stride == 1 && to.col_stride == 3 && to.rows == 3)
    return interleave<T, 3>(from, to);
  for (Index i = 0; i < to.rows; ++i) {
    const T* const source = from.row<T>(i);
    T* const target = to.row<T>(i);
    const Index done =
        from.col_stride == 1 ? spread_vectors(source, target, to.cols, to.col_stride) : 0;
    CAPSTAN_UNROLL_BY(4)
    for (Index j = done; j < to.cols; ++j) target[j * to.col_stride] = source[j * from.col_stride];
  }
}

template <class T>
CAPSTAN_FLATTEN void move_as(const Grid& from, const Grid& to) {
  if (to.cols == 0) return;
  if (to.col_stride != 1) return spread<T>(from, to);
  switch (from.col_stride) {
    case -1:
      return collect<T>(from, to, Fixed<-1>());
    case 0:
      return collect<T>(from, to, Fixed<0>());
    case 1:
      return copy_rows<T>(from, to);
    case 2:
      return collect<T>(from, to, Fixed<2>());
    case 3:
      return collect<T>(from, to, Fixed<3>());
    case 4:
      return collect<T>(from, to, Fixed<4>());
    default:
      return collect<T>(from, to, from.col_stride);
  }
}

}  // namespace

Move move(size_t element_bytes) {
  return with_element(element_bytes, []<class T>(T /*element*/) -> Move { return move_as<T>; });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
