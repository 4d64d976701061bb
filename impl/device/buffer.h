#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "backend/backend.h"
#include "base/memory.h"
#include "device/context.h"

namespace capstan::device {

enum Side : uint8_t { kHost, kDevice };

inline Side other(Side side) { return side == kHost ? kDevice : kHost; }

// A copy on the host and one on the device, each made when it is first needed.
class MirroredBuffer final : public Buffer {
 public:
  // What the caller writes goes to `home`, until a run has used the buffer.
  MirroredBuffer(const Context& context, const std::shared_ptr<Budget>& budget, size_t size,
                 Side home);

  void fill_bytes(uint8_t value) override;
  std::shared_ptr<void> expose_on_host(const std::shared_ptr<Buffer>& self) override;
  void* expose_on_device() override;

  // Its memory on that side, whatever it holds.
  void* memory(Side side);
  // The same, for a run: up to date if it `needs_contents`.
  void* bring(Side side, bool needs_contents);
  // The copy on that side has changed, or has work queued that will change it.
  void changed(Side side);
  // Its contents no longer matter.
  void forget();

  bool is_only_on(Side side) const {
    return !known_zero && current_[side] && !current_[other(side)];
  }
  // A tape or the caller uses it on that side, so it will be wanted there again.
  void claim(Side side) { claimed_[side] = true; }
  bool is_claimed(Side side) const { return claimed_[side]; }

 private:
  void upload(const void* from) override;
  void download(void* to) const override;
  void* map_to_host(bool to_change) override;

  void* refresh(Side side);
  void* expose(Side side);
  void set_only_current(Side side);

  const Context& context_;
  Lease lease_;
  std::shared_ptr<HostMemory> host_;  // shared with holds
  Owned device_;
  std::array<bool, 2> current_{};  // by side. With neither, it holds `fill_` or nothing
  std::optional<uint8_t> fill_;
  Side home_;
  std::array<bool, 2> claimed_{};
  // The side that the caller may change at any time. It is always the only current one.
  std::optional<Side> exposed_side_;
};

// Every buffer of an executor with a device is one.
inline MirroredBuffer& mirrored(Buffer* buffer) { return static_cast<MirroredBuffer&>(*buffer); }

}  // namespace capstan::device
