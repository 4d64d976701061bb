#include "cpu/loops/loops.h"
#include "cpu/sort_key.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Finds each block's best key, which vectorises, and then searches only the block that won.
template <class T>
Index find_in_row(const T* x, Index count, bool largest) {
  using Key = SortKey<T>;
  using Word = typename Key::Word;
  constexpr Index kBlock = 256;
  const Word flip = largest ? 0 : Key::kLast;
  const auto key = [&](Index i) -> Word { return (Key::of(x[i]) ^ flip) | Key::nan_bits(x[i]); };
  Word best = 0;
  Index found = 0;
  for (Index first = 0; first < count; first += kBlock) {
    const Index end = first + kBlock < count ? first + kBlock : count;
    Word top = 0;
    for (Index i = first; i < end; ++i) {
      const Word here = key(i);
      top = here > top ? here : top;
    }
    if (top > best) found = first;
    if (top > best) best = top;
  }
  const auto length = static_cast<int32_t>(found + kBlock < count ? kBlock : count - found);
  int32_t place = length;
  for (int32_t i = 0; i < length; ++i) {
    const int32_t here = key(found + i) == best ? i : length;
    place = here < place ? here : place;
  }
  return found + place;
}

template <class T>
__attribute__((flatten)) void find(const Call& call, const Context& context, int32_t begin,
                                   int32_t end) {
  const View& x = call.views[0];
  const bool largest = *address<int32_t>(context, call.views[1]) != 0;
  for (Index i = begin; i < end; ++i) {
    address<int64_t>(context, call.views[2])[i] =
        find_in_row(address<T>(context, x) + i * x.row_stride, x.cols, largest);
  }
}

}  // namespace

Kernel find_extreme(DType dtype) {
  if (dtype == DType::kFloat32) return find<float>;
  if (dtype == DType::kFloat64) return find<double>;
  if (dtype == DType::kInt32) return find<int32_t>;
  return dtype == DType::kInt64 ? find<int64_t> : find<uint8_t>;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
