#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "base/process.h"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace capstan {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

// Two lines, since CPUs fetch them in pairs.
constexpr size_t kApart = 128;

void relax() {
#if defined(__x86_64__) || defined(_M_X64)
  _mm_pause();
#else
  asm volatile("isb");
#endif
}

// Spins, and after a long while naps. It never yields: that would hand the core to any background
// process for a whole time slice.
class Waiter {
 public:
  void wait() {
    if (waited_ < kLongestSpin) {
      relax();
      if (++rounds_ % kRoundsPerLook != 0) return;
    } else {
      nap();
    }
    const Clock::time_point now = Clock::now();
    if (rounds_ == kRoundsPerLook) start_ = now;
    waited_ = now - start_;
  }

  // Looking at another lane's claims costs its owner a cache miss, so that is put off a little.
  bool owner_is_late() const { return rounds_ >= 32; }
  Clock::duration waited() const { return waited_; }

 private:
  static constexpr int64_t kRoundsPerLook = 256;  // at the clock
  static constexpr microseconds kLongestSpin{500};

  int64_t rounds_ = 0;
  Clock::time_point start_;
  Clock::duration waited_{};
};

struct Job {
  std::shared_ptr<const Agenda> agenda;
  ThreadPool::Task task = nullptr;
  void* context = nullptr;  // alive only while a task is unfinished
  uint64_t base = 0;        // where the lanes' counters start
  int threads = 0;
  int callers_core = -1;
};

// The counters only ever grow, so a worker that is still in an old job finds nothing to claim and
// nothing to wait for. The caller therefore never waits for a worker that holds no task.
struct Lane {
  alignas(kApart) std::atomic<uint64_t> claimed{0};
  alignas(kApart) std::atomic<uint64_t> finished{0};
};

struct Mailbox {
  // The base of `job`, to be read without the lock.
  alignas(kApart) std::atomic<uint64_t> posted{0};
  alignas(kApart) std::mutex mutex;
  Job job;
  bool closed = false;
  std::condition_variable woken;
  std::thread worker;
};

}  // namespace

class ThreadPool::Crew {
 public:
  explicit Crew(int threads) : lanes_(threads), mailboxes_(threads) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    for (int thread = 1; thread < started_; ++thread) {
      Mailbox& mailbox = mailboxes_[thread];
      {
        const std::scoped_lock lock(mailbox.mutex);
        mailbox.closed = true;
      }
      mailbox.posted = UINT64_MAX;
      mailbox.woken.notify_one();
      mailbox.worker.join();
    }
  }

  bool run(const std::shared_ptr<const Agenda>& agenda, Task task, void* context) {
    const int threads = start(agenda->lanes);
    if (threads == 1) return false;
    const Job job{agenda, task, context, next_base_, threads, current_core()};
    next_base_ += *std::ranges::max_element(agenda->task_ends.end() - agenda->lanes,
                                            agenda->task_ends.end()) +
                  1;
    for (int lane = 0; lane < agenda->lanes; ++lane) {
      lanes_[lane].claimed.store(job.base, std::memory_order_release);
      lanes_[lane].finished.store(job.base, std::memory_order_release);
    }
    for (int thread = 1; thread < threads; ++thread) post(mailboxes_[thread], job);
    work(job, 0);
    return true;
  }

 private:
  // Long enough to bridge the gap between the calls of a training loop.
  static constexpr microseconds kStayAwake{300};

  // Returns how many of the wanted threads exist, counting the caller.
  int start(int wanted) noexcept {
    try {
      for (; started_ < wanted; ++started_) {
        mailboxes_[started_].worker = start_background_thread([this, id = started_] { serve(id); });
      }
    } catch (const std::exception&) {
      return started_;
    }
    return wanted;
  }

  static void post(Mailbox& mailbox, const Job& job) {
    {
      const std::scoped_lock lock(mailbox.mutex);
      mailbox.job = job;
    }
    mailbox.posted.store(job.base, std::memory_order_release);
    mailbox.woken.notify_one();
  }

  void serve(int thread) {
    Mailbox& mailbox = mailboxes_[thread];
    Job job;
    while (true) {
      Waiter waiter;
      while (mailbox.posted.load(std::memory_order_acquire) <= job.base &&
             waiter.waited() < kStayAwake) {
        waiter.wait();
      }

      {
        std::unique_lock lock(mailbox.mutex);
        mailbox.woken.wait(lock, [&] { return mailbox.closed || mailbox.job.base != job.base; });
        if (mailbox.closed) return;
        job = std::move(mailbox.job);
      }
      // The system often wakes a thread on its waker's core, and is slow to move it.
      leave_core(job.callers_core);
      work(job, thread);
    }
  }

  // Runs the lane's next task if it has one before `end`.
  bool run_next(const Job& job, int lane, uint64_t end, int thread) {
    std::atomic<uint64_t>& claimed = lanes_[lane].claimed;
    uint64_t next = claimed.load(std::memory_order_acquire);
    do {
      if (next >= end) return false;
    } while (!claimed.compare_exchange_weak(next, next + 1, std::memory_order_acq_rel));
    job.task(job.context, lane, static_cast<uint32_t>(next - job.base), thread);
    lanes_[lane].finished.fetch_add(1, std::memory_order_release);
    return true;
  }

  void work(const Job& job, int thread) {
    const Agenda& agenda = *job.agenda;
    bool stole_last_time = false;
    for (size_t stage = 0; stage < agenda.task_ends.size(); stage += agenda.lanes) {
      const uint32_t* ends = &agenda.task_ends[stage];
      for (int lane = thread; lane < agenda.lanes; lane += job.threads) {
        while (run_next(job, lane, job.base + ends[lane], thread)) {
        }
      }
      const bool eager = std::exchange(stole_last_time, false);
      Waiter waiter;
      for (int step = 1; step <= agenda.lanes; ++step) {
        const int lane = (thread + step) % agenda.lanes;
        const uint64_t end = job.base + ends[lane];
        bool all_claimed = false;
        while (lanes_[lane].finished.load(std::memory_order_acquire) < end) {
          if (all_claimed || !(eager || stole_last_time || waiter.owner_is_late())) {
            waiter.wait();
          } else if (run_next(job, lane, end, thread)) {
            stole_last_time = true;
            waiter = {};
          } else {
            all_claimed = true;
          }
        }
      }
    }
  }

  std::vector<Lane> lanes_;
  std::vector<Mailbox> mailboxes_;  // the caller's is unused
  alignas(kApart) uint64_t next_base_ = 1;
  int started_ = 1;
};

