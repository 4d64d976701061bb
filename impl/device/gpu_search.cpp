#include "device/gpu_search.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "base/files.h"
#include "base/process.h"

namespace capstan::device {
namespace {

bool exists(std::string_view path) {
  std::error_code error;
  return std::filesystem::exists(to_path(path), error);
}

#ifdef _WIN32
// Drivers install these.
bool has_system_library(std::string_view name) {
  return exists(text("{}/System32/{}", environment_variable("SystemRoot"), name));
}

bool has_nvidia_driver() { return has_system_library("nvcuda.dll"); }

bool has_any_gpu() { return has_system_library("OpenCL.dll"); }
#else
// The last is how Windows passes a GPU to Linux.
bool has_nvidia_driver() {
  return std::ranges::any_of(
      std::array{"/dev/nvidiactl", "/proc/driver/nvidia/version", "/usr/lib/wsl/lib/libcuda.so.1"},
      exists);
}

bool has_render_node() {
  constexpr int kFirst = 128;
  constexpr int kCount = 16;
  for (int minor = kFirst; minor < kFirst + kCount; ++minor) {
    if (exists(text("/dev/dri/renderD{}", minor))) return true;
  }
  return false;
}

bool has_any_gpu() {
  // AMD, Windows, Adreno, Mali, PowerVR and Vivante; then Android's drivers, since an app may not
  // be allowed to see their nodes.
  constexpr std::array kSigns{"/dev/kfd",
                              "/dev/dxg",
                              "/dev/kgsl-3d0",
                              "/dev/mali0",
                              "/dev/pvrsrvkm",
                              "/dev/galcore",
                              "/vendor/lib64/libOpenCL.so",
                              "/vendor/lib/libOpenCL.so"};
  return has_nvidia_driver() || has_render_node() || std::ranges::any_of(kSigns, exists);
}
#endif

struct Standard {
  std::string_view name;
  bool (*may_have_gpu)();
  const char* otherwise;
};

// In order of preference. Merely loading one costs tens of megabytes.
constexpr std::array kStandard{
    Standard{"cuda", has_nvidia_driver, "there is no NVIDIA driver"},
    Standard{"opencl", has_any_gpu, "there is no GPU's device node or driver"},
};

// Why each device failed its check, or nothing if it passed.
using Verdicts = std::map<std::pair<const Plugin*, int32_t>, std::string>;

// Only under plugin_mutex().
Verdicts& verdicts() {
  static auto* const instance = new Verdicts;
  return *instance;
}

std::string verdict_on(Plugin& plugin, int32_t device, const DeviceCheck& check) {
  {
    const std::scoped_lock lock(plugin_mutex());
    if (const auto known = verdicts().find({&plugin, device}); known != verdicts().end())
      return known->second;
  }
  std::string verdict;
  try {
    check(plugin, device);
  } catch (const Error& error) {
    verdict = error.what();
  }
  const std::scoped_lock lock(plugin_mutex());
  return verdicts().try_emplace({&plugin, device}, std::move(verdict)).first->second;
}

// Throws Error if it has none.
GpuSearch find_gpu_of(Plugin& plugin, const DeviceCheck& check) {
  const std::vector<capstan_backend_device> devices = plugin.start();
  std::string refusals;
  for (int32_t index = 0; index < std::ssize(devices); ++index) {
    const std::string name = quote(devices[index].name);
    std::string refusal = "is not a GPU";
    if (devices[index].kind == CAPSTAN_DEVICE_GPU) {
      const std::string verdict = verdict_on(plugin, index, check);
      if (verdict.empty())
        return {&plugin, index, text("{} device {}, {}", plugin.name(), index, name)};
      refusal = text("failed the self-check: {}", verdict);
    }
    refusals += text("{}{} {}", index > 0 ? ", " : "", name, refusal);
  }
  throw Error(Status::kUnavailable, refusals);
}

}  // namespace

GpuSearch find_gpu(const DeviceCheck& check) {
  // A caller who has loaded a plug-in of their own means it to be used.
  const std::vector<Plugin*> loaded = loaded_plugins();
  std::vector<Standard> candidates;
  for (const Plugin* plugin : loaded) {
    if (plugin->has_devices() &&
        std::ranges::count(kStandard, plugin->name(), &Standard::name) == 0)
      candidates.push_back({plugin->name()});
  }
  candidates.insert(candidates.end(), kStandard.begin(), kStandard.end());

  std::string reasons;
  for (const auto& [name, may_have_gpu, otherwise] : candidates) {
    reasons += text("{}{}: ", reasons.empty() ? "" : "; ", name);
    if (std::ranges::count(loaded, name, &Plugin::name) == 0 && !may_have_gpu()) {
      reasons += otherwise;
      continue;
    }
    try {
      return find_gpu_of(load_plugin(name), check);
    } catch (const Error& error) {
      reasons += error.what();
    }
  }
  return {.report = reasons};
}

void forget_verdicts() {
  const std::scoped_lock lock(plugin_mutex());
  verdicts().clear();
}

}  // namespace capstan::device
