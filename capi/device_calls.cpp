// The entry points for back ends and devices.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "base/process.h"
#include "base/text.h"
#include "boundary.h"
#include "capstan_backend.h"
#include "capstan_device.h"
#include "client.h"
#include "device/gpu_search.h"
#include "device/plugin.h"
#include "entry.h"
#include "graph/session.h"
#include "io/json.h"
#include "registry.h"
#include "runtime/executor.h"
#include "setup.h"

namespace capstan {
namespace {

std::vector<capstan_backend_device> start_backend(const char* backend) {
  expect_pointer(backend, "backend");
  if (const std::string_view name = checked_name(backend); name != "cpu") {
    device::Plugin& plugin = device::load_plugin(name);
    return plugin.has_devices() ? plugin.start() : std::vector<capstan_backend_device>();
  }
  return {{.name = "cpu",
           .memory_bytes = physical_memory_bytes(),
           .kind = CAPSTAN_DEVICE_CPU,
           .language = CAPSTAN_LANGUAGE_NONE,
           .has_float64 = 1,
           .compute_units = usable_cores()}};
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_load_backend(const char* backend) {
  return guarded("capstan_load_backend", [&] { start_backend(backend); });
}

int32_t capstan_describe_backends(char** json) {
  return guarded("capstan_describe_backends", [&] {
    expect_pointer(json, "json");
    Json::Array list{Json::Object{{"name", "cpu"}, {"loaded", true}}};
    const std::vector<device::Plugin*> loaded = device::loaded_plugins();
    for (const device::Plugin* plugin : loaded)
      list.emplace_back(
          Json::Object{{"name", plugin->name()}, {"loaded", true}, {"path", plugin->path()}});
    for (const std::string& name : device::installed_plugins()) {
      if (std::ranges::count(loaded, name, &device::Plugin::name) == 0)
        list.emplace_back(Json::Object{{"name", name}, {"loaded", false}});
    }
    *json = export_string(Json(list).text());
  });
}

int32_t capstan_describe_devices(const char* backend, char** json) {
  return guarded("capstan_describe_devices", [&] {
    expect_pointer(json, "json");
    Json::Array list;
    for (const capstan_backend_device& device : start_backend(backend)) {
      list.emplace_back(Json::Object{{"name", std::string(device.name)},
                                     {"driver", std::string(device.driver)},
                                     {"kind", device.kind},
                                     {"language", device.language},
                                     {"memory_bytes", device.memory_bytes},
                                     {"float64", device.has_float64 != 0},
                                     {"compute_units", device.compute_units},
                                     {"max_group_size", device.max_group_size}});
    }
    *json = export_string(Json(list).text());
  });
}

int32_t capstan_find_gpu(bool* usable, char** report) {
  return guarded("capstan_find_gpu", [&] {
    expect_pointer(usable, "usable");
    const device::GpuSearch search = find_usable_gpu();
    if (report != nullptr) *report = export_string(search.report);
    *usable = search.plugin != nullptr;
  });
}

int32_t capstan_shut_down() {
  return guarded("capstan_shut_down", [] {
    destroy_all_executors();
    device::forget_verdicts();
  });
}

int32_t capstan_executor_create(const capstan_executor_options* options, int64_t* executor) {
  return guarded("capstan_executor_create", [&] {
    expect_struct(options, "options");
    expect_pointer(executor, "executor");
    *executor = register_executor(make_client(*options));
  });
}

int32_t capstan_synchronize(int64_t executor) {
  return on_executor("capstan_synchronize", executor,
                     [](Client& client) { client.executor().backend().synchronize(); });
}

int32_t capstan_bytes_in_use(int64_t executor, int64_t* bytes) {
  return on_executor("capstan_bytes_in_use", executor, [&](Client& client) {
    expect_pointer(bytes, "bytes");
    *bytes = static_cast<int64_t>(client.session().bytes_in_use());
  });
}

int32_t capstan_tensor_device_pointer(int64_t executor, int64_t tensor, void** pointer) {
  return on_executor("capstan_tensor_device_pointer", executor, [&](Client& client) {
    expect_pointer(pointer, "pointer");
    *pointer = client.tensor(tensor).buffer->expose_on_device();
  });
}

int32_t capstan_native_handle(int64_t executor, int32_t kind, void** handle) {
  return on_executor("capstan_native_handle", executor, [&](Client& client) {
    expect_pointer(handle, "handle");
    checked_choice("kind of native handle", kind, CAPSTAN_NATIVE_CUSPARSE);
    *handle = client.executor().backend().native_handle(kind);
  });
}
