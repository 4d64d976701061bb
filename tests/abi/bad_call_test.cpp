// Bad arguments to each entry point.
#include <capstan.h>

#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/executor.h"

namespace capstan::test {
namespace {

constexpr int32_t kInvalid = CAPSTAN_ERROR_INVALID_ARGUMENT;
constexpr int32_t kBeyondLimit = CAPSTAN_ERROR_LIMIT_EXCEEDED;

// An executor with one tensor, which no bad call may change.
class BadCalls : public CapturedLog {
 public:
  BadCalls() { executor.load("x", filled({2}, 1)); }

  void check_unchanged() const {
    CHECK(executor.names() == "x");
    CHECK(executor.read("x") == Values{1, 1});
    CHECK(buffer == Values{7, 7});
    CHECK(text == nullptr);
  }

  // The buffer is too short for most shapes: a refusal must come before any of it is read.
  int32_t load(const char* name, const Shape& extents) const {
    return load_tensor_h2d(handle, name, buffer.data(), static_cast<int32_t>(extents.size()),
                           extents.data());
  }

  void check_handle_refused(int64_t bad) {
    CAPTURE(bad);
    constexpr int32_t kStatus = CAPSTAN_ERROR_INVALID_HANDLE;
    check_refused(load_tensor_h2d(bad, "x", buffer.data(), 0, nullptr), kStatus);
    check_refused(retrieve_tensor_d2h_into(bad, "x", buffer.data()), kStatus);
    check_refused(run_tape(bad, tape.data(), length_of(tape)), kStatus);
    check_refused(run_tape(bad, nullptr, 0), kStatus);
    check_refused(free_tensor(bad, "x"), kStatus);
    check_refused(init_random_uniform(bad, "x", 1, 1), kStatus);
    check_refused(capstan_describe_executor(bad, &text), kStatus);
    check_refused(capstan_describe_plan(bad, tape.data(), length_of(tape), &text), kStatus);
    check_refused(capstan_set_profiling(bad, true), kStatus);
    check_refused(capstan_describe_profile(bad, &text), kStatus);
    CHECK(get_tensor_names(bad) == nullptr);
    if (bad != 0) check_refused(free_executor(bad), kStatus);
  }

