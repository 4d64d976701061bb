#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/text.h"

namespace capstan {

// The numbers are part of the ABI: see CAPSTAN_ERROR_* in capstan.h.
enum class Status : int32_t {
  kOk = 0,
  kInvalidArgument = 1,
  kInvalidHandle = 2,
  kUnknownTensor = 3,
  kMalformedTape = 4,
  kShapeMismatch = 5,
  kOutOfRange = 6,
  kLimitExceeded = 7,
  kOutOfMemory = 8,
  kInternal = 9,
  kWrongDType = 10,
  kIo = 11,
  kMalformedFile = 12,
  kCancelled = 13,
  kUnavailable = 14,
  kDevice = 15,
  kCompilation = 16,
  kSingular = 17,
  kNotPositiveDefinite = 18,
  kNotFinite = 19,
  kNotConverged = 20,
  kMalformedSparse = 21,
};

// Thrown inside the library, and turned into a status at the C boundary.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

template <class... Arguments>
[[noreturn]] void fail(Status status, fmt::format_string<Arguments...> pattern,
                       Arguments&&... arguments) {
  throw Error(status, text(pattern, std::forward<Arguments>(arguments)...));
}

// Runs `body`, putting what context() returns in front of the message of any Error.
template <class Context, class Body>
auto in_context(Context context, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", context(), error.what());
  }
}

// Runs an action as its scope ends, however that happens.
template <class Action>
class AtExit {
 public:
  explicit AtExit(Action action) : action_(std::move(action)) {}
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() { action_(); }

 private:
  Action action_;
};

}  // namespace capstan
