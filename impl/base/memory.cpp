#include "base/memory.h"

#include <new>
#include <utility>

#include "base/error.h"

namespace capstan {
namespace {

constexpr std::align_val_t kCacheLine{64};

}  // namespace

HostMemory::HostMemory(size_t bytes)
    : data_(operator new(bytes, kCacheLine, std::nothrow)), bytes_(bytes) {
  if (data_ == nullptr) fail(Status::kOutOfMemory, "out of memory allocating {} bytes", bytes);
}

HostMemory::HostMemory(HostMemory&& other) noexcept { *this = std::move(other); }

HostMemory& HostMemory::operator=(HostMemory&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

HostMemory::~HostMemory() { operator delete(data_, kCacheLine); }

}  // namespace capstan
