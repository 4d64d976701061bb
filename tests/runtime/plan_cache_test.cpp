// A tape that was seen before must notice everything that changed since.
#include <capstan.h>

#include <cmath>

#include "ops/cases.h"
#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/op_case.h"

namespace capstan::test {
namespace {

// Runs the cases in turn, twice over, reloading their tensors but never freeing them.
void check_in_turn(const std::vector<OpCase>& cases) {
  Executor executor;
  for (int round = 0; round < 2; ++round) {
    for (const OpCase& op_case : cases) {
      INFO(to_text(op_case.instruction));
      executor.load(op_case.tensors);
      executor.run(encode({op_case.instruction}));
      check_result(op_case, executor);
    }
  }
}

void check_in_turn(std::initializer_list<const char*> texts) {
  std::vector<OpCase> cases;
  for (const char* text : texts) cases.push_back(parse_case(text));
  check_in_turn(cases);
}

TEST_CASE("any float operand may be patched", "[runtime]") {
  for (const std::string& text : one_case_per_opcode()) {
    std::vector<OpCase> cases{parse_case(text)};
    const std::vector<Parameter>& parameters = cases[0].instruction.opcode->parameters;
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].type != OperandType::kFloat) continue;
      for (const char* value : {"0", "0.625", "1"}) {
        // Adam's bias correction would divide by zero.
        if ((parameters[i].name == "b1" || parameters[i].name == "b2") && *value == '1') continue;
        cases.push_back(cases[0]);
        cases.back().instruction.operands[i] = value;
      }
    }
    check_in_turn(cases);
  }
}

TEST_CASE("integers and flags may be patched", "[runtime]") {
  check_in_turn({"LOAD_SAMPLE [3,5] [5] 0", "LOAD_SAMPLE [3,5] [5] 2"});
  check_in_turn({"SLICE_ROW_BACKWARD [5] [3,5] 1", "SLICE_ROW_BACKWARD [5] [3,5] 2"});
  check_in_turn({"SLICE_COLUMN [3,5] [3,2] 0 2", "SLICE_COLUMN [3,5] [3,2] 3 5"});
  check_in_turn({"PAD2D [3,3] [4,4] 1 0 1 0", "PAD2D [3,3] [4,4] 0 1 0 1"});
  check_in_turn({"AVG_POOL_2D_FORWARD [7,7] [3,3] 2 2", "AVG_POOL_2D_FORWARD [7,7] [3,3] 3 1"});
  check_in_turn({"DROPOUT_FORWARD [37] [37] [37] 0.5 1", "DROPOUT_FORWARD [37] [37] [37] 0.5 2"});
  check_in_turn({"ADAM_UPDATE [5] [5] [5] [5]~0:1 0.1 0.9 0.999 1e-8 1 0",
                 "ADAM_UPDATE [5] [5] [5] [5]~0:1 0.1 0.9 0.999 1e-8 900 0"});
  check_in_turn({"MATMUL [5,5] [5,5] [5,5] 0 0 1 1 0", "MATMUL [5,5] [5,5] [5,5]=nan 0 0 1 0 0",
                 "MATMUL [5,5] [5,5] [5,5] 1 0 1 1 0", "MATMUL [5,5] [5,5] [5,5] 0 1 1 1 0"});
  check_in_turn({"BATCH_NORM_2D_FORWARD [2,3,3] [2] [2] [2] [2]~1:2 [2,3,3] [2] [2] 0.9 0 1",
                 "BATCH_NORM_2D_FORWARD [2,3,3] [2] [2] [2] [2]~1:2 [2,3,3] [2] [2] 0.9 0 0"});
}

TEST_CASE("the same bytes run on tensors of other shapes", "[runtime]") {
  check_in_turn({"TRANSPOSE [3,4] [4,3]", "TRANSPOSE [2,6] [6,2]", "TRANSPOSE [19,5] [5,19]"});
  check_in_turn({"BROADCAST_ADD [4,4] [4] [4,4]", "BROADCAST_ADD [4,4] [4,1] [4,4]"});
}

TEST_CASE_METHOD(CapturedLog, "a patched index or step is checked on every run", "[runtime]") {
  Executor executor;
  const Tensors tensors{{"data", filled({3, 2}, 1)},
                        {"w", filled({2}, 2)},
                        {"g", filled({2}, 3)},
                        {"m", filled({2}, 4)},
                        {"v", filled({2}, 5)}};
  const auto step = [&](int index, int count) {
    executor.load(tensors);
    return executor.try_run(
        fmt::format("ZERO_GRAD m; LOAD_SAMPLE data g {}; ADAM_UPDATE w g m v 0.1 0.5 0.9 0 {} 0",
                    index, count));
  };
  for (int round = 0; round < 2; ++round) {
    CHECK(step(2, 1) == CAPSTAN_OK);
    CHECK(executor.read("m") == Values{0.5, 0.5});
    for (const int index : {3, -1}) {
      check_refused(step(index, 1), CAPSTAN_ERROR_OUT_OF_RANGE, {"instruction 1", "LOAD_SAMPLE"});
      CHECK(executor.holds(tensors));
    }
    check_refused(step(0, 0), CAPSTAN_ERROR_OUT_OF_RANGE, {"instruction 2", "ADAM_UPDATE"});
    CHECK(executor.holds(tensors));
  }
}

