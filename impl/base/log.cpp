#include "base/log.h"

#include <atomic>
#include <cstdio>

#ifdef CAPSTAN_LOGCAT
#include <android/log.h>
#endif

namespace capstan {
namespace {

std::atomic<LogLevel> current_level{LogLevel::kError};
LogSink current_sink = nullptr;
void* current_user_data = nullptr;

void write_to_system(LogLevel level, const char* message) {
#ifdef CAPSTAN_LOGCAT
  // An app's stderr goes nowhere, but that of a program started from a shell is still read.
  const int detail = level == LogLevel::kInfo ? ANDROID_LOG_INFO : ANDROID_LOG_DEBUG;
  __android_log_write(level == LogLevel::kError ? ANDROID_LOG_ERROR : detail, "capstan", message);
#endif
  std::fprintf(stderr, "capstan: %s%s\n", level == LogLevel::kError ? "error: " : "", message);
}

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
    write_to_system(level, message);
  }
}

}  // namespace capstan
