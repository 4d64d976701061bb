#include "cpu/loops/moves.h"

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

template <class T>
void spread(const Grid from, const Grid to) {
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
      return with_copier(to.cols * sizeof(T), [from, to](auto copy) {
        for (Index i = 0; i < to.rows; ++i) copy(from.row<T>(i), to.row<T>(i));
      });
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
