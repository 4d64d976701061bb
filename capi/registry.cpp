#include "registry.h"

// IWYU pragma: no_include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <deque>
#include <new>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "array/array_op.h"
#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "device/plugin.h"
#include "ops/op.h"

namespace capstan {
namespace {

constexpr int kIndexBits = 32;

// A handle is a seat's index, with its generation in the upper half. Seats are never destroyed,
// so a thread can wait at one whose executor is being freed.
struct Seat {
  std::mutex turn;
  std::unique_ptr<Client> client;  // guarded by `turn`, like the generation
  int64_t generation = 0;
  std::atomic<int> waiting{0};
  std::vector<int64_t> finalized;  // while it was taken; guarded by Loose::mutex
  std::atomic<bool> has_finalized{false};

  bool holds(int64_t executor) const { return client && generation == executor >> kIndexBits; }
};

// Its mutex is never taken by a thread that holds a seat's.
struct Seats {
  std::mutex mutex;
  std::deque<Seat> all;
  std::vector<size_t> vacant;
};

struct Loose {
  std::mutex mutex;
  std::unordered_map<const char*, std::unique_ptr<std::string>> strings;
  std::unordered_map<int64_t, std::shared_ptr<void>> holds;
  std::unordered_map<int64_t, Monitor> monitors;
};

struct Registry {
  Seats seats;
  Loose loose;
};

Registry& registry();

// A fork waits for the calls under way, so the child inherits whole executors and no held lock.
void lock_everything() {
  registry().seats.mutex.lock();
  for (Seat& seat : registry().seats.all) seat.turn.lock();
  registry().loose.mutex.lock();
  device::plugin_mutex().lock();
  log_mutex().lock();
}

void unlock_everything() {
  log_mutex().unlock();
  device::plugin_mutex().unlock();
  registry().loose.mutex.unlock();
  for (Seat& seat : registry().seats.all) seat.turn.unlock();
  registry().seats.mutex.unlock();
}

// Never destroyed: the host may exit while other threads are still in the library.
Registry& registry() {
  static Registry* const instance = [] {
    auto made = std::make_unique<Registry>();
    around_fork(lock_everything, unlock_everything);
    return made.release();
  }();
  return *instance;
}

// Not left to the first call: a child forked while another thread was making one of these would
// wait for it for ever.
bool make_statics() noexcept {
  try {
    device::plugin_mutex();
    registry();
    fork_generation();
    all_ops();
    all_array_ops();
  } catch (const std::bad_alloc&) {
    return false;  // the first call tries again, and can report it
  }
  return true;
}

[[maybe_unused]] const bool kMadeAtLoad = make_statics();

size_t index_of(int64_t handle) { return static_cast<uint32_t>(handle); }

[[noreturn]] void refuse(int64_t handle) {
  fail(Status::kInvalidHandle, "invalid handle {}: no such executor, or it has been freed", handle);
}

Seat* seat_of(int64_t handle) {
  Seats& seats = registry().seats;
  const std::scoped_lock seats_lock(seats.mutex);
  if (index_of(handle) >= seats.all.size()) refuse(handle);
  return &seats.all[index_of(handle)];
}

std::unique_lock<std::mutex> wait_for_turn(Seat& seat) {
  std::unique_lock lock(seat.turn, std::try_to_lock);
  if (!lock) {
    ++seat.waiting;
    lock.lock();
    --seat.waiting;
  }
  return lock;
}

void free_finalized(Seat& seat) {
  std::vector<int64_t> handles;
  {
    const std::scoped_lock lock(registry().loose.mutex);
    handles.swap(seat.finalized);
    seat.has_finalized = false;
  }
  for (const int64_t handle : handles) seat.client->free(handle);
}

// Locks the seat of a live executor.
Seat& take_seat(int64_t handle, std::unique_lock<std::mutex>& lock) {
  Seat* const seat = seat_of(handle);
  lock = wait_for_turn(*seat);
  if (!seat->holds(handle)) refuse(handle);
  if (seat->has_finalized.load(std::memory_order_relaxed)) free_finalized(*seat);
  return *seat;
}

size_t seat_count() {
  Seats& seats = registry().seats;
  const std::scoped_lock seats_lock(seats.mutex);
  return seats.all.size();
}

void vacate(Seat& seat, size_t index, std::unique_lock<std::mutex>& lock) {
  seat.client.reset();
  lock.unlock();
  Seats& seats = registry().seats;
  const std::scoped_lock seats_lock(seats.mutex);
  seats.vacant.push_back(index);
}

}  // namespace

int64_t register_executor(std::unique_ptr<Client> client) {
  Seats& seats = registry().seats;
  const std::scoped_lock seats_lock(seats.mutex);
  if (seats.vacant.empty()) {
    if (seats.all.size() == kNoSeat)
      fail(Status::kLimitExceeded, "{} executors exist already, which is the limit", kNoSeat);
    seats.vacant.reserve(std::bit_ceil(seats.all.size() + 1));  // so that freeing never allocates
    seats.all.emplace_back();
    seats.vacant.push_back(seats.all.size() - 1);
  }
  const size_t index = seats.vacant.back();
  seats.vacant.pop_back();
  Seat& seat = seats.all[index];
  const std::scoped_lock lock(seat.turn);
  seat.client = std::move(client);
  seat.client->seat = index;
  seat.generation = seat.generation % ((kObjectBit >> kIndexBits) - 1) + 1;
  return seat.generation << kIndexBits | static_cast<int64_t>(index);
}

void destroy_executor(int64_t handle) {
  std::unique_lock<std::mutex> lock;
  vacate(take_seat(handle, lock), index_of(handle), lock);
}

void finalize(int64_t handle) {
  const bool is_object = (handle & kObjectBit) != 0;
  const size_t index = is_object ? handle & kNoSeat : index_of(handle);
  Loose& loose = registry().loose;
  if (is_object && index == kNoSeat) {
    const std::scoped_lock lock(loose.mutex);
    loose.holds.erase(handle);
    loose.monitors.erase(handle);
    return;
  }
  if (index >= seat_count()) return;
  Seat& seat = *seat_of(static_cast<int64_t>(index));
  if (!is_object) {
    std::unique_lock lock = wait_for_turn(seat);
    if (seat.holds(handle)) vacate(seat, index, lock);
  } else if (const std::unique_lock turn(seat.turn, std::try_to_lock); turn) {
    if (seat.client) seat.client->free(handle);
  } else {
    const std::scoped_lock lock(loose.mutex);
    seat.finalized.push_back(handle);
    seat.has_finalized = true;
  }
}

void destroy_all_executors() {
  for (size_t index = seat_count(); index-- > 0;) {
    Seat& seat = *seat_of(static_cast<int64_t>(index));
    std::unique_lock lock = wait_for_turn(seat);
    if (seat.client) vacate(seat, index, lock);
  }
}

ExecutorTurn::ExecutorTurn(int64_t handle) : client_(take_seat(handle, lock_).client.get()) {}

void give_way(int64_t handle) {
  // Bounded, since a fork leaves the count of threads that it did not bring along.
  constexpr int kMostYields = 1000;
  const Seat* const seat = seat_of(handle);
  for (int i = 0; i < kMostYields && seat->waiting > 0; ++i) std::this_thread::yield();
}

int64_t register_hold(std::shared_ptr<void> memory) {
  Loose& loose = registry().loose;
  const std::scoped_lock lock(loose.mutex);
  return loose.holds.emplace(new_handle(kNoSeat), std::move(memory)).first->first;
}

void release_hold(int64_t handle) {
  Loose& loose = registry().loose;
  const std::scoped_lock lock(loose.mutex);
  if (loose.holds.erase(handle) == 0) refuse_handle(handle, "a hold");
}

int64_t register_monitor() {
  Loose& loose = registry().loose;
  const std::scoped_lock lock(loose.mutex);
  return loose.monitors.try_emplace(new_handle(kNoSeat)).first->first;
}

void release_monitor(int64_t handle) {
  Loose& loose = registry().loose;
  const std::scoped_lock lock(loose.mutex);
  if (loose.monitors.erase(handle) == 0) refuse_handle(handle, "a monitor");
}

bool visit_monitor(int64_t handle, const std::function<void(Monitor&)>& use) {
  Loose& loose = registry().loose;
  const std::scoped_lock lock(loose.mutex);
  const auto found = loose.monitors.find(handle);
  if (found != loose.monitors.end()) use(found->second);
  return found != loose.monitors.end();
}

char* export_string(std::string_view text) {
  auto copy = std::make_unique<std::string>(text);
  char* const data = copy->data();
  Loose& loose = registry().loose;
  const std::scoped_lock lock(loose.mutex);
  loose.strings.emplace(data, std::move(copy));
  return data;
}

void release_string(char* text) {
  Loose& loose = registry().loose;
  const std::scoped_lock lock(loose.mutex);
  if (loose.strings.erase(text) == 0) {
    fail(Status::kInvalidArgument, "the string is not one of Capstan's, or has been freed");
  }
}

}  // namespace capstan
