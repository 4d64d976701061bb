// The allocator and the disk, counted and made to run short. Under ASan, which has its own malloc,
// only operator new is.
#pragma once

#include <cstdint>

namespace capstan::test {

struct HeapUse {
  int64_t blocks;
  int64_t bytes;
  int64_t peak_bytes;   // since the last look
  int64_t total_bytes;  // ever allocated
};

HeapUse heap_use();

enum class Resource : uint8_t { kMemory, kDisk };

// A request for the disk is a write of up to 16 bytes, a sync or a rename.
struct Shortage {
  Resource resource = Resource::kMemory;
  int64_t countdown = 0;  // of requests, to the one that is refused; 0 for none
  bool lasts = false;     // whether later ones are refused too
  bool has_struck = false;
};

// Applies to this thread, until it is called with null.
void impose(Shortage* shortage);

}  // namespace capstan::test
