#include "device/device_backend.h"

#include <utility>

#include "device/chosen_executable.h"
#include "device/estimate.h"
#include "device/machine.h"
#include "device/placed_executable.h"
#include "device/placement.h"
#include "device/user_kernels.h"

namespace capstan::device {
namespace {

class DeviceBackend final : public Backend {
 public:
  DeviceBackend(Plugin& plugin, const DeviceOptions& options, const BackendOptions& common,
                std::unique_ptr<Backend> cpu)
      : machine_(plugin, options, common, std::move(cpu)) {}

  std::string describe() const override {
    const std::string cpu = machine_.cpu->describe();
    return text("backend={} device={} name={}{}", machine_.context.plugin().name(),
                machine_.options.device, quote(machine_.context.device().name),
                cpu.substr(cpu.find(' ')));
  }

  std::shared_ptr<Buffer> allocate(size_t bytes) override { return machine_.allocate(bytes); }

  std::unique_ptr<Executable> compile(const Program& program) override {
    if (machine_.options.weighs_costs && program.user_launches.empty())
      return bind_to_quicker_side(machine_, program);
    return device::bind(machine_, program, place_nodes(machine_, program));
  }

  bool suits_device(const Program& program) const override {
    return !machine_.options.weighs_costs ||
           least_time_on_device(program, machine_.target) < time_on_cpu(program);
  }

  Budget& budget() const override { return *machine_.budget; }
  const Providers& providers() const override { return machine_.cpu->providers(); }
  void synchronize() override { machine_.context.synchronize(); }

  void* native_handle(int32_t kind) override {
    if (machine_.context.table().native_handle == nullptr) return Backend::native_handle(kind);
    void* handle = nullptr;
    machine_.context.call(&capstan_backend::native_handle, kind, &handle);
    return handle;
  }

  std::unique_ptr<UserModule> build(const char* source) override {
    return machine_.generates ? build_user_module(machine_.context, source)
                              : Backend::build(source);
  }

 private:
  Machine machine_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Plugin& plugin, const DeviceOptions& options,
                                      const BackendOptions& common, std::unique_ptr<Backend> cpu) {
  return std::make_unique<DeviceBackend>(plugin, options, common, std::move(cpu));
}

}  // namespace capstan::device