ThreadPool::ThreadPool(int threads) : threads_(threads), fork_generation_(fork_generation()) {}

ThreadPool::~ThreadPool() { abandon_after_fork(); }

// The workers did not come along, and their locks may be held, so the crew cannot be destroyed.
void ThreadPool::abandon_after_fork() {
  if (std::exchange(fork_generation_, fork_generation()) == fork_generation()) return;
  [[maybe_unused]] const Crew* const abandoned = crew_.release();
}

bool ThreadPool::run(const std::shared_ptr<const Agenda>& agenda, Task task,
                     void* context) noexcept {
  abandon_after_fork();
  try {
    if (!crew_) crew_ = std::make_unique<Crew>(threads_);
  } catch (const std::bad_alloc&) {
    return false;
  }
  return crew_->run(agenda, task, context);
}

void ThreadPool::for_each(size_t count, const std::function<void(size_t)>& action) {
  struct Shared {
    const std::function<void(size_t)>& action;
    size_t count;
    size_t share;  // of each lane
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
  };
  const int lanes = static_cast<int>(std::clamp<size_t>(count, 1, threads_));
  Shared shared{action, count, (count + lanes - 1) / lanes};
  const Task task = [](void* context, int lane, uint32_t number, int /*thread*/) {
    Shared& all = *static_cast<Shared*>(context);
    try {
      if (const size_t n = lane * all.share + number; n < all.count && !all.failed) all.action(n);
    } catch (...) {
      if (!all.failed.exchange(true)) all.failure = std::current_exception();
    }
  };
  std::shared_ptr<const Agenda> agenda;
  try {
    if (lanes > 1)
      agenda = std::make_shared<const Agenda>(
          Agenda{lanes, std::vector(lanes, static_cast<uint32_t>(shared.share))});
  } catch (const std::bad_alloc&) {
    agenda = nullptr;  // the caller can do it all
  }
  if (!agenda || !run(agenda, task, &shared)) {
    for (size_t n = 0; n < count; ++n) action(n);
  }
  if (shared.failure) std::rethrow_exception(shared.failure);
}

}  // namespace capstan
