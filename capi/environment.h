#pragma once

#include <string>

#include "backend/backend.h"
#include "device/device_backend.h"
#include "runtime/executor.h"

namespace capstan {

struct Settings {
  std::string backend_name;  // or a plug-in's path; empty if none is given
  ExecutorOptions executor;
  BackendOptions backend;
  device::DeviceOptions device;
  std::string provider_list;
};

// What the CAPSTAN_* environment variables say. Throws Error on a bad value.
Settings settings_from_environment();

}  // namespace capstan