  Executor executor;
  int64_t handle = executor.handle();
  Bytes tape = assemble("ZERO_GRAD x");
  Values buffer{7, 7};
  char* text = nullptr;
};

TEST_CASE_METHOD(BadCalls, "an invented handle is refused", "[abi]") {
  for (const int64_t bad : {int64_t{0}, int64_t{-1}, int64_t{123456789}, INT64_MAX, INT64_MIN,
                            -handle, handle + (int64_t{1} << 56U)}) {
    check_handle_refused(bad);
  }
  CHECK(free_executor(0) == CAPSTAN_OK);
  check_unchanged();
}

TEST_CASE_METHOD(BadCalls, "a freed handle stays invalid when new executors come", "[abi]") {
  const int64_t stale = Executor().handle();
  check_handle_refused(stale);
  for (int i = 0; i < 300; ++i) REQUIRE(Executor({.threads = 1}).handle() != stale);
  Executor successor;
  successor.load("x", filled({2}, 3));
  check_handle_refused(stale);
  CHECK(successor.read("x") == Values{3, 3});
  check_unchanged();
}

TEST_CASE_METHOD(BadCalls, "a null pointer is refused", "[abi]") {
  const Shape shape{2};
  check_refused(load_tensor_h2d(handle, nullptr, buffer.data(), 1, shape.data()), kInvalid);
  check_refused(load_tensor_h2d(handle, "x", nullptr, 1, shape.data()), kInvalid);
  check_refused(load_tensor_h2d(handle, "x", nullptr, 0, nullptr), kInvalid);
  check_refused(load_tensor_h2d(handle, "x", buffer.data(), 1, nullptr), kInvalid);
  check_refused(retrieve_tensor_d2h_into(handle, nullptr, buffer.data()), kInvalid);
  check_refused(retrieve_tensor_d2h_into(handle, "x", nullptr), kInvalid);
  check_refused(run_tape(handle, nullptr, 4), kInvalid);
  check_refused(free_tensor(handle, nullptr), kInvalid);
  check_refused(init_random_uniform(handle, nullptr, 1, 1), kInvalid);
  check_refused(add_pointers(nullptr, buffer.data(), 2), kInvalid);
  check_refused(add_pointers(buffer.data(), nullptr, 2), kInvalid);
  check_refused(capstan_disassemble(nullptr, 4, &text), kInvalid);
  check_refused(capstan_disassemble(tape.data(), length_of(tape), nullptr), kInvalid);
  check_refused(capstan_describe_executor(handle, nullptr), kInvalid);
  check_refused(capstan_describe_plan(handle, nullptr, 4, &text), kInvalid);
  check_refused(capstan_describe_plan(handle, tape.data(), length_of(tape), nullptr), kInvalid);
  check_refused(capstan_describe_profile(handle, nullptr), kInvalid);
  check_unchanged();
}

TEST_CASE_METHOD(BadCalls, "a negative size is refused", "[abi]") {
  for (const int32_t negative : {-1, INT32_MIN}) {
    const Shape shape{2};
    check_refused(load_tensor_h2d(handle, "x", buffer.data(), negative, shape.data()), kInvalid);
    check_refused(load("x", {negative}), kInvalid, {"\"x\""});
    check_refused(load("y", {0, negative}), kInvalid, {"\"y\""});
    check_refused(run_tape(handle, tape.data(), negative), kInvalid);
    check_refused(add_pointers(buffer.data(), buffer.data(), negative), kInvalid);
    check_refused(capstan_disassemble(tape.data(), negative, &text), kInvalid);
    check_refused(capstan_describe_plan(handle, tape.data(), negative, &text), kInvalid);
  }
  check_refused(load("x", {-1, -2}), kInvalid);
  check_unchanged();
}

TEST_CASE_METHOD(BadCalls, "input beyond a limit is refused at once", "[abi]") {
  check_refused(load("x", Shape(CAPSTAN_MAX_RANK + 1, 1)), kBeyondLimit, {"\"x\""});
  const Shape one{1};
  check_refused(load_tensor_h2d(handle, "x", buffer.data(), INT32_MAX, one.data()), kBeyondLimit);
  for (const Shape& shape : std::vector<Shape>{{65536, 32768},
                                               {65536, 65536},
                                               {65536, 65536, 65536, 65536},
                                               {0, 65536, 65536},
                                               Shape(CAPSTAN_MAX_RANK, INT32_MAX)}) {
    CAPTURE(shape);
    check_refused(load("x", shape), kBeyondLimit, {"\"x\""});
  }
  check_refused(load(std::string(CAPSTAN_MAX_NAME_BYTES + 1, 'n').c_str(), {2}), kBeyondLimit);
  for (const int32_t length : {CAPSTAN_MAX_TAPE_BYTES + 1, INT32_MAX}) {
    check_refused(run_tape(handle, tape.data(), length), kBeyondLimit);
    check_refused(capstan_disassemble(tape.data(), length, &text), kBeyondLimit);
    check_refused(capstan_describe_plan(handle, tape.data(), length, &text), kBeyondLimit);
  }
  check_unchanged();
}

TEST_CASE("a tape of the greatest length runs", "[abi]") {
  // Each instruction takes 64 KiB: the opcode, the name with its length, and the value.
  const std::string name(65536 - 10, 'n');
  const Bytes one = assemble("FILL " + name + " 3");
  Bytes tape;
  tape.reserve(CAPSTAN_MAX_TAPE_BYTES);
  while (tape.size() < CAPSTAN_MAX_TAPE_BYTES) tape.insert(tape.end(), one.begin(), one.end());
  REQUIRE(tape.size() == CAPSTAN_MAX_TAPE_BYTES);
  Executor executor;
  executor.load(name, filled({}, 0));
  executor.run(tape);
  CHECK(executor.read(name) == Values{3});
}

TEST_CASE_METHOD(BadCalls, "an unknown tensor is refused by name", "[abi]") {
  check_refused(retrieve_tensor_d2h_into(handle, "ghost", buffer.data()),
                CAPSTAN_ERROR_UNKNOWN_TENSOR, {"ghost"});
  check_refused(init_random_uniform(handle, "ghost", 1, 1), CAPSTAN_ERROR_UNKNOWN_TENSOR,
                {"ghost"});
  check_unchanged();
}

TEST_CASE_METHOD(BadCalls, "free_string frees only what the library handed out", "[abi]") {
  char* names = get_tensor_names(handle);
  check_refused(free_string(names + 1), kInvalid);
  CHECK(free_string(names) == CAPSTAN_OK);
  check_refused(free_string(names), kInvalid);
  std::string foreign = "the caller's own";
  check_refused(free_string(foreign.data()), kInvalid);
  CHECK(free_string(nullptr) == CAPSTAN_OK);
}

TEST_CASE_METHOD(BadCalls, "the last error outlives later successes", "[abi]") {
  CHECK(executor.try_run("ZERO_GRAD ghost") != CAPSTAN_OK);
  const char* message = capstan_last_error();
  check_unchanged();
  check_mentions(message, {"ghost"});
  check_mentions(capstan_last_error(), {"ghost"});
}

}  // namespace
}  // namespace capstan::test
