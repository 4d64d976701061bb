#include "cpu/buffer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/sizes.h"

namespace capstan::cpu {
namespace {

struct Block {
  Block(const std::shared_ptr<Budget>& budget, size_t bytes)
      : lease(budget, bytes), memory(bytes) {}

  Lease lease;
  HostMemory memory;
};

class HostBuffer final : public Buffer {
 public:
  HostBuffer(Machine& machine, std::shared_ptr<Block> block)
      : Buffer(block->memory.bytes()), machine_(machine) {
    occupy(std::move(block));
  }

  void fill_bytes(uint8_t value) override { std::memset(address(), value, bytes()); }

  std::shared_ptr<Buffer> twin() override {
    if (!can_have_twin()) return nullptr;
    auto other = std::make_shared<HostBuffer>(machine_, block_);
    set_may_have_twin(true);
    other->set_may_have_twin(true);
    return other;
  }

  bool become_twin_of(Buffer& source) noexcept override {
    auto& other = static_cast<HostBuffer&>(source);
    if (!other.can_have_twin() || is_exposed()) return false;
    occupy(other.block_);
    set_may_have_twin(true);
    other.set_may_have_twin(true);
    known_zero = false;
    ++changes;
    return true;
  }

  bool has_twin() const override { return block_.use_count() > 1; }

  bool can_have_twin() const override {
    constexpr size_t kWorthSharing = 32 << 10;
    return bytes() >= kWorthSharing && !known_zero && !is_exposed();
  }

 private:
  void occupy(std::shared_ptr<Block> block) {
    block_ = std::move(block);
    move_to(block_->memory.data());
  }

  void take_own_memory(bool keeps_contents) override {
    if (has_twin()) {
      auto own = std::make_shared<Block>(machine_.budget, bytes());
      if (keeps_contents) copy(address(), own->memory.data());
      occupy(std::move(own));
    }
    set_may_have_twin(false);
  }

  void upload(const void* from) override { copy(from, address()); }
  void download(void* to) const override { copy(address(), to); }
  void* map_to_host(bool /*to_change*/) override { return address(); }

  // The caller may hand back the memory that it holds.
  void copy(const void* from, void* to) const {
    if (bytes() < kSharedTransferBytes || from == to) {
      std::memmove(to, from, bytes());
      return;
    }
    const auto copy_piece = [&](size_t piece) {
      const size_t at = piece * kTransferBytes;
      std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at,
                  std::min(kTransferBytes, bytes() - at));
    };
    machine_.pool.for_each(divide_up(static_cast<int64_t>(bytes()), kTransferBytes),
                           std::ref(copy_piece));
  }

  Machine& machine_;
  std::shared_ptr<Block> block_;
};

}  // namespace

std::shared_ptr<Buffer> make_buffer(Machine& machine, size_t bytes) {
  return std::make_shared<HostBuffer>(machine, std::make_shared<Block>(machine.budget, bytes));
}

}  // namespace capstan::cpu
