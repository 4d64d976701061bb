#include "base/memory.h"

#include <sys/mman.h>

#include <memory>
#include <new>
#include <utility>

#include "base/error.h"

namespace capstan {
namespace {

constexpr std::align_val_t kCacheLine{64};

// Huge pages make the first touch of a large block several times quicker, and spare the TLB. Only
// those wholly inside the block are asked for, so the process holds no more than it did.
void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr) {
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

HostMemory::HostMemory(size_t bytes)
    : data_(operator new(bytes, kCacheLine, std::nothrow)), bytes_(bytes) {
  if (data_ == nullptr) fail(Status::kOutOfMemory, "out of memory allocating {} bytes", bytes);
  prefer_huge_pages(data_, bytes);
}

HostMemory::HostMemory(HostMemory&& other) noexcept { *this = std::move(other); }

HostMemory& HostMemory::operator=(HostMemory&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

HostMemory::~HostMemory() { operator delete(data_, kCacheLine); }

}  // namespace capstan
