// Every opcode against the float64 model.
#include <capstan.h>

#include <set>

#include "ops/cases.h"
#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/op_case.h"

namespace capstan::test {
namespace {

// Zero bytes are valid operands of every type, so a known opcode decodes at some length.
bool library_knows(int32_t code) {
  constexpr size_t kLongestInstruction = 48;
  Bytes tape;
  append_integer(tape, code);
  for (; tape.size() <= kLongestInstruction; tape.push_back(0)) {
    char* text = nullptr;
    if (capstan_disassemble(tape.data(), length_of(tape), &text) == CAPSTAN_OK) {
      return !take_string(text).empty();
    }
  }
  return false;
}

std::set<int32_t> codes_in(const Cases& cases) {
  std::set<int32_t> codes;
  for (const std::string& text : cases) codes.insert(parse_instruction(text).opcode->code);
  return codes;
}

TEST_CASE_METHOD(CapturedLog, "every opcode that the library knows has cases", "[ops]") {
  capstan_set_log_level(CAPSTAN_LOG_OFF);
  std::set<int32_t> known;
  for (int32_t code = -1; code < 4096; ++code) {
    if (library_knows(code)) known.insert(code);
  }
  CHECK(known.size() == all_opcodes().size());
  CHECK(codes_in(small_cases()) == known);
  CHECK(codes_in(large_cases()) == known);
}

TEST_CASE("opcodes match the model on small tensors", "[ops][backends]") {
  check_on_every_target(small_cases());
}

TEST_CASE("opcodes match the model on tensors split across threads", "[ops][backends]") {
  check_on_every_target(large_cases());
}

// Few enough for a checker that interprets the kernels. The last ones are shared by teams or tiled.
TEST_CASE("one case of each opcode and method matches the model", "[.][grind]") {
  check_on_every_target(one_case_per_opcode());
  check_on_every_target({
      "MATMUL [33,37] [37,35] [33,35] 0 0 1 1 0",
      "MATMUL [37,33] [35,37] [33,35] 1 1 1 0 0",
      "MATMUL [1,70] [70,19] [1,19] 0 0 1 0 0",
      "SUM_REDUCE [3001] []",
      "SOFTMAX_FORWARD [3,70] [3,70]",
      "ARGMAX_FORWARD [3,70] [3]",
      "LAYER_NORM_FORWARD [3,70] [70] [70] [3,70] [3] [3] 1e-5",
      "CONV2D_MULTI_FORWARD [4,5,5] [17,4,2,2] [17] [17,6,6] 4 17 2 2 1 1 1 1",
      "CONV2D_MULTI_BACKWARD_WEIGHT [4,5,5] [17,6,6] [17,4,2,2] [17] 4 17 2 2 1 1 1 1",
  });
}

TEST_CASE("opcodes give the same bits on any number of threads", "[ops][threads]") {
  std::vector<Executor> executors;
  for (const int threads : {1, 2, 7}) executors.emplace_back(Settings{.threads = threads});
  Cases cases = large_cases();
  cases.emplace_back("SCALE_MATRIX [300007]=1e-40 [300007] 3");  // Workers flush denormals too.
  for (const std::string& text : cases) {
    INFO(text);
    const OpCase op_case = parse_case(text);
    for (Executor& executor : executors) {
      executor.load(op_case.tensors);
      executor.run(encode({op_case.instruction}));
    }
    Tensors results;
    for (const auto& [name, tensor] : op_case.tensors)
      results[name].values = executors[0].read(name);
    CHECK(executors[1].holds(results));
    CHECK(executors[2].holds(results));
  }
}

TEST_CASE("operands need the right element count, not the right shape", "[ops]") {
  check_on_every_target({
      "ADD [3,4] [12] [2,3,2]",
      "COPY [2,3,4] [6,4]",
      "MULTIPLY [] [1] [1,1]",
      "DIVIDE_BACKWARD [6] [2,3] [3,2] [1,6] [6,1]",
      "MSE_LOSS_FORWARD [5,1] [5] [1,1]",
      "BCE_LOSS_BACKWARD [1,1] [5,1]~0:1 [5]~0:1 [1,5]",
      "ADAM_UPDATE [2,3] [6] [3,2] [1,6]~0:1 0.1 0.9 0.999 1e-8 1 0",
      "LOAD_SAMPLE [24] [2,3] 3",
      "SLICE_ROW [5,7] [1,7] 4",
      "STACK_ROWS [2]+[]+[0]+[2,3] [9] -1",
      "STACK_ROWS - [0] 0",
      "STACK_ROWS_BACKWARD [3,3] [2]+[]+[0]+[2,3] 1",
      "CONCATENATE [3,5,7] [2,5,7] [5,5,7] 0",
      "CONCATENATE_BACKWARD [48] [37] [11] 0 37",
      "SUM_REDUCE_COLUMNS [3,5] [1,5]",
      "MATMUL_BIAS_RELU_FORWARD [3,4] [4,5] [1,5] [3,5] [3,5]",
      "EMBEDDING_FORWARD [2,3]#0:4 [5,7] [2,3,7]",
      "EMBEDDING_FORWARD []=2 [5,7] [7]",
      "SOFTMAX_FORWARD [9] [9]",
      "SOFTMAX_FORWARD [2,3,9] [2,3,9]",
      "LAYER_NORM_FORWARD [2,3,9] [9] [1,9] [2,3,9] [2,3] [6] 1e-5",
      "ARGMAX_FORWARD [9] []",
      "CROSS_ENTROPY_FORWARD [2,3,9] [2,3]#0:8 [6]",
      "CONV2D_MULTI_FORWARD [2,4,5] [24] [3] [3,3,4] 2 3 2 2 0 0 1 1",
      "CAUSAL_MASK_FORWARD [54] [18,3] 2 3 3",
      "ROPE_FORWARD [120] [5,2] [5,2] [10,12] 2 5 3 4",
  });
}

TEST_CASE("unusual scalars are legal", "[ops][backends]") {
  check_on_every_target({
      "ADAM_UPDATE [19] [19] [19] [19]~0.1:1 0.1 0.9 0.999 0 1 0",
      "ADAM_UPDATE [19] [19] [19] [19]~0:1 0.1 0 0 1e-8 1 0.5",
      "ADAM_UPDATE [19] [19] [19] [19]~0:1 0.1 0.9 0.999 1e-8 2147483647 0",
      "ADAM_UPDATE [19] [19]=0 [19]=0 [19]=0 0.1 0.9 0.999 1e-8 1 0",
      "SGD_UPDATE [19] [19] 0",
      "CLIP_GRAD_VALUE [19] 0",
      "CLIP_GRAD_VALUE [19] inf",
      "CLAMP_ELEMENTWISE [19] [19] 0.5 -0.5",
      "CLAMP_ELEMENTWISE [19] [19] -inf inf",
      "FILL [19] nan",
      "LAYER_NORM_FORWARD [3,19] [19] [19] [3,19] [3] [3] 0",
      "RMS_NORM_FORWARD [3,19] [19] [3,19] [3] 0 0",
      "BATCH_NORM_2D_FORWARD [2,3,5] [2] [2] [2] [2]~1:2 [2,3,5] [2] [2] 0 0 1",
      "DROPOUT_FORWARD [99] [99] [99] 0 1",
      "DROPOUT_FORWARD [99] [99] [99] 1 1",
      "DROPOUT_FORWARD [99] [99] [99] 0.5 -2147483648",
      "SLICE_COLUMN [3,5] [3,0] 5 5",
      "CONV2D_FORWARD [4,5] [3,3] [4,5]",
      "CONV2D_BACKWARD_INPUT [4,5] [3,3] [4,5]",
      "CONV2D_BACKWARD_KERNEL [4,5] [4,5] [3,3]",
      "MAX_POOL_1D_FORWARD [5] [1] [1] 9 9",
      "MAX_POOL_2D_FORWARD [9,9] [2,1] [2,1] 2 2",
      "AVG_POOL_2D_FORWARD [3,3] [4,4] 2 2",
      "AVG_POOL_2D_BACKWARD [4,4] [3,3] 2 2",
  });
}

TEST_CASE("indices held in tensors never reach outside their target", "[ops][backends][grind]") {
  const std::string ids = "[13]=0,4,5,-1,nan,inf,-inf,3e9,-3e9,4294967296,4.9,1e30,2.5";
  check_on_every_target({
      "EMBEDDING_FORWARD " + ids + " [5,9] [13,9]",
      "EMBEDDING_FORWARD " + ids + " [0,9] [13,9]",
      "EMBEDDING_BACKWARD [13,9] " + ids + " [5,9]",
      // Between -1 and 0, an id is truncated to a first row that these do not have.
      "EMBEDDING_FORWARD [2]=-0.5 [0,9] [2,9]",
      "EMBEDDING_BACKWARD [2,9] [2]=-0.5 [0,9]",
      "MAX_POOL_1D_BACKWARD [2] [2]=-0.5 [0]",
      "MAX_POOL_1D_BACKWARD [13] " + ids + " [5]",
      "MAX_POOL_2D_BACKWARD [13] " + ids + " [1,5]",
      "CROSS_ENTROPY_FORWARD [13,5] " + ids + " [13]",
      "CROSS_ENTROPY_BACKWARD [13] [13,5] " + ids + " [13,5]",
      "MARKOV_COUNT " + ids + " [5,5]=0 1 5",
      "MARKOV_PREDICT [13,1]" + ids.substr(4) + " [5,5] [13,5] 1 5",
      // The bad state would still make a history that the table has.
      "MARKOV_PREDICT [3,2]=0,3,1,-1,2,2 [9,3] [3,3] 2 3",
  });
}

TEST_CASE("NaN and infinity go where the formulas send them", "[ops][backends]") {
  check_on_every_target({
      "RELU [19]=2,nan,9,-inf,inf [19]",
      "RELU_BACKWARD [19]=-1,0,1,nan [19]=nan,inf,1,1 [19]",
      "CLAMP_BACKWARD [19]=nan,1,inf [19]=-9,0,9 [19] -1 1",
      "DIVIDE [19]=1,-1,0,inf [19]=0,0,0,inf [19]",
      "SUM_REDUCE [19]=1,inf []",
      "SUM_REDUCE [19]=1,nan []",
      "SCALE_MATRIX [19]=1,nan,inf [19] 0",
      "DROPOUT_FORWARD [99]=nan,inf [99] [99] 0.5 3",
      "ARGMAX_FORWARD [3,3]=2,nan,9,-inf,-inf,-inf,1,inf,inf [3]",
      "ARGMAX_FORWARD [5,37]=1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,nan,inf [5]",
      "MAX_POOL_1D_FORWARD [9]=2,nan,9,-inf,-inf,-inf,1,inf,inf [3] [3] 3 3",
      "MAX_POOL_2D_FORWARD [4,38]=2,nan,9,-inf,1,nan,3 [2,19] [2,19] 2 2",
      "SOFTMAX_FORWARD [2,19]=1,-inf,-10000,2 [2,19]",
      "SOFTMAX_FORWARD [2,3]=1,nan,2,1,2,3 [2,3]",
      "SOFTMAX_FORWARD [2,19]~-3000:-2990 [2,19]",
      "CROSS_ENTROPY_FORWARD [2,3]=1000,-1000,999,-inf,0,1 [2]=1,2 [2]",
      "CROSS_ENTROPY_BACKWARD [2] [2,3]=1000,-1000,999,-inf,0,1 [2]=1,2 [2,3]",
      "CAUSAL_MASK_FORWARD [3,3]=1,nan,inf [3,3] 1 1 3",
      "CAUSAL_MASK_BACKWARD [3,3]=1,nan,inf [3,3] 1 1 3",
      "BCE_LOSS_FORWARD [4]=0,0,1,1 [4]=0,1 []",
      "BCE_LOSS_BACKWARD [] [4]=0,0,1,1 [4]=0,1 [4]",
      "EMBEDDING_FORWARD [2]=1,7 [2,3]=nan,nan,nan,1,2,3 [2,3]",
  });
}

}  // namespace
}  // namespace capstan::test
