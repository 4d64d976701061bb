#include "plugins/mock_cuda/host_kernel.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <utility>

#include "base/text.h"
#include "plugins/mock_cuda/machine.h"

namespace capstan::mock {
namespace {

void* compile(std::string_view source) {
  std::string folder = std::filesystem::temp_directory_path() / "capstan-mock-XXXXXX";
  expect(mkdtemp(folder.data()) != nullptr, "a temporary folder can be made");
  std::ofstream(folder + "/kernels.cpp") << source;
  // With ivopts, GCC 12 can take a loop's store for a null access, and drop the call of its kernel.
  const std::string command = text(
      "'{0}' -std=c++17 -O1 -fno-ivopts -w -shared -fPIC -fvisibility=hidden -ffp-contract=off "
      "-fno-strict-aliasing -include '{1}' '{2}/kernels.cpp' -o '{2}/kernels.so'",
      CAPSTAN_HOST_COMPILER, CAPSTAN_DEVICE_PRELUDE, folder);
  expect(std::system(command.c_str()) == 0, "device_prelude.inc has all that the source uses");
  void* const library = dlopen((folder + "/kernels.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  expect(library != nullptr, "the compiled kernels load");
  std::filesystem::remove_all(folder);
  return library;
}

size_t volume(MockIndex size) { return size_t{size.x} * size.y * size.z; }

MockIndex index_in(MockIndex size, size_t number) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

// Runs the threads of one group, each on its own stack if the kernel has barriers.
class Group {
 public:
  static Group& instance() {
    static auto* const group = new Group;
    return *group;
  }

  void run(const MockKernel& kernel, const void* const* arguments) {
    kernel_ = &kernel;
    arguments_ = arguments;
    const size_t size = volume(kernel.place->group_size);
    if (size == 1) {
      kernel.place->barrier = [] {};
      run_directly(0);
      return;
    }
    kernel.place->barrier = [] { instance().yield(); };
    if (start(0)) {
      for (size_t thread = 1; thread < size; ++thread) run_directly(thread);
      return;
    }
    for (size_t thread = 1; thread < size; ++thread) expect(!start(thread), kUniformBarriers);
    for (bool has_ended = false; !has_ended;) {
      // Backwards this time, so that a missing barrier shows whichever way the data flows.
      has_ended = resume(size - 1);
      for (size_t thread = size - 1; thread-- > 0;)
        expect(resume(thread) == has_ended, kUniformBarriers);
    }
  }

 private:
  static constexpr size_t kStackBytes = 256 << 10;
  static constexpr const char* kUniformBarriers = "all threads of a group reach each barrier";

  struct Fiber {
    ucontext_t context{};
    std::unique_ptr<char[]> stack{new char[kStackBytes]};
  };

  void run_directly(size_t thread) {
    kernel_->place->thread = index_in(kernel_->place->group_size, thread);
    kernel_->run_thread(arguments_);
  }

  static void be_thread() {
    Group& self = instance();
    self.kernel_->run_thread(self.arguments_);
    self.running_ = nullptr;
  }

  // Both run a thread to its next barrier, and say whether it ended instead.
  bool start(size_t thread) {
    if (fibers_.size() <= thread) getcontext(&fibers_.emplace_back().context);
    Fiber& fiber = fibers_[thread];
    fiber.context.uc_stack.ss_sp = fiber.stack.get();
    fiber.context.uc_stack.ss_size = kStackBytes;
    fiber.context.uc_link = &scheduler_;
    makecontext(&fiber.context, be_thread, 0);
    return resume(thread);
  }

  bool resume(size_t thread) {
    kernel_->place->thread = index_in(kernel_->place->group_size, thread);
    running_ = &fibers_[thread];
    swapcontext(&scheduler_, &running_->context);
    return std::exchange(running_, nullptr) == nullptr;
  }

  void yield() {
    expect(running_ != nullptr, kUniformBarriers);
    swapcontext(&running_->context, &scheduler_);
  }

  const MockKernel* kernel_ = nullptr;
  const void* const* arguments_ = nullptr;
  std::deque<Fiber> fibers_;
  Fiber* running_ = nullptr;
  ucontext_t scheduler_{};
};

}  // namespace

void* host_library(std::string_view source) {
  static auto* const libraries = new std::map<std::string, void*>;
  void*& library = (*libraries)[std::string(source)];
  if (library == nullptr) library = compile(source);
  return library;
}

std::optional<HostKernel> HostKernel::find(void* library, const std::string& symbol) {
  const void* const kernel = dlsym(library, ("mock_export_" + symbol).c_str());
  if (kernel == nullptr) return std::nullopt;
  return HostKernel(*static_cast<const MockKernel*>(kernel));
}

HostKernel::Arguments HostKernel::copy_arguments(const void* const* addresses) const {
  Arguments arguments;
  for (size_t index = 0; kernel_->parameter_bytes[index] != 0; ++index) {
    const auto* const first = static_cast<const char*>(addresses[index]);
    arguments.emplace_back(first, first + kernel_->parameter_bytes[index]);
  }
  return arguments;
}

void HostKernel::run(MockIndex groups, MockIndex group_size, const Arguments& arguments) const {
  std::vector<const void*> addresses;
  for (const std::vector<char>& argument : arguments) addresses.push_back(argument.data());
  kernel_->place->groups = groups;
  kernel_->place->group_size = group_size;
  for (size_t group = 0; group < volume(groups); ++group) {
    kernel_->place->group = index_in(groups, group);
    Group::instance().run(*kernel_, addresses.data());
  }
}

}  // namespace capstan::mock
