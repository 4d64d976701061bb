#pragma once

#include <capstan.h>

#include <cstdint>
#include <string>
#include <utility>

#include "support/text.h"

namespace capstan::test {

// A fixture that collects the log, which also keeps expected errors out of the test's output.
class CapturedLog {
 public:
  CapturedLog() { capstan_set_log_sink(&CapturedLog::receive, this); }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog() {
    capstan_set_log_sink(nullptr, nullptr);
    capstan_set_log_level(CAPSTAN_LOG_ERROR);
  }

  // What was logged since the last call: a "level: message" line for each entry.
  std::string take_log() { return std::exchange(text_, {}); }

 private:
  static void receive(int32_t level, const char* message, void* self) {
    static_cast<CapturedLog*>(self)->text_ += fmt::format("{}: {}\n", level, message);
  }

  std::string text_;
};

}  // namespace capstan::test
