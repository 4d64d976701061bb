#include "device/buffer.h"

#include <cstring>

namespace capstan::device {
namespace {

constexpr size_t kLargestStaleHostCopy = 1 << 20;

}  // namespace

MirroredBuffer::MirroredBuffer(const Context& context, const std::shared_ptr<Budget>& budget,
                               size_t size, Side home)
    : Buffer(size), context_(context), lease_(budget, size), home_(home) {}

void MirroredBuffer::fill_bytes(uint8_t value) {
  forget();
  fill_ = value;
  if (exposed_side_) refresh(*exposed_side_);
}

std::shared_ptr<void> MirroredBuffer::expose_on_host(const std::shared_ptr<Buffer>& /*self*/) {
  void* const data = expose(kHost);
  return {host_, data};
}

void* MirroredBuffer::expose_on_device() { return expose(kDevice); }

void* MirroredBuffer::memory(Side side) {
  if (side == kHost) {
    if (!host_) host_ = std::make_shared<HostMemory>(bytes());
    return host_->data();
  }
  if (!device_) device_ = context_.allocate(bytes());
  return device_.get();
}

void* MirroredBuffer::bring(Side side, bool needs_contents) {
  home_ = side;
  return needs_contents ? refresh(side) : memory(side);
}

void MirroredBuffer::changed(Side side) {
  set_only_current(side);
  if (exposed_side_) {
    refresh(*exposed_side_);
  } else if (side == kDevice && bytes() > kLargestStaleHostCopy) {
    host_.reset();
  }
}

void MirroredBuffer::forget() {
  current_ = {};
  fill_.reset();
}

void MirroredBuffer::upload(const void* from) {
  const Side side = exposed_side_.value_or(home_);
  if (side == kHost) {
    std::memmove(memory(kHost), from, bytes());  // the caller may hand back what it holds
  } else {
    context_.upload(memory(kDevice), 0, from, bytes());
  }
  changed(side);
}

void MirroredBuffer::download(void* to) const {
  if (current_[kHost]) {
    std::memmove(to, host_->data(), bytes());
  } else if (current_[kDevice]) {
    context_.download(device_.get(), 0, to, bytes());
  } else {
    std::memset(to, fill_.value_or(0), bytes());
  }
}

void* MirroredBuffer::map_to_host(bool to_change) {
  void* const data = refresh(kHost);
  if (to_change) set_only_current(kHost);
  return data;
}

void* MirroredBuffer::refresh(Side side) {
  void* const data = memory(side);
  if (current_[side]) return data;
  if (!current_[other(side)] && !fill_) return data;
  if (side == kHost) {
    download(data);
  } else if (current_[kHost]) {
    context_.upload(data, 0, host_->data(), bytes());
  } else {
    context_.fill(data, fill_.value_or(0), bytes());
  }
  current_[side] = true;
  if (exposed_side_) set_only_current(*exposed_side_);
  return data;
}

void* MirroredBuffer::expose(Side side) {
  if (exposed_side_ == other(side)) {
    fail(Status::kInvalidArgument,
         "a tensor cannot give out both its host memory and its device pointer");
  }
  store_zeros();
  void* const data = refresh(side);
  set_only_current(side);
  exposed_side_ = side;
  expose_for_life();
  claim(side);
  return data;
}

void MirroredBuffer::set_only_current(Side side) {
  forget();
  current_[side] = true;
}

}  // namespace capstan::device
