// How much memory the library holds, and what it does when there is none.
#include <capstan.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_tensor.h>

#include <array>
#include <cmath>

#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/executor.h"
#include "support/process.h"
#include "support/typed.h"

// Sanitizers hold freed memory back, and cannot live under a limit on the address space.
#if !defined(CAPSTAN_UNDER_ASAN) && !defined(CAPSTAN_UNDER_TSAN)

namespace capstan::test {
namespace {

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

// Returns how much the process grows after the first steps.
template <class Step>
int64_t growth_over_a_million(Step step) {
  constexpr int kFirstSteps = 1000;
  for (int i = 1; i <= kFirstSteps; ++i) step(i);
  const auto before = static_cast<int64_t>(resident_bytes());
  for (int i = 1; i <= 1'000'000; ++i) step(kFirstSteps + i);
  return static_cast<int64_t>(resident_bytes()) - before;
}

constexpr int64_t kQuarterByteAStep = 250'000;

TEST_CASE("memory stays flat over a million steps of a patched tape", "[runtime]") {
  Executor executor({.poison = false});
  for (const char* name : {"w", "w_grad", "m", "v"}) executor.load(name, filled({4, 1}, 0));
  for (const char* name : {"y", "y_grad"}) executor.load(name, filled({2, 1}, 0));
  executor.load({{"t", filled({2, 1}, 3)}, {"one", filled({}, 1)}, {"loss", filled({}, 0)}});
  const Tensor x = filled({2, 4}, 1);
  Bytes tape = assemble(
      "ZERO_GRAD w_grad; ZERO_GRAD y_grad; MATMUL x w y 0 0 1 0 0; MSE_LOSS_FORWARD y t loss;"
      "MSE_LOSS_BACKWARD one y t y_grad; MATMUL x y_grad w_grad 1 0 1 1 0;"
      "ADAM_UPDATE w w_grad m v 0.001 0.9 0.999 1e-8 1 0");
  float loss = NAN;
  CHECK(growth_over_a_million([&](int step) {
          tape.resize(tape.size() - 8);
          append_integer(tape, step);
          append_integer(tape, 0);
          executor.load("x", x);
          executor.run(tape);
          loss = executor.read("loss")[0];
        }) < kQuarterByteAStep);
  CHECK(loss < 1e-3F);
}

TEST_CASE("memory stays flat over a million recorded steps and eager ops", "[runtime]") {
  Executor executor({.poison = false});
  executor.load({{"x", filled({2, 4}, 1)}, {"t", filled({2, 1}, 3)}});
  const int64_t e = executor.handle();
  const int64_t x = made(capstan_tensor_named, e, "x");
  const int64_t layer = made(capstan_layer_linear, e, 4, 1, true);
  const int64_t adam = made(capstan_optimizer_adam, e, layer, 0.001, 0.9, 0.999, 1e-8, 0, false);
  const int64_t tape = made(capstan_tape_create, e);
  std::array<int64_t, 2> pair{0, made(capstan_tensor_named, e, "t")};
  require_ok(capstan_layer_forward(e, tape, layer, &x, 1, pair.data(), 1));
  const int64_t error = applied(e, tape, CAPSTAN_OP_MSE_LOSS, pair);
  require_ok(capstan_optimizer_minimize(e, tape, adam, error));
  const std::array kept{made(capstan_tape_keep, e, tape, error)};
  float root = NAN;
  CHECK(growth_over_a_million([&](int /*step*/) {
          require_ok(capstan_tape_run(e, tape));
          const int64_t result = applied(e, CAPSTAN_NOW, CAPSTAN_OP_SQRT, kept);
          require_ok(capstan_tensor_read(e, result, &root, sizeof root));
          require_ok(capstan_free(e, result));
        }) < kQuarterByteAStep);
  CHECK(root < 0.05F);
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