TEST_CASE_METHOD(CapturedLog, "a cached tape notices a freed or reshaped tensor", "[runtime]") {
  Executor executor;
  executor.load({{"x", filled({2}, 1)}, {"y", filled({2}, 0)}});
  const Bytes tape = assemble("ADD_INTO x y");
  executor.run(tape);
  executor.free("x");
  check_refused(executor.try_run(tape), CAPSTAN_ERROR_UNKNOWN_TENSOR, {"\"x\""});
  executor.load("successor", filled({2}, 100));
  check_refused(executor.try_run(tape), CAPSTAN_ERROR_UNKNOWN_TENSOR, {"\"x\""});
  executor.load("x", filled({3}, 1));
  check_refused(executor.try_run(tape), CAPSTAN_ERROR_SHAPE_MISMATCH, {"\"x\""});
  executor.load("x", filled({2}, 5));
  executor.run(tape);
  CHECK(executor.read("y") == Values{6, 6});
}

TEST_CASE_METHOD(CapturedLog, "a cached tape notices a gradient come and go", "[runtime]") {
  Executor executor;
  executor.load({{"x", filled({2}, 1)}, {"y", filled({2}, 9)}});
  const Bytes tape = assemble("ADD_INTO x x_grad; COPY x_grad y");
  executor.run(tape);
  CHECK(executor.read("y") == Values{0, 0});

  executor.load("x_grad", filled({2}, 4));
  executor.run(tape);
  CHECK(executor.read("y") == Values{5, 5});

  executor.free("x_grad");
  executor.run(tape);
  CHECK(executor.read("y") == Values{0, 0});

  // The missing gradient takes its shape, and its right to be named, from x.
  const Bytes reader = assemble("COPY x_grad y");
  executor.run(reader);
  executor.load("x", filled({3}, 1));
  check_refused(executor.try_run(reader), CAPSTAN_ERROR_SHAPE_MISMATCH);
  executor.free("x");
  check_refused(executor.try_run(reader), CAPSTAN_ERROR_UNKNOWN_TENSOR, {"x_grad"});
}

TEST_CASE_METHOD(CapturedLog, "a shared plan reports errors under the new names", "[runtime]") {
  Executor executor;
  for (const char* name : {"old", "new"}) executor.load(name, filled({3, 2}, 1));
  executor.load("y", filled({2}, 0));
  executor.run("LOAD_SAMPLE old y 1");
  check_refused(executor.try_run("LOAD_SAMPLE new y 3"), CAPSTAN_ERROR_OUT_OF_RANGE, {"\"new\""});
}

TEST_CASE("tapes that differ only in names or in aliasing are told apart", "[runtime]") {
  Executor executor;
  executor.load({{"a", filled({}, 1)}, {"b", filled({}, 10)}, {"c", filled({}, 100)}});
  executor.run("SUBTRACT b a c");
  executor.run("SUBTRACT c a b");
  executor.run("SUBTRACT a b a");
  executor.run("SUBTRACT c c c");
  CHECK(executor.holds({{"a", filled({}, -7)}, {"b", filled({}, 8)}, {"c", filled({}, 0)}}));
}

TEST_CASE("more tapes than any cache holds still run, again and again", "[runtime]") {
  constexpr int kTapes = 1500;
  Executor executor({.threads = 1});
  executor.load("total", filled({}, 0));
  for (int i = 0; i < kTapes; ++i) executor.load(fmt::format("x{}", i), filled({i + 1}, 0));
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < kTapes; ++i) {
      executor.run(fmt::format("ADD_SCALAR x{0} x{0} 1; SUM_REDUCE x{0} total", i));
      REQUIRE(executor.read("total") == Values{static_cast<float>((round + 1) * (i + 1))});
    }
  }
}

TEST_CASE("a recurrence of thousands of steps compiles and runs", "[runtime]") {
  constexpr int kSteps = 4000;
  Executor executor;
  executor.load(
      {{"swap", {{2, 2}, {0, 1, 1, 0}}}, {"sum", filled({2, 2}, 0)}, {"h0", {{2}, {1, 2}}}});
  std::string tape;
  for (int i = 0; i < kSteps; ++i) {
    executor.load(fmt::format("h{}", i + 1), filled({2}, NAN));
    tape +=
        fmt::format("MATMUL swap h{0} h{1} 0 0 1 0 0; MATMUL h{0} h{1} sum 0 1 1 1 0;", i, i + 1);
  }
  executor.run(tape);
  CHECK(executor.read("sum") == Values{2 * kSteps, 2.5 * kSteps, 2.5 * kSteps, 2 * kSteps});
}

}  // namespace
}  // namespace capstan::test
