// Tapes whose bytes are wrong or unusual, and the disassembler.
#include <capstan.h>

#include "ops/cases.h"
#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/op_case.h"

namespace capstan::test {
namespace {

std::string disassemble(const Bytes& tape) {
  char* text = nullptr;
  require_ok(capstan_disassemble(tape.data(), length_of(tape), &text));
  return take_string(text);
}

class BadTapes : public CapturedLog {
 public:
  BadTapes() { executor.load(tensors); }

  // The tail follows a good instruction, which must not run.
  void check_malformed(const Bytes& tail, Words words = {}) const {
    Bytes tape = assemble("ZERO_GRAD x");
    tape.insert(tape.end(), tail.begin(), tail.end());
    tape.shrink_to_fit();  // So that a sanitizer sees any read past the end.
    check_refused(executor.try_run(tape), CAPSTAN_ERROR_MALFORMED_TAPE, {"instruction 1"});
    check_mentions(capstan_last_error(), words);
    CHECK(executor.holds(tensors));

    char* text = nullptr;
    check_refused(capstan_disassemble(tape.data(), length_of(tape), &text),
                  CAPSTAN_ERROR_MALFORMED_TAPE, {"instruction 1"});
    check_refused(capstan_describe_plan(executor.handle(), tape.data(), length_of(tape), &text),
                  CAPSTAN_ERROR_MALFORMED_TAPE, {"instruction 1"});
    CHECK(text == nullptr);
  }

  Tensors tensors{{"x", filled({3}, 1)}};
  Executor executor;
};

TEST_CASE_METHOD(BadTapes, "an instruction cut at any byte is refused", "[tape]") {
  for (const std::string& text : one_case_per_opcode()) {
    const Bytes whole = encode({parse_case(text).instruction});
    for (int32_t length = 1; length < length_of(whole); ++length) {
      CAPTURE(text, length);
      check_malformed({whole.begin(), whole.begin() + length});
    }
  }
}

TEST_CASE_METHOD(BadTapes, "an unknown opcode is refused by its number", "[tape]") {
  for (const int32_t code : {0, 3, 802, 806, 2009, -1, 65536 + 100, INT32_MAX, INT32_MIN}) {
    Bytes tail;
    append_integer(tail, code);
    tail.resize(40);
    check_malformed(tail, {std::to_string(code)});
  }
}

TEST_CASE_METHOD(BadTapes, "a length inside a tape may not reach past its end", "[tape]") {
  Bytes long_name;
  append_integer(long_name, opcode_named("ZERO_GRAD").code);
  long_name.insert(long_name.end(), {0xFF, 0xFF, 'x'});
  check_malformed(long_name, {"ZERO_GRAD"});

  for (const int32_t count : {-1, INT32_MIN, 1000, INT32_MAX}) {
    CAPTURE(count);
    Bytes long_list;
    append_integer(long_list, opcode_named("STACK_ROWS").code);
    append_integer(long_list, count);
    long_list.resize(40);
    check_malformed(long_list, {"STACK_ROWS"});
  }
}

TEST_CASE_METHOD(BadTapes, "a name in a tape does not end at a zero byte", "[tape]") {
  const Instruction zero{&opcode_named("ZERO_GRAD"), {std::string("x\0y", 3)}};
  CHECK(executor.try_run(encode({zero})) != CAPSTAN_OK);
  CHECK(executor.holds(tensors));
}

TEST_CASE_METHOD(CapturedLog, "a corrupted tape runs or changes nothing", "[tape]") {
  Random random(1);
  Executor executor;
  for (const std::string& text : one_case_per_opcode()) {
    const OpCase op_case = parse_case(text);
    executor.load(op_case.tensors);
    executor.run(encode({op_case.instruction}));  // The corrupted copies then meet a cached tape.
    for (int attempt = 0; attempt < 30; ++attempt) {
      Bytes tape = encode({op_case.instruction});
      const size_t position = random.index(tape.size());
      tape[position] ^= static_cast<uint8_t>(1U << random.index(8));
      executor.load(op_case.tensors);
      const int32_t status = executor.try_run(tape);
      CAPTURE(text, position, tape[position], status);
      CHECK(status != CAPSTAN_ERROR_INTERNAL);
      CHECK((status == CAPSTAN_OK || executor.holds(op_case.tensors)));
    }
  }
}

TEST_CASE("a tape may be empty or at any alignment", "[tape]") {
  Executor executor;
  executor.load("x", filled({}, 0));
  const Bytes tape = assemble("ADD_SCALAR x x 1");
  CHECK(run_tape(executor.handle(), nullptr, 0) == CAPSTAN_OK);
  CHECK(run_tape(executor.handle(), tape.data(), 0) == CAPSTAN_OK);
  for (size_t offset = 0; offset < 8; ++offset) {
    Bytes shifted(offset);
    shifted.insert(shifted.end(), tape.begin(), tape.end());
    CHECK(run_tape(executor.handle(), &shifted[offset], length_of(tape)) == CAPSTAN_OK);
  }
  CHECK(executor.read("x") == Values{8});
}

TEST_CASE("any byte but 0 is a true flag", "[tape]") {
  Executor executor;
  executor.load({{"a", {{2, 2}, {1, 2, 3, 4}}}, {"b", {{2}, {1, 0}}}, {"c", filled({2}, 0)}});
  executor.run("MATMUL a b c 128 0 1 0 0");
  CHECK(executor.read("c") == Values{1, 2});
}

TEST_CASE("the disassembler prints each instruction on a line", "[tape]") {
  Tape tape;
  for (const std::string& text : one_case_per_opcode())
    tape.push_back(parse_case(text).instruction);
  const std::vector<std::string> lines = split(disassemble(encode(tape)), "\n");
  REQUIRE(lines.size() == tape.size());
  for (size_t i = 0; i < lines.size(); ++i) check_mentions(lines[i], {tape[i].opcode->name});
  CHECK(disassemble({}).empty());
}

TEST_CASE("the disassembler prints every kind of operand", "[tape]") {
  check_mentions(disassemble(assemble("STACK_ROWS first+second größe -77; FILL target 0.375")),
                 {"first", "second", "größe", "-77", "target", "0.375"});
  CHECK(disassemble(assemble("MATMUL a b c 1 0 1 0 0")) !=
        disassemble(assemble("MATMUL a b c 0 1 1 0 0")));
}

}  // namespace
}  // namespace capstan::test
