#include "base/memory.h"

#include <atomic>
#include <memory>
#include <new>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/error.h"

namespace capstan {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kCacheLine = 1;  // padding would hide an overrun
#else
constexpr size_t kCacheLine = 64;
#endif
constexpr size_t kPadding = kCacheLine - 1;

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

// glibc keeps freed blocks that lie below a live one, however many, until it is asked to trim.
void count_change([[maybe_unused]] size_t taken, [[maybe_unused]] size_t freed) {
#ifdef __GLIBC__
  constexpr size_t kNeverKept = 32 << 20;
  constexpr size_t kSlack = 16 << 20;
  static std::atomic<size_t> live{0};
  static std::atomic<size_t> most{0};  // since the last trim. A lost update only delays the next
  if (taken + freed == 0 || taken + freed > kNeverKept) return;
  const size_t now = live += taken - freed;
  const bool trims = most > now + now / 16 + kSlack;
  if (trims || now > most) most = now;
  if (trims) malloc_trim(0);
#endif
}

}  // namespace

// Aligned by hand: glibc cannot reuse a freed aligned block for the next of the same size.
HostMemory::HostMemory(size_t bytes)
    : block_(operator new(bytes + kPadding, std::nothrow)), data_(block_), bytes_(bytes) {
  if (block_ == nullptr) fail(Status::kOutOfMemory, "out of memory allocating {} bytes", bytes);
  size_t room = bytes + kPadding;
  std::align(kCacheLine, bytes, data_, room);
  prefer_huge_pages(data_, bytes);
  count_change(bytes, 0);
}

HostMemory::HostMemory(HostMemory&& other) noexcept { *this = std::move(other); }

HostMemory& HostMemory::operator=(HostMemory&& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

HostMemory::~HostMemory() {
  operator delete(block_);
  count_change(0, bytes_);
}

}  // namespace capstan
