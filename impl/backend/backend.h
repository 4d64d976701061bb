#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/budget.h"
#include "backend/providers.h"
#include "base/error.h"
#include "ir/program.h"

namespace capstan {

// What poisoned memory is filled with: a NaN in every floating-point dtype.
inline constexpr uint8_t kNanBytes = 0xFF;

// Threads share a copy or a read in pieces of the first size, if it has at least the second.
inline constexpr size_t kTransferBytes = 256 << 10;
inline constexpr size_t kSharedTransferBytes = 8 * kTransferBytes;

// Memory on one back end's device.
class Buffer {
 public:
  explicit Buffer(size_t bytes) : bytes_(bytes) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  // Its place in Frame::slots. Null if that depends on where a run needs it.
  void* address() const { return address_; }
  virtual void fill_bytes(uint8_t value) = 0;

  size_t bytes() const { return bytes_; }

  // Twins share their memory until one of them is changed. This gives null, and become_twin_of()
  // false, where that cannot be done or would gain nothing.
  virtual std::shared_ptr<Buffer> twin() { return nullptr; }
  // In place of copying from a buffer of the same size.
  virtual bool become_twin_of(Buffer& /*source*/) noexcept { return false; }
  virtual bool can_have_twin() const { return false; }
  virtual bool has_twin() const { return false; }
  // Must come before any change. It may move the buffer, and throws Error if memory runs out.
  void leave_twins(bool keeps_contents = true) {
    if (may_have_twin_) take_own_memory(keeps_contents);
  }

  void write(const void* from) {
    leave_twins(false);
    ++changes;
    if (bytes_ > 0) upload(from);
    known_zero = false;
  }

  void read(void* to) const {
    if (bytes_ == 0) return;
    if (!known_zero) return download(to);
    std::memset(to, 0, bytes_);
  }

  // What it holds, in host memory that is valid until its next use.
  const void* host_contents() {
    store_zeros();
    return map_to_host(false);
  }

  // The same, to be changed as well. Only for a buffer that is not exposed on a device.
  void* host_memory() {
    leave_twins();
    ++changes;
    store_zeros();
    return map_to_host(true);
  }

  // Host memory that the caller may use between calls. It may outlive the back end.
  virtual std::shared_ptr<void> expose_on_host(const std::shared_ptr<Buffer>& self) {
    void* const memory = host_memory();
    std::shared_ptr<void> holder = holder_.lock();
    if (!holder) holder_ = holder = std::make_shared<std::shared_ptr<Buffer>>(self);
    return {holder, memory};
  }

  // Likewise the device's memory, but only while the buffer lives.
  virtual void* expose_on_device() {
    void* const memory = host_memory();
    expose_for_life();
    return memory;
  }

  // Whether the caller has its address, so that it must not be left as a known zero.
  bool is_exposed() const { return is_exposed_for_life_ || !holder_.expired(); }

  // It holds zeros that have not been stored, whatever its memory says.
  bool known_zero = false;

  // Grows whenever it may have been written to, unless it is exposed.
  uint64_t changes = 0;
  // Set if it holds a frozen weight: see graph/preparation.h.
  std::shared_ptr<struct Frozen> frozen;

 protected:
  void store_zeros() {
    if (std::exchange(known_zero, false)) fill_bytes(0);
  }

  void move_to(void* address) { address_ = address; }
  void set_may_have_twin(bool may) { may_have_twin_ = may; }
  void expose_for_life() { is_exposed_for_life_ = true; }

 private:
  virtual void take_own_memory(bool /*keeps_contents*/) {}
  virtual void upload(const void* from) = 0;
  virtual void download(void* to) const = 0;
  virtual void* map_to_host(bool to_change) = 0;

