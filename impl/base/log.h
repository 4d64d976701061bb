#pragma once

#include <cstdint>
#include <mutex>

namespace capstan {

// The numbers are part of the ABI: see CAPSTAN_LOG_* in capstan.h.
enum class LogLevel : int32_t { kOff = 0, kError = 1, kInfo = 2, kDebug = 3 };

using LogSink = void (*)(int32_t level, const char* message, void* user_data);

void set_log_level(LogLevel level);
void set_log_sink(LogSink sink, void* user_data);

// Whether `level` is wanted. An executor in debug mode wants every level, unless the log is off.
bool log_wants(LogLevel level, bool debug_mode = false);

// Writes one line whatever the level is set to: ask log_wants() first.
void log_line(LogLevel level, const char* message) noexcept;

// Held while a line is written. Fork handlers take it so that a child never inherits it locked.
std::mutex& log_mutex();

}  // namespace capstan
