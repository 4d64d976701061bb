// One executor's work on a card. The methods are those of capstan_backend.h.
#pragma once

#include <cstdint>
#include <optional>

#include "capstan_backend.h"
#include "cuda/api.h"
#include "cuda/blas.h"
#include "cuda/compiler.h"
#include "cuda/device.h"
#include "cuda/memory.h"
#include "cuda/native_handles.h"
#include "cuda/random.h"
#include "cuda/solver.h"
#include "cuda/sparse.h"

namespace capstan::cuda {

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;

class Context {
 public:
  struct Entered : Current {
    explicit Entered(const Context& context) : Current(context.primary_) {}
  };

  // The device must be current.
  Context(Device& device, cudaStream_t callers_stream);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  void synchronize();
  void native_handle(int32_t kind, void** handle);

  void allocate(int64_t bytes, void** memory);
  void release(void* memory);
  void upload(void* memory, int64_t offset, const void* from, int64_t bytes);
  void download(void* memory, int64_t offset, void* to, int64_t bytes);
  void fill(void* memory, uint8_t value, int64_t bytes);

  int32_t serves(const capstan_backend_node* node);
  void run(const capstan_backend_node* node);

  void build(const char* source, int32_t is_generated, void** module);
  void binary(void* module, const void** data, int64_t* bytes);
  void load(const void* data, int64_t bytes, void** module);
  void release_module(void* module);
  void find_kernel(void* module, const char* name, void** kernel, int32_t* max_group_size);
  void launch(void* kernel, const capstan_backend_launch* launch);

  void begin_recording();
  void end_recording(void** recording);
  void replay(void* recording);
  void release_recording(void* recording);

 private:
  cudaStream_t kernel_stream() const { return is_recording_ ? capture_stream_.get() : stream_; }
  Blas& blas();
  Random& random();
  Solver& solver();
  Sparse& sparse();

  CUcontext primary_;
  int architecture_;
  Target target_;
  OwnedStream own_stream_;
  cudaStream_t stream_;
  // Graphs are captured on a stream of their own: a caller's may be the legacy stream, which cannot
  // be captured, or may be taking other work from other threads.
  OwnedStream capture_stream_;
  bool is_recording_ = false;
  Memory memory_;
  NativeHandles native_handles_;
  std::optional<Blas> blas_;
  std::optional<Random> random_;
  std::optional<Solver> solver_;
  std::optional<Sparse> sparse_;
};

}  // namespace capstan::cuda
