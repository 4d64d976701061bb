#include "base/log.h"

#include <atomic>
#include <cstdio>

namespace capstan {
namespace {

std::atomic<LogLevel> current_level{LogLevel::kError};
LogSink current_sink = nullptr;
void* current_user_data = nullptr;

}  // namespace

std::mutex& log_mutex() {
  static std::mutex mutex;
  return mutex;
}

void set_log_level(LogLevel level) { current_level = level; }

void set_log_sink(LogSink sink, void* user_data) {
  const std::scoped_lock lock(log_mutex());
  current_sink = sink;
  current_user_data = user_data;
}

bool log_wants(LogLevel level, bool debug_mode) {
  const LogLevel current = current_level.load(std::memory_order_relaxed);
  return level <= current || (debug_mode && current != LogLevel::kOff);
}

void log_line(LogLevel level, const char* message) noexcept {
  const std::scoped_lock lock(log_mutex());
  if (current_sink != nullptr) {
    current_sink(static_cast<int32_t>(level), message, current_user_data);
  } else {
    std::fprintf(stderr, "capstan: %s%s\n", level == LogLevel::kError ? "error: " : "", message);
  }
}

}  // namespace capstan
