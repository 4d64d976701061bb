#include "provider_choice.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "capstan_backend.h"
#include "device/plugin.h"

namespace capstan {
namespace {

const capstan_backend* insist_on_lapack() {
  return &device::load_plugin(Providers::kLapack).table();
}

const capstan_backend* try_lapack() {
  for (const device::Plugin* plugin : device::loaded_plugins()) {
    if (plugin->name() == Providers::kLapack) return &plugin->table();
  }
  static std::atomic<bool> is_missing;
  // OpenBLAS tries for ever to map memory that it is refused.
  if (is_missing || is_address_space_limited()) return nullptr;
  try {
    return insist_on_lapack();
  } catch (const Error&) {
    is_missing = true;
    return nullptr;
  }
}

void expect_known(const std::vector<std::string>& names) {
  constexpr std::array<std::string_view, 5> kBuiltIn{Providers::kOwn, Providers::kEigen,
                                                     Providers::kLapack, "cuda", "opencl"};
  for (const std::string& name : names) {
    if (std::ranges::count(kBuiltIn, name) > 0 ||
        std::ranges::count(device::loaded_plugins(), name, &device::Plugin::name) > 0) {
      continue;
    }
    fail(Status::kInvalidArgument,
         "there is no provider named {}: choose from capstan, eigen, lapack, cuda and opencl",
         quote(name));
  }
}

}  // namespace

Providers providers_from(std::string_view list) {
  Providers providers(list, try_lapack);
  expect_known(providers.forced());
  expect_known(providers.excluded());
  if (!providers.forced().empty() && providers.allows(Providers::kLapack) &&
      !providers.allows(Providers::kEigen)) {
    insist_on_lapack();
  }
  return providers;
}

}  // namespace capstan
