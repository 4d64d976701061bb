// Versions, the log, printed plans and profiles.
#include <capstan.h>

#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/executor.h"
#include "support/process.h"

namespace capstan::test {
namespace {

constexpr const char* kLayer = "MATMUL x w y 0 0 1 0 0; TANH y y; SOFTMAX_FORWARD y x";

Tensors layer_tensors() {
  return {{"x", filled({4, 4}, 1)}, {"w", filled({4, 4}, 2)}, {"y", filled({4, 4}, 3)}};
}

void run_layer(const Settings& settings = {}) {
  Executor executor(settings);
  executor.load(layer_tensors());
  executor.run(kLayer);
}

void fail_once() { ensure(Executor().try_run("ZERO_GRAD ghost") != CAPSTAN_OK, "the tape fails"); }

std::string profile_of(const Executor& executor) {
  char* text = nullptr;
  require_ok(capstan_describe_profile(executor.handle(), &text));
  return take_string(text);
}

TEST_CASE("the library's versions are the header's", "[abi]") {
  CHECK(capstan_version() == fmt::format("{}.{}.{}", CAPSTAN_VERSION_MAJOR, CAPSTAN_VERSION_MINOR,
                                         CAPSTAN_VERSION_PATCH));
  CHECK(capstan_abi_version() == CAPSTAN_ABI_VERSION);
}

TEST_CASE_METHOD(CapturedLog, "by default only failures are logged", "[abi]") {
  run_layer();
  CHECK(take_log().empty());
  fail_once();
  const std::string log = take_log();
  CHECK(split(log, "\n").size() == 1);
  CHECK(log.starts_with(fmt::format("{}: ", CAPSTAN_LOG_ERROR)));
  check_mentions(log, {capstan_last_error()});
}

TEST_CASE_METHOD(CapturedLog, "each log level adds to the one below", "[abi]") {
  require_ok(capstan_set_log_level(CAPSTAN_LOG_OFF));
  fail_once();
  run_layer({.debug = true});
  CHECK(take_log().empty());
  check_mentions(capstan_last_error(), {"ghost"});

  require_ok(capstan_set_log_level(CAPSTAN_LOG_INFO));
  run_layer();
  const std::vector<std::string> lines = split(take_log(), "\n");
  CHECK(lines.size() >= 2);  // The executor and its plan.
  for (const std::string& line : lines) CHECK(line.starts_with(std::to_string(CAPSTAN_LOG_INFO)));

  require_ok(capstan_set_log_level(CAPSTAN_LOG_DEBUG));
  run_layer();
  check_mentions(take_log(), {"run_tape", "MATMUL", "TANH", "SOFTMAX_FORWARD"});
}

TEST_CASE_METHOD(CapturedLog, "an unknown log level is refused", "[abi]") {
  for (const int32_t level : {-1, CAPSTAN_LOG_DEBUG + 1}) {
    check_refused(capstan_set_log_level(level), CAPSTAN_ERROR_INVALID_ARGUMENT);
  }
  CHECK(split(take_log(), "\n").size() == 2);
}

TEST_CASE_METHOD(CapturedLog, "a debug executor logs every call and instruction", "[abi]") {
  {
    Executor executor({.debug = true});
    executor.load(layer_tensors());
    CHECK(executor.holds(layer_tensors()));
    CHECK(executor.names() == "w,x,y");
    require_ok(init_random_uniform(executor.handle(), "w", 1, 1));
    check_mentions(take_log(), {"load_tensor_h2d", "retrieve_tensor_d2h_into", "get_tensor_names",
                                "init_random_uniform"});
    for (int run = 0; run < 2; ++run) {
      executor.run(kLayer);
      check_mentions(take_log(), {"run_tape", "MATMUL", "TANH", "SOFTMAX_FORWARD"});
    }
    run_layer();
    CHECK(take_log().empty());  // Other executors stay quiet.
    executor.free("x");
  }
  check_mentions(take_log(), {"free_tensor", "free_executor"});
}

TEST_CASE_METHOD(CapturedLog, "a name is neither a format nor a new line of the log", "[abi]") {
  const std::string log = run_in_child([] {
    capstan_set_log_sink(nullptr, nullptr);
    const std::string name = "%n%s{0}{\r\nforged\x1b[2J";
    Executor executor({.debug = true});
    executor.load(name, filled({2}, 1));
    executor.run(encode({{&opcode_named("FILL"), {name, "7"}}}));
    executor.free(name);
    ensure(executor.try_run(encode({{&opcode_named("ZERO_GRAD"), {name}}})) != CAPSTAN_OK,
           "it is refused");
  });
  int mentions = 0;
  for (const std::string& line : split(log, "\r\n\x1b")) {
    CHECK(line.starts_with("capstan: "));
    mentions += contains(line, R"("%n%s{0}{\r\nforged\x1b[2J")") ? 1 : 0;
  }
  CHECK(mentions == 5);
}

TEST_CASE_METHOD(CapturedLog, "errors go to stderr unless there is a sink", "[abi]") {
  const auto fail_without_threads = [] { free_executor(-1); };
  check_no_problem(run_in_child(fail_without_threads));
  fail_without_threads();
  const std::string message = capstan_last_error();
  check_mentions(run_in_child([&] {
                   require_ok(capstan_set_log_sink(nullptr, nullptr));
                   fail_without_threads();
                 }),
                 {message});
}

TEST_CASE_METHOD(CapturedLog, "a printed plan names its instructions and runs nothing", "[abi]") {
  Executor executor;
  executor.load(layer_tensors());
  const Bytes tape = assemble(kLayer);
  char* text = nullptr;
  require_ok(capstan_describe_plan(executor.handle(), tape.data(), length_of(tape), &text));
  check_mentions(take_string(text), {"MATMUL", "TANH", "SOFTMAX_FORWARD"});
  CHECK(executor.holds(layer_tensors()));

  executor.free("w");
  check_refused(capstan_describe_plan(executor.handle(), tape.data(), length_of(tape), &text),
                CAPSTAN_ERROR_UNKNOWN_TENSOR, {"instruction 0", "\"w\""});
}

TEST_CASE("a profile covers what ran while profiling was on", "[abi]") {
  Executor executor;
  executor.load(layer_tensors());
  executor.run(kLayer);
  CHECK_FALSE(contains(profile_of(executor), "MATMUL"));

  require_ok(capstan_set_profiling(executor.handle(), true));
  executor.run(kLayer);
  require_ok(capstan_set_profiling(executor.handle(), false));
  executor.run("SIGMOID x y");
  check_mentions(profile_of(executor), {"MATMUL", "TANH", "SOFTMAX_FORWARD"});
  CHECK_FALSE(contains(profile_of(executor), "SIGMOID"));

  require_ok(capstan_set_profiling(executor.handle(), true));
  executor.run("SIGMOID x y");
  check_mentions(profile_of(executor), {"SIGMOID"});
  CHECK_FALSE(contains(profile_of(executor), "MATMUL"));
}

}  // namespace
}  // namespace capstan::test
