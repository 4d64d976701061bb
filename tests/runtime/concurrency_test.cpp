// Calls from several threads, and from a forked child.
#include <capstan.h>
#include <capstan_device.h>
#include <capstan_ops.h>
#include <capstan_tensor.h>

#include <array>
#include <atomic>
#include <bit>
#include <future>
#include <thread>

#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/executor.h"
#include "support/process.h"
#include "support/random.h"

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

// Any other thread may free the executor meanwhile.
bool is_alive(int32_t status) {
  if (status != CAPSTAN_ERROR_INVALID_HANDLE) require_ok(status);
  return status == CAPSTAN_OK;
}

// Each of these returns whether it got to its end.
bool use_named_tensors(int64_t e, const std::string& name) {
  Tensor tensor = filled({70001}, 1);
  const Bytes tape = assemble(fmt::format("TANH {0} {0}; FILL {0} 2; ADD {0} {0} {0}", name));
  float* const data = tensor.values.data();
  if (!is_alive(load_tensor_h2d(e, name.c_str(), data, 1, tensor.shape.data())) ||
      !is_alive(run_tape(e, tape.data(), length_of(tape))) ||
      !is_alive(retrieve_tensor_d2h_into(e, name.c_str(), data))) {
    return false;
  }
  ensure(tensor.values == Values(70001, 4), "the tape's result is right");
  return true;
}

bool use_handles(int64_t e) {
  const float three = 3;
  int64_t x = 0;
  int64_t y = 0;
  void* memory = nullptr;
  int64_t bytes = 0;
  int64_t hold = 0;
  if (!is_alive(capstan_tensor_create(e, CAPSTAN_FLOAT32, nullptr, 0, &three, sizeof three, &x)) ||
      !is_alive(
          capstan_apply(e, CAPSTAN_NOW, CAPSTAN_OP_SQUARE, &x, 1, nullptr, 0, nullptr, 0, &y, 1)) ||
      !is_alive(capstan_tensor_hold_memory(e, y, &memory, &bytes, &hold))) {
    return false;
  }
  for (const int64_t handle : {x, y}) capstan_finalize(std::bit_cast<void*>(handle));
  ensure(*static_cast<const float*>(memory) == 9, "held memory outlives everything else");
  require_ok(capstan_release_memory(hold));
  return true;
}

TEST_CASE_METHOD(CapturedLog, "eight threads create, share, free and shut down executors",
                 "[runtime][threads]") {
  std::array<std::atomic<int64_t>, 3> shared{};
  std::atomic<int> finished = 0;
  in_parallel(8, [&](size_t thread) {
    Random random(thread);
    for (int i = 0; i < 150; ++i) {
      std::atomic<int64_t>& slot = shared[random.index(shared.size())];
      const int choice = random.between(0, 99);
      if (choice < 2) {
        require_ok(capstan_shut_down());
      } else if (choice < 6) {
        is_alive(free_executor(slot));
      } else if (choice < 25) {
        const capstan_executor_options options{
            .size = sizeof options, .threads = 2, .backend = "cpu"};
        int64_t fresh = 0;
        require_ok(capstan_executor_create(&options, &fresh));
        capstan_finalize(std::bit_cast<void*>(slot.exchange(fresh)));
      } else if (choice < 60 ? use_named_tensors(slot, std::to_string(thread))
                             : use_handles(slot)) {
        ++finished;
      }
    }
  });
  CHECK(finished > 0);
  require_ok(capstan_shut_down());
  for (const int64_t handle : shared)
    CHECK(capstan_synchronize(handle) == CAPSTAN_ERROR_INVALID_HANDLE);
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
