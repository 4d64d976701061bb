#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace capstan {

// Decides how many threads are worth using. When other work takes a thread's core in mid-task,
// every thread waits for it, and fewer threads are faster. So after a spell of such waits this
// halves the number, and tries them all again later, less and less often.
class ContentionGovernor {
 public:
  using Clock = std::chrono::steady_clock;

  explicit ContentionGovernor(int threads) : most_(threads), allowed_(threads) {}

  // From any thread.
  void report_lost(Clock::duration time) {
    lost_.fetch_add(time.count(), std::memory_order_relaxed);
  }

  // From the thread that starts the runs.
  int allowed_threads(Clock::time_point now) {
    const Clock::duration spell = now - spell_start_;
    if (spell < kSpell) return allowed_;
    spell_start_ = now;
    const Clock::duration lost(lost_.exchange(0, std::memory_order_relaxed));
    if (allowed_ > 1 && lost > spell / 4) {
      allowed_ /= 2;
      retry_ = now + pause_;
      pause_ = std::min(4 * pause_, kLongestPause);
    } else if (allowed_ == most_) {
      pause_ = std::max(pause_ * 3 / 4, kSpell);
    } else if (now >= retry_) {
      allowed_ = most_;
    }
    return allowed_;
  }

 private:
  // A few of the system scheduler's time slices.
  static constexpr Clock::duration kSpell = std::chrono::milliseconds(10);
  static constexpr Clock::duration kLongestPause = std::chrono::milliseconds(500);

  int most_;
  int allowed_;
  std::atomic<Clock::rep> lost_{0};
  Clock::time_point spell_start_;
  Clock::time_point retry_;
  Clock::duration pause_ = kSpell;
};

}  // namespace capstan
