#include "backend/temporaries.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/sizes.h"

namespace capstan {
namespace {

struct Block {
  size_t offset;
  size_t bytes;
};

// Blocks stay whole, so a part of one is likely to be in the cache of the core that next has it.
class SmallBlocks {
 public:
  Block take(size_t bytes) {
    const auto fit = vacant_.lower_bound(bytes);
    if (fit == vacant_.end()) return {std::exchange(end_, end_ + bytes), bytes};
    const Block block{fit->second, fit->first};
    vacant_.erase(fit);
    return block;
  }

  void give_back(const Block& block) { vacant_.emplace(block.bytes, block.offset); }
  size_t end() const { return end_; }

 private:
  std::multimap<size_t, size_t> vacant_;  // offsets by size
  size_t end_ = 0;
};

// Blocks are split and joined, so a large gradient can lie where many activations did.
class LargeBlocks {
 public:
  Block take(size_t bytes) {
    Block room{end_, 0};
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      room = claim(fit->second);
    } else {
      room = with_room_before(room);
    }
    if (room.bytes > bytes) add({room.offset + bytes, room.bytes - bytes});
    end_ = std::max(end_, room.offset + bytes);
    return {room.offset, bytes};
  }

  void give_back(Block block) {
    if (const size_t after = block.offset + block.bytes; by_offset_.contains(after))
      block.bytes += claim(after).bytes;
    add(with_room_before(block));
  }

  size_t end() const { return end_; }

 private:
  void add(const Block& block) {
    by_offset_.emplace(block.offset, block.bytes);
    by_size_.emplace(block.bytes, block.offset);
  }

  Block claim(size_t offset) {
    const size_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return {offset, bytes};
  }

  Block with_room_before(const Block& block) {
    const auto next = by_offset_.lower_bound(block.offset);
    if (next == by_offset_.begin()) return block;
    const auto [offset, bytes] = *std::prev(next);
    if (offset + bytes != block.offset) return block;
    return {claim(offset).offset, bytes + block.bytes};
  }

  // The vacant blocks, none of which touches another.
  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t end_ = 0;
};

bool is_large(size_t bytes) { return bytes >= 512 << 10; }

}  // namespace

TemporaryLayout lay_out_temporaries(const Program& program, std::span<const StagedNode> order,
                                    int64_t alignment) {
  const auto temporaries = std::span(program.slots).subspan(program.first_temporary());
  std::vector<int32_t> last_stage(temporaries.size(), -1);
  std::vector<std::pair<int32_t, size_t>> births;  // stage and temporary, in order of stage
  for (const auto& [stage, node] : order) {
    for (const View& view : program.nodes[node].operands()) {
      if (!program.is_temporary(view.slot)) continue;
      const size_t index = view.slot - program.first_temporary();
      if (std::exchange(last_stage[index], stage) < 0) births.emplace_back(stage, index);
    }
  }

  const auto bytes_of = [&](size_t index) -> size_t {
    const Slot& slot = temporaries[index];
    return round_up(static_cast<int64_t>(slot.elements * element_bytes(slot.dtype)), alignment);
  };
  SmallBlocks whole;
  LargeBlocks joined;
  std::multimap<int32_t, Block> taken_until;
  TemporaryLayout layout{std::vector<size_t>(temporaries.size())};
  for (const auto& [stage, index] : births) {
    while (!taken_until.empty() && taken_until.begin()->first < stage) {
      const Block block = taken_until.extract(taken_until.begin()).mapped();
      is_large(block.bytes) ? joined.give_back(block) : whole.give_back(block);
    }
    const size_t bytes = bytes_of(index);
    const Block block = is_large(bytes) ? joined.take(bytes) : whole.take(bytes);
    layout.offsets[index] = block.offset;
    taken_until.emplace(last_stage[index], block);
  }
  for (const auto& [stage, index] : births) {
    if (!is_large(bytes_of(index))) layout.offsets[index] += joined.end();
  }
  layout.bytes = joined.end() + whole.end();
  return layout;
}

}  // namespace capstan
