// A card's memory, and copies to and from it, in the order of one stream.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "cuda/api.h"

namespace capstan::cuda {

// The stream must be idle when it is destroyed.
class Memory {
 public:
  // Without a pool, releasing waits for the stream.
  Memory(cudaStream_t stream, cudaMemPool_t pool) : stream_(stream), pool_(pool) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  void* allocate(size_t bytes);
  void release(void* memory);
  void upload(void* to, const void* from, size_t bytes);
  void download(void* to, const void* from, size_t bytes);

 private:
  // Pinned memory that uploads pass through. A copy straight from the caller's memory might wait
  // for the stream or, if that memory is pinned, read it after the call has returned.
  struct Stage {
    Owned<void*, cudaFreeHost> data;
    Owned<cudaEvent_t, cudaEventDestroy> drained;
  };

  static Stage make_stage();
  void switch_stage();

  cudaStream_t stream_;
  cudaMemPool_t pool_;
  std::array<Stage, 2> stages_;  // the first is being filled
  size_t room_ = 0;              // left in the first
};

// For one call of a library. Work that the call has queued may go on using it.
class Workspace {
 public:
  Workspace(Memory& memory, size_t bytes)
      : memory_(memory), data_(memory.allocate(std::max<size_t>(bytes, 1))) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { memory_.release(data_); }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  Memory& memory_;
  void* data_;
};

}  // namespace capstan::cuda
