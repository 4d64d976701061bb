#include "resources/system.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "support/process.h"

namespace capstan::test {
namespace {

thread_local Shortage* imposed = nullptr;
std::atomic<int64_t> blocks, bytes, peak_bytes, total_bytes;

bool is_watched(Resource resource) { return imposed != nullptr && imposed->resource == resource; }

bool refuses(Resource resource) {
  if (!is_watched(resource)) return false;
  if (imposed->has_struck ? !imposed->lasts : --imposed->countdown != 0) return false;
  errno = resource == Resource::kMemory ? ENOMEM : ENOSPC;
  return imposed->has_struck = true;
}

void* counted(void* block, int sign) {
  if (block == nullptr) return nullptr;
  const auto size = static_cast<int64_t>(malloc_usable_size(block));
  blocks += sign;
  peak_bytes = std::max<int64_t>(peak_bytes, bytes += sign * size);
  if (sign > 0) total_bytes += size;
  return block;
}

template <class Allocate>
void* unless_refused(Allocate allocate) {
  return refuses(Resource::kMemory) ? nullptr : counted(allocate(), 1);
}

}  // namespace

HeapUse heap_use() { return {blocks, bytes, peak_bytes.exchange(bytes), total_bytes}; }

void impose(Shortage* shortage) { imposed = shortage; }

}  // namespace capstan::test

using namespace capstan::test;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming, *-declaration-parameter-name)
#pragma GCC visibility push(default)

#ifdef CAPSTAN_UNDER_ASAN

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return unless_refused([&] { return std::malloc(size); });
}

void* operator new(size_t size) {
  if (void* const block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(counted(block, -1)); }
void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }

#else

extern "C" {

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

void* malloc(size_t size) noexcept {
  return unless_refused([&] { return __libc_malloc(size); });
}

void* calloc(size_t count, size_t size) noexcept {
  return unless_refused([&] { return __libc_calloc(count, size); });
}

void* realloc(void* block, size_t size) noexcept {
  return unless_refused([&] { return __libc_realloc(counted(block, -1), size); });
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return unless_refused([&] { return __libc_memalign(alignment, size); });
}

void free(void* block) noexcept { __libc_free(counted(block, -1)); }

}  // extern "C"

#endif

extern "C" {

ssize_t write(int file, const void* data, size_t count) {
  constexpr size_t kPiece = 16;
  if (refuses(Resource::kDisk)) return -1;
  return syscall(SYS_write, file, data,
                 is_watched(Resource::kDisk) ? std::min(count, kPiece) : count);
}

// Thousands of real ones would only keep the test waiting.
int fsync(int /*file*/) { return refuses(Resource::kDisk) ? -1 : 0; }

int rename(const char* from, const char* to) noexcept {
  return refuses(Resource::kDisk) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

}  // extern "C"

#pragma GCC visibility pop
// NOLINTEND(*-reserved-identifier, *-identifier-naming, *-declaration-parameter-name)
