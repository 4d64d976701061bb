#include "lapack/deep_stack.h"

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>

namespace capstan::lapack {
namespace {

constexpr size_t kEnoughBytes = 6 << 20;

uintptr_t find_stack_floor() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return UINTPTR_MAX;
  void* lowest = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

bool has_enough_stack() {
  thread_local const uintptr_t floor = find_stack_floor();
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return here > floor && here - floor >= kEnoughBytes;
}

struct Errand {
  const std::function<void()>* body;
  std::exception_ptr failure;
};

void* run_errand(void* opaque) {
  Errand& errand = *static_cast<Errand*>(opaque);
  try {
    (*errand.body)();
  } catch (...) {
    errand.failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

void run_on_a_deep_stack(const std::function<void()>& body) {
  if (has_enough_stack()) return body();
  Errand errand{&body};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 2 * kEnoughBytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_errand, &errand);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::bad_alloc();
  pthread_join(thread, nullptr);
  if (errand.failure) std::rethrow_exception(errand.failure);
}

}  // namespace capstan::lapack
