#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/assembler.h"
#include "support/tensor.h"

namespace capstan::test {

// Sets an environment variable, or unsets it for null, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

struct Settings {
  // Three shares divide few sizes evenly, and a fixed count tests every machine alike.
  int threads = 3;
  std::optional<std::string> target = std::nullopt;
  std::optional<std::string> disabled_passes = std::nullopt;
  bool poison = true;
  bool debug = false;
  // Otherwise it is the one that CAPSTAN_BACKEND names.
  bool on_cpu = false;
  int64_t memory_limit = 0;
};

// Owns an executor. Methods throw when the library refuses, except those that return a status.
class Executor {
 public:
  explicit Executor(const Settings& settings = {});
  Executor(Executor&& other) noexcept;
  Executor& operator=(Executor&&) = delete;
  ~Executor();

  [[nodiscard]] int64_t handle() const { return handle_; }
  // Gives up ownership of the handle.
  [[nodiscard]] int64_t release();

  void load(const std::string& name, const Tensor& tensor);
  void load(const Tensors& tensors);
  void free(const std::string& name);
  void free_all();
  void run(const Bytes& tape) const;
  void run(std::string_view text) const;
  [[nodiscard]] int32_t try_run(const Bytes& tape) const;
  [[nodiscard]] int32_t try_run(std::string_view text) const;

  [[nodiscard]] Values read(const std::string& name) const;
  // Whether each of these reads back with the same bits.
  [[nodiscard]] bool holds(const Tensors& tensors) const;
  [[nodiscard]] std::string names() const;
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] int64_t bytes_in_use() const;

 private:
  int64_t handle_ = 0;
  std::map<std::string, size_t> counts_;
};

// Throws the library's last error unless the status is CAPSTAN_OK.
void require_ok(int32_t status);

// Copies and frees a string that the library handed out.
std::string take_string(char* text);

// The values of CAPSTAN_CPU_TARGET that this machine can run.
const std::vector<std::string>& available_targets();
// On a device there is just one.
std::vector<Executor> executor_per_target();

// The names that CAPSTAN_DISABLE_PASSES takes.
const std::vector<std::string>& all_passes();

}  // namespace capstan::test
