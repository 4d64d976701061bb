// How much memory the library holds, and what it does when there is none.
#include <capstan.h>
#include <sys/resource.h>

#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/executor.h"
#include "support/process.h"

// Sanitizers hold freed memory back, and cannot live under a limit on the address space.
#if !defined(CAPSTAN_UNDER_ASAN) && !defined(CAPSTAN_UNDER_TSAN)

namespace capstan::test {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20U;

void allow_only(size_t more_bytes) {
  const rlimit limit{mapped_bytes() + more_bytes, RLIM_INFINITY};
  ensure(setrlimit(RLIMIT_AS, &limit) == 0, "the address space can be limited");
}

void lift_limit() {
  const rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ensure(setrlimit(RLIMIT_AS, &limit) == 0, "the limit can be lifted");
}

void step_under_new_names(Executor& executor, int step) {
  const std::string x = fmt::format("x{}", step);
  const std::string y = fmt::format("y{}", step);
  const int batch = 1 + (step % 7);
  executor.load({{x, filled({batch, 64}, 1)}, {y, filled({batch, 64}, 0)}});
  executor.run(
      fmt::format("ZERO_GRAD w_grad; MATMUL {0} w {1} 0 0 1 0 0; MATMUL {0} {1} w_grad 1 0 1 1 0;"
                  "MATMUL {1} w {0}_grad 0 1 1 1 0; SGD_UPDATE w w_grad 1e-6",
                  x, y));
  executor.free(x);
  executor.free(y);
}

TEST_CASE("memory stays flat over steps that use new names", "[runtime]") {
  constexpr int kStepsToFillCaches = 2000;
  Executor executor;
  executor.load({{"w", filled({64, 64}, 0.01F)}, {"w_grad", filled({64, 64}, 0)}});
  int step = 0;
  while (step < kStepsToFillCaches) step_under_new_names(executor, step++);
  const size_t before = resident_bytes();
  while (step < kStepsToFillCaches + 10000) step_under_new_names(executor, step++);
  CHECK(resident_bytes() < before + kMegabyte);
}

TEST_CASE("an executor holds little beyond its tensors, and gives them back", "[runtime]") {
  const Tensor matrix = filled({3000, 3000}, 0.001F);
  const Tensor batch = filled({64, 3000}, 1);
  const size_t tensor_bytes = 2 * sizeof(float) * (matrix.values.size() + batch.values.size());
  const size_t before = resident_bytes();
  Executor executor({.poison = false});
  for (const char* name : {"w", "w_grad"}) executor.load(name, matrix);
  for (const char* name : {"x", "y"}) executor.load(name, batch);
  executor.run(
      "ZERO_GRAD w_grad; MATMUL x w y 0 0 1 0 0; MATMUL x y w_grad 1 0 1 1 0;"
      "MATMUL y w x_grad 0 1 1 1 0; SGD_UPDATE w w_grad 0.1");
  CHECK(resident_bytes() < before + tensor_bytes + (tensor_bytes / 10) + (32 * kMegabyte));
  executor.free_all();
  CHECK(resident_bytes() < before + (32 * kMegabyte));
}

TEST_CASE("freed tensors are given back though a later one stays", "[runtime]") {
  const Tensor block = filled({25'000}, 1);
  Executor executor;
  const size_t before = resident_bytes();
  constexpr int kCount = 2000;
  for (int i = 0; i <= kCount; ++i) executor.load(std::to_string(i), block);
  for (int i = 0; i < kCount; ++i) executor.free(std::to_string(i));
  CHECK(resident_bytes() < before + (32 * kMegabyte));
}

TEST_CASE_METHOD(CapturedLog, "a load without memory fails and keeps the old tensor", "[runtime]") {
  check_no_problem(run_in_child([] {
    Executor executor;
    executor.load("x", filled({3}, 1));
    const Tensor huge = filled({40'000'000}, 2);
    allow_only(8 * kMegabyte);
    for (const char* name : {"x", "fresh"}) {
      ensure(load_tensor_h2d(executor.handle(), name, huge.values.data(), 1, huge.shape.data()) ==
                 CAPSTAN_ERROR_OUT_OF_MEMORY,
             "the load runs out of memory");
      ensure(contains(capstan_last_error(), fmt::format("\"{}\"", name)), "the error names it");
    }
    ensure(executor.names() == "x", "no tensor was added");
    executor.run("ADD x x x");
    ensure(executor.read("x") == Values{2, 2, 2}, "the old tensor is intact");
  }));
}

TEST_CASE_METHOD(CapturedLog, "a tape without memory fails before any of it runs", "[runtime]") {
  check_no_problem(run_in_child([] {
    Executor executor({.threads = 1});
    executor.load("witness", filled({}, 0));
    // In place, this needs a copy of x.
    const Bytes tape = assemble("ADD_SCALAR witness witness 1; TRANSPOSE x x");
    executor.load("x", filled({5657, 5657}, 1));
    allow_only(8 * kMegabyte);
    ensure(executor.try_run(tape) == CAPSTAN_ERROR_OUT_OF_MEMORY, "the tape runs out of memory");
    ensure(executor.read("witness") == Values{0}, "nothing ran");
    lift_limit();
    executor.run(tape);
    ensure(executor.read("witness") == Values{1}, "the tape runs once there is memory");
  }));
}

TEST_CASE("a long tape's small temporaries share memory", "[runtime]") {
  for (const int threads : {1, 2}) {
    for (const char* instruction : {"TRANSPOSE x x", "ADD_INTO x_grad x"}) {
      CAPTURE(threads, instruction);
      check_no_problem(run_in_child([&] {
        Executor executor({.threads = threads});
        executor.load("x", filled({200, 200}, 1));
        const Bytes tape = encode(Tape(2000, parse_instruction(instruction)));
        allow_only(32 * kMegabyte);
        executor.run(tape);
        ensure(executor.holds({{"x", filled({200, 200}, 1)}}), "the result is right");
      }));
    }
  }
}

TEST_CASE_METHOD(CapturedLog, "no room for threads is survived", "[runtime]") {
  check_no_problem(run_in_child([] {
    Executor executor({.threads = 64});
    executor.load("x", filled({1'000'000}, 1));
    const Bytes tape = assemble("TANH x x; FILL x 3; ADD x x x");
    allow_only(kMegabyte);
    const int32_t status = executor.try_run(tape);
    lift_limit();
    ensure(status == CAPSTAN_OK || status == CAPSTAN_ERROR_OUT_OF_MEMORY,
           "it runs or says why not");
    ensure(executor.holds({{"x", filled({1'000'000}, status == CAPSTAN_OK ? 6 : 1)}}),
           "all of the tape ran, or none of it");
  }));
}

}  // namespace
}  // namespace capstan::test

#endif
