#include "device/plugin.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <system_error>

#include "backend/providers.h"
#include "base/files.h"
#include "base/process.h"
#include "base/shared_library.h"

namespace capstan::device {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSymbol = "capstan_backend_table";

std::string file_prefix() { return text("{}capstan_backend_", kModulePrefix); }

struct Loaded {
  // Found as the library loads, since its path may be relative to a directory that then changes.
  fs::path folder = own_folder();
  std::mutex mutex;
  std::deque<Plugin> plugins;
};

Loaded& loaded() {
  static auto* const instance = new Loaded;
  return *instance;
}

bool is_name(std::string_view name) {
  constexpr size_t kLongest = 64;
  return !name.empty() && name.size() <= kLongest &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

Plugin* find_loaded(std::string_view name) {
  const auto found = std::ranges::find(loaded().plugins, name, &Plugin::name);
  return found != loaded().plugins.end() ? &*found : nullptr;
}

template <class... Functions>
int count_present(Functions... functions) {
  return ((functions != nullptr ? 1 : 0) + ...);
}

template <class... Functions>
bool has_all(Functions... functions) {
  return count_present(functions...) == sizeof...(functions);
}

template <class... Functions>
bool has_all_or_none(Functions... functions) {
  return count_present(functions...) % sizeof...(functions) == 0;
}

void expect_whole(const capstan_backend& t) {
  if (t.version != CAPSTAN_BACKEND_VERSION) {
    fail(Status::kUnavailable, "it was built for version {} of the plug-in interface, not {}",
         t.version, CAPSTAN_BACKEND_VERSION);
  }
  const std::string_view name = t.name != nullptr ? t.name : "";
  if (!is_name(name) || name == "cpu" || name == "auto")
    fail(Status::kUnavailable, "a plug-in cannot be named {}", quote(name));
  const bool is_whole = t.start == nullptr
                            ? has_all(t.last_error, t.run) && name == Providers::kLapack
                            : has_all(t.last_error, t.describe, t.open, t.close, t.synchronize,
                                      t.allocate, t.release, t.upload, t.download, t.fill) &&
                                  has_all_or_none(t.serves, t.run);
  if (!is_whole || !has_all_or_none(t.binary, t.load) ||
      !has_all_or_none(t.build, t.release_module, t.find_kernel, t.launch) ||
      !has_all_or_none(t.begin_recording, t.end_recording, t.replay, t.release_recording)) {
    fail(Status::kUnavailable, "its table lacks a required function, or part of an optional group");
  }
}

void* open_file(const fs::path& path) {
  // The loader is asked first, because on Android the file may lie inside a package.
  try {
    return open_library(path);
  } catch (const Error&) {
    std::error_code error;
    if (!fs::exists(path, error)) fail(Status::kUnavailable, "there is no such file");
    throw;
  }
}

const capstan_backend& open_table(const std::string& path) {
  const auto get = reinterpret_cast<decltype(&capstan_backend_table)>(
      find_symbol(open_file(to_path(path)), kSymbol));
  if (get == nullptr) fail(Status::kUnavailable, "it lacks the symbol {}", kSymbol);
  const capstan_backend* const table = get();
  if (table == nullptr) fail(Status::kUnavailable, "{} returned null", kSymbol);
  expect_whole(*table);
  return *table;
}

// `name` is empty if any will do.
Plugin& load_file(const std::string& path, std::string_view name) {
  return *in_context([&] { return text("the plug-in {}", quote(path)); },
                     [&] {
                       const capstan_backend& table = open_table(path);
                       if (!name.empty() && name != table.name)
                         fail(Status::kUnavailable, "it calls itself {}", table.name);
                       const std::scoped_lock lock(plugin_mutex());
                       Plugin* const known = find_loaded(table.name);
                       if (known == nullptr) return &loaded().plugins.emplace_back(table, path);
                       if (&known->table() == &table) return known;
                       fail(Status::kInvalidArgument, "a back end named {} came from {} already",
                            table.name, quote(known->path()));
                     });
}

}  // namespace

std::vector<capstan_backend_device> Plugin::start() {
  if (!has_devices())
    fail(Status::kUnavailable, "{} is a provider of linear algebra, and has no devices", name());
  expect_not_inherited();
  started_in_ = fork_generation();
  int32_t count = 0;
  if (table_.start(&count) != CAPSTAN_OK)
    fail(Status::kUnavailable, "the {} back end declined to start: {}", name(), last_error());
  if (count <= 0) fail(Status::kUnavailable, "the {} back end found no device", name());
  std::vector<capstan_backend_device> devices(count);
  for (int32_t index = 0; index < count; ++index) {
    capstan_backend_device& device = devices[index];
    check(table_.describe(index, &device));
    device.name[sizeof device.name - 1] = device.driver[sizeof device.driver - 1] = '\0';
    if (table_.build == nullptr) device.language = CAPSTAN_LANGUAGE_NONE;
  }
  return devices;
}

bool Plugin::is_inherited() const {
  const int64_t generation = started_in_.load(std::memory_order_relaxed);
  return generation != kNever && generation != fork_generation();
}

void Plugin::expect_not_inherited() const {
  if (is_inherited()) {
    fail(Status::kUnavailable,
         "the {} back end was started before this process was forked, so it cannot be used here",
         name());
  }
}

void Plugin::check(int32_t status) const {
  if (status == CAPSTAN_OK) return;
  const bool is_known = status > CAPSTAN_OK && status <= CAPSTAN_ERROR_COMPILATION;
  fail(is_known ? static_cast<Status>(status) : Status::kDevice, "{}: {}", name(), last_error());
}

std::string Plugin::last_error() const {
  const char* const reason = table_.last_error();
  return reason != nullptr && *reason != '\0' ? reason : "it gave no reason";
}

Plugin& load_plugin(std::string_view name_or_path) {
  if (to_path(name_or_path).is_absolute()) return load_file(std::string(name_or_path), {});
  if (!is_name(name_or_path)) {
    fail(Status::kInvalidArgument, "{} is neither the name of a back end nor an absolute path",
         quote(name_or_path));
  }
  {
    const std::scoped_lock lock(plugin_mutex());
    if (Plugin* const known = find_loaded(name_or_path)) return *known;
  }
  if (loaded().folder.empty())
    fail(Status::kUnavailable, "the library's own folder is unknown: give the plug-in's path");
  const std::string file = text("{}{}{}", file_prefix(), name_or_path, kModuleSuffix);
  return load_file(to_utf8(loaded().folder / file), name_or_path);
}

std::vector<Plugin*> loaded_plugins() {
  const std::scoped_lock lock(plugin_mutex());
  std::vector<Plugin*> plugins;
  for (Plugin& plugin : loaded().plugins) plugins.push_back(&plugin);
  return plugins;
}

std::vector<std::string> installed_plugins() {
  const std::string prefix = file_prefix();
  std::vector<std::string> names;
  for (const fs::path& path : entries_of(loaded().folder)) {
    const std::string stem = to_utf8(path.stem());
    if (path.extension() != kModuleSuffix || !stem.starts_with(prefix)) continue;
    if (std::string name = stem.substr(prefix.size()); is_name(name))
      names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

std::mutex& plugin_mutex() { return loaded().mutex; }

}  // namespace capstan::device
