// Calls from several threads, and from a forked child.
#include <capstan.h>

#include <atomic>
#include <future>
#include <thread>

#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/executor.h"
#include "support/process.h"

namespace capstan::test {
namespace {

constexpr int kSize = 192;

void load_product(Executor& executor) {
  executor.load({{"a", filled({kSize, kSize}, 1)}, {"c", filled({kSize, kSize}, 0)}});
}

void multiply(const Executor& executor) {
  executor.run("ZERO_GRAD c; MATMUL a a c 0 0 1 1 0");
  ensure(executor.holds({{"c", filled({kSize, kSize}, kSize)}}), "the product is right");
}

// Runs body(0) to body(count - 1) side by side, and passes on what they throw.
void in_parallel(size_t count, const std::function<void(size_t)>& body) {
  std::vector<std::future<void>> results(count);
  for (size_t i = 0; i < count; ++i) results[i] = std::async(std::launch::async, body, i);
  for (std::future<void>& result : results) CHECK_NOTHROW(result.get());
}

TEST_CASE("calls on one executor take turns", "[runtime][threads]") {
  Executor executor;
  executor.load("x", filled({70001}, 0));
  const Bytes tape = assemble("ADD_SCALAR x x 1; ADD_SCALAR x x 1");
  in_parallel(4, [&](size_t thread) {
    const std::string own = std::to_string(thread);
    const float value = 1;
    for (int i = 0; i < 25; ++i) {
      executor.run(tape);
      require_ok(load_tensor_h2d(executor.handle(), own.c_str(), &value, 0, nullptr));
      const Values x = executor.read("x");
      ensure(x == Values(x.size(), x[0]) && static_cast<int>(x[0]) % 2 == 0,
             "a read sees whole tapes only");
      require_ok(free_tensor(executor.handle(), own.c_str()));
    }
  });
  CHECK(executor.read("x")[0] == 200);
}

TEST_CASE("executors run side by side", "[runtime][threads]") {
  std::vector<Executor> executors(3);
  in_parallel(executors.size(), [&](size_t i) {
    load_product(executors[i]);
    for (int run = 0; run < 10; ++run) multiply(executors[i]);
  });
}

TEST_CASE("executors are created and freed side by side", "[runtime][threads]") {
  in_parallel(4, [](size_t /*thread*/) {
    for (int i = 0; i < 50; ++i) {
      const int64_t handle = create_executor(false);
      ensure(take_string(get_tensor_names(handle)).empty(), "a new executor is empty");
      require_ok(free_executor(handle));
    }
  });
}

TEST_CASE_METHOD(CapturedLog, "freeing an executor waits for a run under way",
                 "[runtime][threads]") {
  Executor executor =
      std::async(std::launch::async, [] { return Executor({.debug = true}); }).get();
  load_product(executor);
  const Bytes tape = encode(Tape(20, parse_instruction("MATMUL a a c 0 0 1 1 0")));
  const int64_t handle = executor.release();

  // The debug log's first instruction shows that the run has begun.
  std::atomic<bool> running = false;
  const auto watch = [](int32_t /*level*/, const char* message, void* flag) {
    if (contains(message, "MATMUL")) *static_cast<std::atomic<bool>*>(flag) = true;
  };
  capstan_set_log_sink(watch, &running);
  in_parallel(2, [&](size_t thread) {
    if (thread == 0) {
      const int32_t status = run_tape(handle, tape.data(), length_of(tape));
      running = true;
      require_ok(status);
    } else {
      while (!running) std::this_thread::yield();
      require_ok(free_executor(handle));
    }
  });
  check_refused(run_tape(handle, tape.data(), length_of(tape)), CAPSTAN_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(CapturedLog, "each thread has its own last error", "[runtime][threads]") {
  const Executor executor;
  CHECK(executor.try_run("ZERO_GRAD mine") == CAPSTAN_ERROR_UNKNOWN_TENSOR);
  in_parallel(4, [&](size_t thread) {
    ensure(std::string(capstan_last_error()).empty(), "a new thread has no error");
    const std::string name = fmt::format("theirs{}", thread);
    for (int i = 0; i < 50; ++i) {
      ensure(executor.try_run("ZERO_GRAD " + name) != CAPSTAN_OK, "the tape is refused");
      ensure(contains(capstan_last_error(), name), "the error is this thread's");
    }
  });
  check_mentions(capstan_last_error(), {"mine"});
  CHECK(split(take_log(), "\n").size() == 201);
}

TEST_CASE("an executor uses no more threads than it is allowed", "[runtime][threads]") {
  std::thread([] {}).join();  // A sanitizer starts a thread of its own along with the first.
  for (const int threads : {1, 3}) {
    const size_t before = thread_count();
    Executor executor({.threads = threads});
    load_product(executor);
    multiply(executor);
    CHECK(thread_count() < before + static_cast<size_t>(threads));
  }
}

#ifndef CAPSTAN_UNDER_TSAN  // It does not support starting threads after a fork.
TEST_CASE("a forked child can go on computing", "[runtime]") {
  Executor executor;
  load_product(executor);
  multiply(executor);
  check_no_problem(run_in_child([&] {
    multiply(executor);
    Executor fresh;
    load_product(fresh);
    multiply(fresh);
    require_ok(free_executor(executor.release()));
  }));
  check_no_problem(run_in_child([&] { require_ok(free_executor(executor.release())); }));
  CHECK_NOTHROW(multiply(executor));
}
#endif

}  // namespace
}  // namespace capstan::test
