#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace capstan {

// Numbered tasks in lanes and stages. A stage's tasks are independent, and start once the stage
// before has ended. Each thread has a lane of its own, so the same data stays in the same cache
// from run to run, and takes from the others only when it would otherwise wait.
struct Agenda {
  int lanes = 1;
  // For each stage and then lane: how many of the lane's tasks lie in stages up to this one.
  std::vector<uint32_t> task_ends;
};

// Workers that are started when first needed, woken once an agenda, and asleep when idle.
// One thread at a time may use a pool. In the child of a fork it starts new workers.
class ThreadPool {
 public:
  // Must not throw. `thread` is below the agenda's lane count, and 0 is the caller.
  using Task = void (*)(void* context, int lane, uint32_t task, int thread);

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Runs every task, the caller taking part. Returns false, having run none, if no worker can be
  // started.
  bool run(const std::shared_ptr<const Agenda>& agenda, Task task, void* context) noexcept;

  // Calls action(n) for each n below `count`, on any of the threads. Afterwards it throws what one
  // of the calls did, if any.
  void for_each(size_t count, const std::function<void(size_t)>& action);

 private:
  class Crew;

  void abandon_after_fork();

  int threads_;
  uint32_t fork_generation_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace capstan
