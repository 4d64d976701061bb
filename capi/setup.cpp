#include "setup.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "backend/budget.h"
#include "backend/providers.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/sizes.h"
#include "base/text.h"
#include "cpu/cpu_backend.h"
#include "device/device_backend.h"
#include "device/plugin.h"
#include "device/self_check.h"
#include "entry.h"
#include "environment.h"
#include "provider_choice.h"
#include "runtime/executor.h"

namespace capstan {
namespace {

std::unique_ptr<Backend> make_device_backend(device::Plugin& plugin, const Settings& settings) {
  return device::make_backend(plugin, settings.device, settings.backend,
                              cpu::make_backend(settings.backend));
}

// If it falls back to the CPU, it puts the reason in the settings.
std::unique_ptr<Backend> make_auto_backend(Settings& settings) {
  device::GpuSearch search = find_usable_gpu();
  if (search.plugin != nullptr) {
    settings.device.device = search.device;
    settings.device.falls_back = settings.device.weighs_costs = true;
    try {
      return make_device_backend(*search.plugin, settings);
    } catch (const Error& error) {
      search.report = error.what();
    }
  }
  settings.executor.fallback_reason = std::move(search.report);
  return cpu::make_backend(settings.backend);
}

// If there is none by that name, the error lists the choices.
device::Plugin& plugin_named(std::string_view name) {
  try {
    return device::load_plugin(name);
  } catch (const Error& error) {
    if (to_path(name).is_absolute()) throw;
    std::string choices = "auto, cpu";
    for (const std::string& installed : device::installed_plugins()) {
      if (installed == name) throw;
      if (installed != Providers::kLapack) choices += ", " + installed;
    }
    fail(error.status(), "{}; choose from {}", error.what(), choices);
  }
}

std::unique_ptr<Backend> make_named_backend(std::string_view name, Settings& settings) {
  if (name != "cpu" && name != "auto") return make_device_backend(plugin_named(name), settings);
  if (settings.device.device != 0 || settings.device.queue != nullptr)
    fail(Status::kInvalidArgument, "the {} back end takes neither a device nor a queue", name);
  return name == "cpu" ? cpu::make_backend(settings.backend) : make_auto_backend(settings);
}

Settings settings_from(const capstan_executor_options& options) {
  expect_count(options.threads, kMaxThreads, "threads");
  expect_count(options.device, INT32_MAX, "device");
  if (options.memory_limit < 0)
    fail(Status::kInvalidArgument, "memory_limit {} is negative", options.memory_limit);
  Settings settings = settings_from_environment();
  settings.executor.debug = options.debug != 0;
  if (options.threads > 0) settings.backend.threads = options.threads;
  if (options.memory_limit > 0 && std::in_range<size_t>(options.memory_limit))
    settings.backend.budget->limit = static_cast<size_t>(options.memory_limit);
  settings.backend.providers =
      options.providers != nullptr
          ? providers_from(checked_name(options.providers))
          : in_context([] { return "CAPSTAN_PROVIDERS"; },
                       [&] { return providers_from(settings.provider_list); });
  settings.device.device = options.device;
  settings.device.queue = options.queue;
  return settings;
}

}  // namespace

std::unique_ptr<Client> make_client(const capstan_executor_options& options) {
  Settings settings = settings_from(options);
  std::unique_ptr<Backend> backend;
  if (options.backend != nullptr) {
    backend = make_named_backend(checked_name(options.backend), settings);
  } else if (settings.backend_name.empty()) {
    backend = make_named_backend("auto", settings);
  } else {
    backend =
        in_context([&] { return text("CAPSTAN_BACKEND is {}", quote(settings.backend_name)); },
                   [&] { return make_named_backend(settings.backend_name, settings); });
  }
  auto executor = std::make_unique<Executor>(std::move(backend), settings.executor);
  if (log_wants(LogLevel::kInfo, executor->debug()))
    log_line(LogLevel::kInfo, text("create_executor: {}", executor->describe()).c_str());
  const int threads = settings.backend.threads;
  return std::make_unique<Client>(std::move(executor), threads > 0 ? threads : usable_cores());
}

device::GpuSearch find_usable_gpu() {
  Settings settings = settings_from_environment();
  settings.backend.threads = 1;
  settings.device.falls_back = true;
  const std::unique_ptr<Backend> reference = cpu::make_backend(settings.backend);
  return device::find_gpu([&](device::Plugin& plugin, int32_t index) {
    settings.device.device = index;
    device::check_against_cpu(*make_device_backend(plugin, settings), *reference);
  });
}

}  // namespace capstan
