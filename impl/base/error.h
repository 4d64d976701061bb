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

}  // namespace capstan