  size_t bytes_;
  void* address_ = nullptr;
  bool may_have_twin_ = false;
  bool is_exposed_for_life_ = false;
  std::weak_ptr<void> holder_;  // what the holds on it share
};

// What one run of a program works on.
struct Frame {
  // The address of each slot: host memory for the scalars, then the tensors' buffers. The back end
  // fills in the temporaries.
  std::span<void*> slots;
  std::span<const uint8_t> known_zero;  // for each tensor slot, as the run starts
  // Empty, or where each kernel adds its nanoseconds, in the order of Executable::kernels().
  std::span<int64_t> kernel_times;
  std::span<Buffer* const> buffers;  // by slot, up to the temporaries
};

enum class Place : uint8_t {
  kCpu,
  kGenerated,  // on a device, like the next two
  kServed,     // by a kernel of the plug-in's own
  kUser,
};

// One kernel of an executable, for plans and profiles.
struct KernelInfo {
  Node node;
  int32_t stage;  // stages run one after another
  int32_t group;  // the kernels of a group run part by part, one straight after another
  int32_t parts;
  int32_t repeats;            // the size of its batch
  Place place = Place::kCpu;  // on a device, a group is one launch
  std::string_view name;      // of a user kernel, or of the provider that does a routine on the CPU
};

// What stopped a run.
struct RunFault {
  int32_t instruction;
  Failure cause;
  int64_t value;  // the bad index, or the flag that was set
  int32_t bound;  // the extent that was indexed, or the flag's place; -1 if it is the only flag
};

// A compiled program.
class Executable {
 public:
  Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  // Settles where it runs, if that depends on where its tensors are. It comes before kernels(), and
  // reserve() does it too.
  virtual void place(std::span<Buffer* const> /*buffers*/) {}
  // Takes whatever memory a run needs, so that run() cannot fail for want of it.
  virtual void reserve(std::span<Buffer* const> buffers) = 0;
  virtual std::optional<RunFault> run(const Frame& frame) = 0;

  virtual size_t kernel_count() const = 0;
  virtual std::vector<KernelInfo> kernels() const = 0;
  virtual int threads() const = 0;
  // The name of the back end, if it has a device.
  virtual std::string_view device_backend() const { return {}; }
};

// Source that the caller wrote, compiled.
class UserModule {
 public:
  UserModule() = default;
  UserModule(const UserModule&) = delete;
  UserModule& operator=(const UserModule&) = delete;
  virtual ~UserModule() = default;

  // Throws Error if there is none.
  virtual std::shared_ptr<const UserKernel> kernel(const std::string& name) = 0;
};

struct BackendOptions {
  int threads = 0;     // 0 for as many as there are cores
  std::string target;  // an instruction set; empty for the best
  bool fuse = true;
  bool poison = false;  // fill scratch memory with NaN before each run
  std::shared_ptr<Budget> budget = std::make_shared<Budget>();
  Providers providers;
};

// One executor's use of a device. It outlives its buffers' use and its executables.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual std::string describe() const = 0;
  virtual std::shared_ptr<Buffer> allocate(size_t bytes) = 0;
  virtual std::unique_ptr<Executable> compile(const Program& program) = 0;

  // Whether the program should be optimised for a device, rather than for the CPU's cores.
  virtual bool suits_device(const Program& /*program*/) const { return false; }
  // The columns in a panel of packed float32 weights; 0 if it does not pack them.
  virtual int panel_width() const { return 0; }
  virtual Budget& budget() const = 0;
  virtual const Providers& providers() const = 0;
  // Calls action(n) for each n below `count`, sharing them among whatever threads it has.
  virtual void for_each(size_t count, const std::function<void(size_t)>& action) {
    for (size_t n = 0; n < count; ++n) action(n);
  }
  // Waits for the work that is queued, and throws Error if any of it failed.
  virtual void synchronize() {}
  // `kind` is one of CAPSTAN_NATIVE_*.
  virtual void* native_handle(int32_t /*kind*/) {
    fail(Status::kUnavailable, "this executor's back end has no native handles");
  }
  virtual std::unique_ptr<UserModule> build(const char* /*source*/) {
    fail(Status::kUnavailable, "this executor's back end cannot compile source");
  }
};

}  // namespace capstan
