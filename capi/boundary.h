// What every entry point does at the edge of the library.
#pragma once

#include <cstdint>

namespace capstan {

// Records and logs the exception being handled, and returns its status.
int32_t report_failure(const char* function) noexcept;

const char* last_error() noexcept;

// Runs `body`, turning whatever it throws into a status.
template <class Body>
int32_t guarded(const char* function, Body body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    return report_failure(function);
  }
}

}  // namespace capstan
