// Unloads the library while it is in use, and then exits while it is in use. It must not be linked
// to the library, so it is not one of the Catch2 tests. The argument is the library's path.
#include <capstan.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

namespace {

void ensure(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "expected that %s\n", what);
  std::_Exit(1);
}

class Library {
 public:
  explicit Library(const char* path) : handle_(dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
    ensure(handle_ != nullptr, "the library loads");
  }

  void unload() const { ensure(dlclose(handle_) == 0, "the library unloads"); }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

 private:
  void* handle_;
};

#define CALL(library, function, ...) (library).find<decltype(function)>(#function)(__VA_ARGS__)

// Large enough to start the executor's workers.
void compute(const Library& library, int64_t executor) {
  constexpr int32_t kCount = 400'000;
  constexpr std::array<uint8_t, 13> kDoubleX{100, 0, 0, 0, 1, 0, 'x', 1, 0, 'x', 1, 0, 'x'};
  std::vector<float> x(kCount, 1);
  CALL(library, load_tensor_h2d, executor, "x", x.data(), 1, &kCount);
  CALL(library, run_tape, executor, kDoubleX.data(), kDoubleX.size());
  CALL(library, retrieve_tensor_d2h_into, executor, "x", x.data());
  ensure(x.back() == 2, "the executor computes");
}

// The workers still spin as it is unloaded, and a thread that had an error ends afterwards.
void unload_while_in_use(const char* path, bool frees) {
  const Library library(path);
  CALL(library, capstan_set_log_level, CAPSTAN_LOG_OFF);
  std::promise<void> has_failed;
  std::promise<void> is_unloaded;
  std::thread user([&] {
    ensure(CALL(library, free_executor, 12345) != CAPSTAN_OK, "an invented handle is refused");
    has_failed.set_value();
    is_unloaded.get_future().wait();
  });
  has_failed.get_future().wait();
  const int64_t executor = CALL(library, create_executor, false);
  compute(library, executor);
  if (frees) CALL(library, free_executor, executor);
  library.unload();
  is_unloaded.set_value();
  user.join();
}

const Library* loaded = nullptr;
int64_t live_executor = 0;

// Registered before the library is loaded, so it runs after any destructor of the library's.
void use_at_exit() {
  compute(*loaded, live_executor);
  compute(*loaded, CALL(*loaded, create_executor, false));
}

}  // namespace

int main(int count, char** arguments) {
  ensure(count == 2, "the library's path is given");
  setenv("CAPSTAN_THREADS", "3", 1);
  std::atexit(use_at_exit);
  for (int round = 0; round < 10; ++round) unload_while_in_use(arguments[1], round % 2 == 0);

  static const Library library(arguments[1]);
  loaded = &library;
  live_executor = CALL(library, create_executor, false);
  static std::atomic<bool> is_busy = false;
  std::thread([] {
    const int64_t own = CALL(library, create_executor, false);
    for (;; is_busy = true) compute(library, own);
  }).detach();
  while (!is_busy) std::this_thread::yield();
  return 0;
}
