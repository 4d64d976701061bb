// What the entry points share: checks on their arguments, and taking an executor's turn.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/text.h"
#include "boundary.h"
#include "client.h"
#include "registry.h"

namespace capstan {

template <class T>
void expect_pointer(const T* pointer, const char* parameter) {
  if (pointer == nullptr) fail(Status::kInvalidArgument, "{} is null", parameter);
}

inline void expect_count(int32_t count, int32_t limit, const char* what) {
  if (count < 0) fail(Status::kInvalidArgument, "{} {} is negative", what, count);
  if (count > limit)
    fail(Status::kLimitExceeded, "{} {} is over the limit of {}", what, count, limit);
}

// A later version may append fields, so a larger size is accepted. No struct has grown yet. One
// that does must also accept each earlier size, and touch nothing beyond it: see docs/abi.md.
template <class Struct>
void expect_struct(const Struct* given, const char* name) {
  expect_pointer(given, name);
  if (given->size < static_cast<int32_t>(sizeof(Struct))) {
    fail(Status::kInvalidArgument, "{}->size is {} but must be {}", name, given->size,
         sizeof(Struct));
  }
}

// One of the constants from 0 to `last`.
template <class Choice = int32_t>
Choice checked_choice(std::string_view what, int32_t number, int32_t last) {
  if (number < 0 || number > last) fail(Status::kInvalidArgument, "{} is not a {}", number, what);
  return static_cast<Choice>(number);
}

inline std::string_view checked_name(const char* name) {
  expect_pointer(name, "name");
  const std::string_view checked(name, strnlen(name, kMaxNameBytes + 1));
  if (checked.size() > kMaxNameBytes) {
    fail(Status::kLimitExceeded, "name {} is over the limit of {} bytes", quote(checked),
         kMaxNameBytes);
  }
  return checked;
}

template <class T>
std::span<T> checked_array(T* items, int32_t count, const char* parameter) {
  if (count < 0)
    fail(Status::kInvalidArgument, "the count of {} is negative: {}", parameter, count);
  if (count > kMaxListLength) {
    fail(Status::kLimitExceeded, "{} {} are over the limit of {}", count, parameter,
         kMaxListLength);
  }
  if (count > 0) expect_pointer(items, parameter);
  return {items, static_cast<size_t>(count)};
}

inline Attributes checked_attributes(const int64_t* ints, int32_t int_count, const double* floats,
                                     int32_t float_count) {
  const auto integers = checked_array(ints, int_count, "ints");
  const auto reals = checked_array(floats, float_count, "floats");
  return {{integers.begin(), integers.end()}, {reals.begin(), reals.end()}};
}

// A name that can go into a safetensors file.
inline std::string checked_tensor_name(const char* name) {
  std::string checked(checked_name(name));
  check_tensor_name(checked);
  return checked;
}

// Runs use(), naming the path in any error.
template <class Use>
auto at_path(const char* path, Use use) {
  expect_pointer(path, "path");
  return in_context([&] { return quote(path); }, use);
}

template <class Detail>
void log_call(bool debug, const char* function, Detail detail) {
  if (!log_wants(LogLevel::kDebug, debug)) return;
  log_line(LogLevel::kDebug, text("{}({})", function, detail()).c_str());
}

inline std::string no_detail() { return {}; }

// Runs body(client) in the executor's turn. detail() describes the call's other arguments.
template <class Detail, class Body>
int32_t on_executor(const char* function, int64_t handle, Detail detail, Body body) {
  return guarded(function, [&] {
    const ExecutorTurn turn(handle);
    log_call((*turn).executor().debug(), function, detail);
    body(*turn);
  });
}

template <class Body>
int32_t on_executor(const char* function, int64_t handle, Body body) {
  return on_executor(function, handle, no_detail, body);
}

// Sets *out to a handle for what make(client) returns.
template <class Make>
int32_t create(const char* function, int64_t handle, int64_t* out, Make make) {
  return on_executor(function, handle, [&](Client& client) {
    expect_pointer(out, "the pointer for the result");
    client.hand_out({out, 1}, [&] { return std::array{make(client)}; });
  });
}

// Sets *out to the string that description(client) returns.
template <class Describe>
int32_t describe(const char* function, int64_t handle, char** out, Describe description) {
  return on_executor(function, handle, [&](Client& client) {
    expect_pointer(out, "text");
    *out = export_string(description(client));
  });
}

}  // namespace capstan
