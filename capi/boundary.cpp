#include "boundary.h"

#include <array>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "capstan.h"

namespace capstan {
namespace {

static_assert(static_cast<int>(Status::kInvalidArgument) == CAPSTAN_ERROR_INVALID_ARGUMENT &&
              static_cast<int>(Status::kInvalidHandle) == CAPSTAN_ERROR_INVALID_HANDLE &&
              static_cast<int>(Status::kUnknownTensor) == CAPSTAN_ERROR_UNKNOWN_TENSOR &&
              static_cast<int>(Status::kMalformedTape) == CAPSTAN_ERROR_MALFORMED_TAPE &&
              static_cast<int>(Status::kShapeMismatch) == CAPSTAN_ERROR_SHAPE_MISMATCH &&
              static_cast<int>(Status::kOutOfRange) == CAPSTAN_ERROR_OUT_OF_RANGE &&
              static_cast<int>(Status::kLimitExceeded) == CAPSTAN_ERROR_LIMIT_EXCEEDED &&
              static_cast<int>(Status::kOutOfMemory) == CAPSTAN_ERROR_OUT_OF_MEMORY &&
              static_cast<int>(Status::kInternal) == CAPSTAN_ERROR_INTERNAL &&
              static_cast<int>(Status::kWrongDType) == CAPSTAN_ERROR_DTYPE &&
              static_cast<int>(Status::kIo) == CAPSTAN_ERROR_IO &&
              static_cast<int>(Status::kMalformedFile) == CAPSTAN_ERROR_MALFORMED_FILE &&
              static_cast<int>(Status::kCancelled) == CAPSTAN_CANCELLED &&
              static_cast<int>(Status::kUnavailable) == CAPSTAN_ERROR_UNAVAILABLE &&
              static_cast<int>(Status::kDevice) == CAPSTAN_ERROR_DEVICE &&
              static_cast<int>(Status::kCompilation) == CAPSTAN_ERROR_COMPILATION &&
              static_cast<int>(Status::kSingular) == CAPSTAN_ERROR_SINGULAR &&
              static_cast<int>(Status::kNotPositiveDefinite) ==
                  CAPSTAN_ERROR_NOT_POSITIVE_DEFINITE &&
              static_cast<int>(Status::kNotFinite) == CAPSTAN_ERROR_NOT_FINITE &&
              static_cast<int>(Status::kNotConverged) == CAPSTAN_ERROR_NOT_CONVERGED &&
              static_cast<int>(Status::kMalformedSparse) == CAPSTAN_ERROR_MALFORMED_SPARSE);

// Of a fixed size, so that running out of memory can be reported. Names are shortened to fit.
thread_local std::array<char, 2048> message;
// The whole of a message of several lines, such as a build log, whose first line is above.
thread_local const char* long_message = nullptr;

void keep_whole(const char* function, const char* cause) noexcept {
  try {
    long_message = keep_for_this_thread(text("{}: {}", function, cause));
  } catch (const std::bad_alloc&) {
    return;  // its first line will have to do
  }
}

int32_t record(const char* function, Status status, const char* cause) {
  // The log gets only the first line, since the others may quote the caller's source.
  const size_t first_line = std::strcspn(cause, "\r\n");
  std::snprintf(message.data(), message.size(), "%s: %.*s", function, static_cast<int>(first_line),
                cause);
  long_message = nullptr;
  if (cause[first_line] != '\0') keep_whole(function, cause);
  if (status != Status::kCancelled && log_wants(LogLevel::kError))
    log_line(LogLevel::kError, message.data());
  return static_cast<int32_t>(status);
}

}  // namespace

int32_t report_failure(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(function, error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return record(function, Status::kOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    return record(function, Status::kInternal, error.what());
  } catch (...) {
    return record(function, Status::kInternal, "unknown exception");
  }
}

const char* last_error() noexcept {
  return long_message != nullptr ? long_message : message.data();
}

}  // namespace capstan
