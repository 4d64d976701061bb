#include "cuda/context.h"

#include <cstddef>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cuda/module.h"

namespace capstan::cuda {
namespace {

// Work on the legacy stream neither waits for it nor breaks its capture.
OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return OwnedStream(stream);
}

cudaStream_t checked_stream(cudaStream_t stream, Device& device) {
  if (stream == cudaStreamPerThread) {
    fail(Status::kInvalidArgument,
         "an executor cannot use cudaStreamPerThread, since any thread may call it");
  }
  CUcontext owner = nullptr;
  check(driver().get_stream_context(stream, &owner), "inspect the stream");
  if (owner != device.context()) {
    fail(Status::kInvalidArgument,
         "the CUDA stream belongs to another device than {}, or not to its primary context",
         quote(device.description().name));
  }
  return stream;
}

}  // namespace

Context::Context(Device& device, cudaStream_t callers_stream)
    : primary_(device.context()),
      architecture_(device.architecture()),
      target_(target_for(architecture_)),
      own_stream_(callers_stream == nullptr ? make_stream() : nullptr),
      stream_(own_stream_ ? own_stream_.get() : checked_stream(callers_stream, device)),
      memory_(stream_, device.pool()),
      native_handles_(stream_) {}

Context::~Context() { ignore(cudaStreamSynchronize(stream_)); }

void Context::synchronize() { check(cudaStreamSynchronize(stream_), "finish its work"); }

void Context::native_handle(int32_t kind, void** handle) { *handle = native_handles_.get(kind); }

void Context::allocate(int64_t bytes, void** memory) { *memory = memory_.allocate(bytes); }

void Context::release(void* memory) { memory_.release(memory); }

void Context::upload(void* memory, int64_t offset, const void* from, int64_t bytes) {
  memory_.upload(static_cast<std::byte*>(memory) + offset, from, bytes);
}

void Context::download(void* memory, int64_t offset, void* to, int64_t bytes) {
  memory_.download(to, static_cast<std::byte*>(memory) + offset, bytes);
}

void Context::fill(void* memory, uint8_t value, int64_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(memory, value, bytes, stream_), "fill memory");
}

Blas& Context::blas() { return blas_ ? *blas_ : blas_.emplace(stream_, architecture_); }

Random& Context::random() { return random_ ? *random_ : random_.emplace(stream_); }

Solver& Context::solver() { return solver_ ? *solver_ : solver_.emplace(stream_); }

Sparse& Context::sparse() { return sparse_ ? *sparse_ : sparse_.emplace(stream_); }

// Each library is started here, ahead of any capture. If it cannot be, the node is not served.
int32_t Context::serves(const capstan_backend_node* node) {
  if (as_large_product(*node)) {
    blas();
    return CAPSTAN_SERVES;
  }
  if (is_bulk_draw(*node)) {
    random();
  } else if (is_served_routine(*node)) {
    blas();
    solver();
  } else if (is_large_sparse_product(*node)) {
    sparse();
  } else {
    return CAPSTAN_SERVES_NOT;
  }
  return CAPSTAN_SERVES_UNRECORDED;
}

void Context::run(const capstan_backend_node* node) {
  if (const auto product = as_large_product(*node)) {
    blas().multiply(kernel_stream(), *product);
  } else if (is_bulk_draw(*node) && !is_recording_) {
    random().draw(*node, memory_);
  } else if (is_served_routine(*node) && !is_recording_) {
    solver().run(*node, blas().handle_on(stream_), memory_);
  } else if (is_large_sparse_product(*node) && !is_recording_) {
    sparse().multiply(*node, memory_);
  } else {
    fail(Status::kInternal, "the CUDA plug-in does not serve this {}{}", node->primitive,
         is_recording_ ? " in a recording" : "");
  }
}

void Context::build(const char* source, int32_t is_generated, void** module) {
  *module =
      is_generated != 0 ? new Module(compile(source, target_, true)) : new Module(source, target_);
}

void Context::binary(void* module, const void** data, int64_t* bytes) {
  const std::string& binary = static_cast<Module*>(module)->binary();
  *data = binary.data();
  *bytes = static_cast<int64_t>(binary.size());
}

void Context::load(const void* data, int64_t bytes, void** module) {
  *module =
      new Module(Code::from_binary({static_cast<const char*>(data), static_cast<size_t>(bytes)}));
}

void Context::release_module(void* module) {
  ignore(cudaStreamSynchronize(stream_));
  delete static_cast<Module*>(module);
}

void Context::find_kernel(void* module, const char* name, void** kernel, int32_t* max_group_size) {
  Kernel& found = static_cast<Module*>(module)->kernel(name);
  *kernel = &found;
  *max_group_size = found.max_group_size();
}

void Context::launch(void* kernel, const capstan_backend_launch* launch) {
  static_cast<Kernel*>(kernel)->launch(kernel_stream(), *launch);
}

void Context::begin_recording() {
  if (!capture_stream_) capture_stream_ = make_stream();
  check(cudaStreamBeginCapture(capture_stream_.get(), cudaStreamCaptureModeThreadLocal),
        "begin a graph");
  is_recording_ = true;
}

void Context::end_recording(void** recording) {
  if (!std::exchange(is_recording_, false)) fail(Status::kDevice, "no CUDA graph was begun");
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(capture_stream_.get(), &captured), "capture a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, captured, 0), "instantiate a graph");
  *recording = executable;
}

void Context::replay(void* recording) {
  check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(recording), stream_), "launch a graph");
}

// CUDA lets a launched graph finish first.
void Context::release_recording(void* recording) {
  ignore(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(recording)));
}

}  // namespace capstan::cuda
