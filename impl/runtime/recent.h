#pragma once

#include <cstddef>
#include <list>
#include <utility>

namespace capstan {

// A bounded cache that forgets what was used longest ago. It is searched newest first, which suits
// a loop over a few tapes.
template <class Value>
class Recent {
 public:
  template <class Matches>
  Value* find(Matches matches) {
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (!matches(entry->value)) continue;
      entries_.splice(entries_.begin(), entries_, entry);
      return &entry->value;
    }
    return nullptr;
  }

  Value& add(Value value, size_t bytes) {
    entries_.push_front({std::move(value), bytes});
    bytes_ += bytes;
    while (entries_.size() > kMostEntries ||
           (entries_.size() > kAlwaysKept && bytes_ > kMostBytes)) {
      bytes_ -= entries_.back().bytes;
      entries_.pop_back();
    }
    return entries_.front().value;
  }

  void remove_newest() {
    bytes_ -= entries_.front().bytes;
    entries_.pop_front();
  }

 private:
  static constexpr size_t kMostEntries = 256;
  static constexpr size_t kMostBytes = 6 << 20;
  static constexpr size_t kAlwaysKept = 8;  // the tapes of a training loop, however long they are

  struct Entry {
    Value value;
    size_t bytes;
  };

  std::list<Entry> entries_;
  size_t bytes_ = 0;
};

}  // namespace capstan
