// Loading back-end plug-ins.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "capstan_backend.h"

namespace capstan::device {

// A loaded plug-in. It is never unloaded, because drivers leave threads and exit handlers behind.
class Plugin {
 public:
  Plugin(const capstan_backend& table, std::string path) : table_(table), path_(std::move(path)) {}

  const capstan_backend& table() const { return table_; }
  std::string_view name() const { return table_.name; }
  const std::string& path() const { return path_; }

  bool has_devices() const { return table_.start != nullptr; }
  // Starts it, and lists its devices. Throws Error if it declines or has none.
  std::vector<capstan_backend_device> start();

  // Whether it started before a fork of which this is the child. Its driver's threads are then
  // gone, and it must not be called.
  bool is_inherited() const;
  void expect_not_inherited() const;

  // Throws Error, with the plug-in's reason, unless the status is CAPSTAN_OK.
  void check(int32_t status) const;
  std::string last_error() const;

 private:
  static constexpr int64_t kNever = -1;

  const capstan_backend& table_;
  std::string path_;
  std::atomic<int64_t> started_in_{kNever};  // a fork generation
};

// By name, from beside this library, or by absolute path. Loading one again is harmless.
Plugin& load_plugin(std::string_view name_or_path);

// In the order in which they were loaded.
std::vector<Plugin*> loaded_plugins();
// The names of those that lie beside this library, sorted.
std::vector<std::string> installed_plugins();

// Guards what the process knows about plug-ins. It is never held while one is called, because
// drivers fork. Fork handlers take it so that a child never inherits it locked.
std::mutex& plugin_mutex();

}  // namespace capstan::device
