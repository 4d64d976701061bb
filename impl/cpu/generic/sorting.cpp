#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "cpu/generic/generic.h"
#include "cpu/sort_key.h"

namespace capstan::cpu {
namespace {

void sort_keys(const Loops& loops, uint32_t* keys, Index count) { loops.sort_words(keys, count); }
void sort_keys(const Loops& loops, uint64_t* keys, Index count) {
  loops.sort_long_words(keys, count);
}

template <class T>
void sort(const Call& call, const Context& context, int32_t begin, int32_t end) {
  using Key = SortKey<T>;
  using Word = typename Key::Word;
  const Grid x = Grid::of(call, context, 0, begin, end);
  const Word flip = Grid::of(call, context, 1, 0, 1).integer() != 0 ? Key::kLast : 0;
  const Grid y = Grid::of(call, context, 2, begin, end);
  for (Index i = 0; i < x.rows; ++i) {
    const T* const values = x.row<T>(i);
    Word* const keys = y.row<Word>(i);
    for (Index j = 0; j < x.cols; ++j) keys[j] = Key::exact(values[j]) ^ flip;
    sort_keys(*call.extras->loops, keys, x.cols);
    for (Index j = 0; j < x.cols; ++j) keys[j] = std::bit_cast<Word>(Key::value(keys[j] ^ flip));
  }
}

// Ranks the elements of one row, stably.
template <class T>
class Ranking {
 public:
  Ranking(const Extras& extras, const T* values, Index length, bool descending)
      : loops_(*extras.loops),
        find_below_(loops_.find_below(extras.dtype)),
        values_(values),
        length_(length),
        flip_(descending ? SortKey<T>::kLast : 0) {}

  // Leaves the first `count` indices at the start of `room`.
  void find_first(Index count, std::span<uint64_t> room) const {
    // Few candidates are held at first, so that there is soon a bound to reject the rest by.
    Index most = std::min(2 * count + 10, std::ssize(room));
    if (4 * most > length_) most = std::ssize(room);
    Index held = most;
    for (Index j = 0; j < held; ++j) room[j] = j;
    for (Index next = held; next < length_; most = std::min(most + 16, std::ssize(room))) {
      order(room.first(held));
      const uint64_t worst = key(room[count - 1]);
      for (held = count; held < most; room[held++] = next++) {
        next = find_below_(values_, next, length_, flip_, worst);
        if (next == length_) break;
      }
    }
    order(room.first(held));
  }

 private:
  uint64_t key(uint64_t index) const { return SortKey<T>::of(values_[index]) ^ flip_; }

  // Sorts words that hold as much of each key as fits above its index, and then settles any ties
  // that the lost bits may have made.
  void order(std::span<uint64_t> indices) const {
    const int index_bits = std::bit_width(static_cast<uint64_t>(length_));
    uint64_t lowest = 0;
    int lost_bits = 0;
    if constexpr (sizeof(T) == sizeof(uint64_t)) {
      const auto [low, high] =
          std::ranges::minmax(indices, {}, [&](uint64_t index) { return key(index); });
      lowest = key(low);
      lost_bits =
          std::max(0, static_cast<int>(std::bit_width(key(high) - lowest)) + index_bits - 64);
    }
    for (uint64_t& word : indices) word |= (key(word) - lowest) >> lost_bits << index_bits;
    sort_keys(loops_, indices.data(), std::ssize(indices));
    const uint64_t index_mask = (uint64_t{1} << index_bits) - 1;
    for (size_t first = 0, last = 0; first < indices.size(); first = last) {
      const uint64_t top = indices[first] | index_mask;
      for (; last < indices.size() && indices[last] <= top; ++last) indices[last] &= index_mask;
      if (lost_bits > 0 && last - first > 1) order(indices.subspan(first, last - first));
    }
  }

  const Loops& loops_;
  FindBelow find_below_;
  const T* values_;
  Index length_;
  uint64_t flip_;
};

// Ranks integers by counting them, unless they span too many values for that.
template <class T>
bool rank_by_counting(std::span<const T> values, bool descending, void* workspace, int64_t* order) {
  constexpr size_t kMostCounters = 1 << 16;
  static_assert((kMostCounters + 1) * sizeof(int32_t) <= kWorkspaceBytes);
  T low = values[0];
  T high = low;
  const auto distance = [](T from, T to) {
    return static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
  };
  for (const T value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
    if (distance(low, high) >= std::min(values.size(), kMostCounters)) return false;
  }
  const auto key = [&](T value) {
    return descending ? distance(value, high) : distance(low, value);
  };
  const std::span next(static_cast<int32_t*>(workspace), distance(low, high) + 2);
  std::ranges::fill(next, 0);
  for (const T value : values) ++next[key(value) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (size_t i = 0; i < values.size(); ++i)
    order[next[key(values[i])]++] = static_cast<int64_t>(i);
  return true;
}

template <class T>
void argsort(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Grid x = Grid::of(call, context, 0, begin, end);
  const bool descending = Grid::of(call, context, 1, 0, 1).integer() != 0;
  const Grid y = Grid::of(call, context, 2, begin, end);
  const Grid room = Grid::of(call, context, 3, begin, end);
  for (Index i = 0; i < x.rows && y.cols > 0; ++i) {
    const bool wants_all = y.cols == x.cols;
    if constexpr (std::is_integral_v<T>) {
      const std::span<const T> values(x.row<T>(i), x.cols);
      if (wants_all && rank_by_counting(values, descending, context.workspace, y.row<int64_t>(i)))
        continue;
    }
    const std::span words(wants_all ? y.row<uint64_t>(i) : room.row<uint64_t>(i), room.cols);
    Ranking(*call.extras, x.row<T>(i), x.cols, descending).find_first(y.cols, words);
    if (!wants_all) std::ranges::copy(words.first(y.cols), y.row<uint64_t>(i));
  }
}

template <class T>
Kernel sort_of(Primitive primitive) {
  return primitive == Primitive::kSort ? sort<T> : argsort<T>;
}

}  // namespace

Kernel sort_kernel(Primitive primitive, DType dtype) {
  if (dtype == DType::kFloat32) return sort_of<float>(primitive);
  if (dtype == DType::kFloat64) return sort_of<double>(primitive);
  return dtype == DType::kInt32 ? sort_of<int32_t>(primitive) : sort_of<int64_t>(primitive);
}

}  // namespace capstan::cpu
