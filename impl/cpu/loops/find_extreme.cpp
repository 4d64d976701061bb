#include "cpu/loops/loops.h"
#include "cpu/sort_key.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Finds each block's best key, which vectorises, and then searches only the block that won.
template <class T>
Index find_in_row(const T* x, Index count, bool largest) {
  using Key = SortKey<T>;
  using Word = typename Key::Word;
  const Index block = count < 16384 ? 256 : 2048;
  const Word flip = largest ? 0 : Key::kLast;
  const auto key = [&](Index i) -> Word { return (Key::of(x[i]) ^ flip) | Key::nan_bits(x[i]); };
  Word best = 0;
  Index found = 0;
  for (Index first = 0; first < count; first += block) {
    const Index end = first + block < count ? first + block : count;
    Word top = 0;
    for (Index i = first; i < end; ++i) {
      const Word here = key(i);
      top = here > top ? here : top;
    }
    if (top > best) found = first;
    if (top > best) best = top;
  }
  const auto length = static_cast<int32_t>(found + block < count ? block : count - found);
  int32_t place = length;
  for (int32_t i = 0; i < length; ++i) {
    const int32_t here = key(found + i) == best ? i : length;
    place = here < place ? here : place;
  }
  return found + place;
}

template <class T>
CAPSTAN_FLATTEN void find(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const View& x = call.views[0];
  const bool largest = *address<int32_t>(context, call.views[1]) != 0;
  for (Index i = begin; i < end; ++i) {
    address<int64_t>(context, call.views[2])[i] =
        find_in_row(address<T>(context, x) + i * x.row_stride, x.cols, largest);
  }
}

template <class T>
Index find_key_below(const void* values, Index first, Index last, uint64_t flip, uint64_t bound) {
  using Word = typename SortKey<T>::Word;
  constexpr Word kBlock = 2 * kVectorBytes / sizeof(T);
  const auto is_below = [&](Index i) {
    return (SortKey<T>::of(static_cast<const T*>(values)[i]) ^ static_cast<Word>(flip)) <
           static_cast<Word>(bound);
  };
  for (; first + Index{kBlock} <= last; first += kBlock) {
    Word place = kBlock;
    CAPSTAN_UNROLL_BY(1)
    for (Word i = 0; i < kBlock; ++i) {
      const Word here = is_below(first + i) ? i : kBlock;
      place = here < place ? here : place;
    }
    if (place < kBlock) return first + place;
  }
  while (first < last && !is_below(first)) ++first;
  return first;
}

}  // namespace

FindBelow find_below(DType dtype) {
  if (dtype == DType::kFloat32) return find_key_below<float>;
  if (dtype == DType::kFloat64) return find_key_below<double>;
  return dtype == DType::kInt32 ? find_key_below<int32_t> : find_key_below<int64_t>;
}

Kernel find_extreme(DType dtype) {
  if (dtype == DType::kFloat32) return find<float>;
  if (dtype == DType::kFloat64) return find<double>;
  if (dtype == DType::kInt32) return find<int32_t>;
  return dtype == DType::kInt64 ? find<int64_t> : find<uint8_t>;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
