// Instructions that decode but must not run.
#include <capstan.h>

#include <algorithm>
#include <initializer_list>

#include "ops/cases.h"
#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/op_case.h"

namespace capstan::test {
namespace {

using Statuses = std::initializer_list<int32_t>;

// An integer that disagrees with a shape can be blamed on either, and a huge one on a limit.
constexpr Statuses kDoesNotFit{CAPSTAN_ERROR_SHAPE_MISMATCH, CAPSTAN_ERROR_OUT_OF_RANGE,
                               CAPSTAN_ERROR_LIMIT_EXCEEDED};

class Refusals : public CapturedLog {
 public:
  // Puts a good instruction first, which must not run if the case is refused.
  int32_t attempt(OpCase op_case) {
    op_case.tensors["witness"] = filled({3}, 1);
    executor_.free_all();
    executor_.load(op_case.tensors);
    const int32_t status =
        executor_.try_run(encode({parse_instruction("ZERO_GRAD witness"), op_case.instruction}));
    if (status == CAPSTAN_OK) return status;
    check_mentions(capstan_last_error(), {"instruction 1", op_case.instruction.opcode->name});
    CHECK(executor_.holds(op_case.tensors));
    return status;
  }

  void check_all_refused(Statuses allowed, std::initializer_list<const char*> cases) {
    for (const char* text : cases) {
      const int32_t status = attempt(parse_case(text));
      CAPTURE(text, status);
      CHECK(std::ranges::count(allowed, status) == 1);
    }
  }

  // For a case that may or may not be legal. The sanitizers watch what an accepted one touches.
  void check_refused_or_run(const OpCase& op_case) {
    const int32_t status = attempt(op_case);
    CAPTURE(status);
    CHECK((status == CAPSTAN_OK || std::ranges::count(kDoesNotFit, status) == 1));
  }

 private:
  Executor executor_;
};

TEST_CASE_METHOD(Refusals, "an unknown name is refused in every operand", "[ops]") {
  for (const std::string& text : one_case_per_opcode()) {
    const OpCase op_case = parse_case(text);
    for (const auto& [name, tensor] : op_case.tensors) {
      for (const char* unknown : {"ghost", "ghost_grad"}) {
        CAPTURE(text, name, unknown);
        check_refused(attempt({renamed(op_case.instruction, name, unknown), op_case.tensors}),
                      CAPSTAN_ERROR_UNKNOWN_TENSOR, {unknown});
      }
    }
  }
  check_all_refused({CAPSTAN_ERROR_UNKNOWN_TENSOR}, {"ADD [3] - [3]", "COPY [3] x_grad_grad"});
}

TEST_CASE_METHOD(Refusals, "a tensor with too few elements is refused in every operand", "[ops]") {
  // In these, the tensor's own size says how much there is to do, or windows may overhang it.
  const std::string any_size =
      " FILL.y ZERO_GRAD.y CLIP_GRAD_VALUE.g SUM_REDUCE.x SUM_REDUCE_BACKWARD.dx SUM_REDUCE_ROWS.x"
      " SUM_REDUCE_ROWS.y LOAD_SAMPLE.y STORE_SAMPLE.x SLICE_ROW.y SLICE_ROW_BACKWARD.g"
      " MAX_POOL_1D_BACKWARD.dx MAX_POOL_2D_BACKWARD.dx MARKOV_COUNT.sequence AVG_POOL_2D_FORWARD.x"
      " AVG_POOL_2D_FORWARD.y AVG_POOL_2D_BACKWARD.g AVG_POOL_2D_BACKWARD.dx CONV2D_FORWARD.k"
      " CONV2D_FORWARD.y CONV2D_BACKWARD_INPUT.g CONV2D_BACKWARD_INPUT.k CONV2D_BACKWARD_KERNEL.g"
      " CONV2D_BACKWARD_KERNEL.dk CONV2D_MULTI_BACKWARD_WEIGHT.x ";
  for (const std::string& text : one_case_per_opcode()) {
    const OpCase op_case = parse_case(text);
    for (const auto& [name, tensor] : op_case.tensors) {
      if (contains(any_size, fmt::format(" {}.{} ", op_case.instruction.opcode->name, name))) {
        continue;
      }
      OpCase shrunk = op_case;
      shrunk.tensors[name] = filled({tensor.values.size() > 2 ? 2 : 0}, 1);
      const int32_t status = attempt(shrunk);
      CAPTURE(text, name, status);
      CHECK(std::ranges::count(kDoesNotFit, status) == 1);
    }
  }
}

TEST_CASE_METHOD(Refusals, "a shape error names the tensors and their shapes", "[ops]") {
  check_refused(attempt(parse_case("MATMUL [6,7] [8,5] [6,5] 0 0 1 0 0")),
                CAPSTAN_ERROR_SHAPE_MISMATCH, {"\"a\"", "[6,7]", "\"b\"", "[8,5]"});
  check_refused(attempt(parse_case("ADD [6] [2,4] [6]")), CAPSTAN_ERROR_SHAPE_MISMATCH,
                {"\"b\"", "[2,4]"});
}

TEST_CASE_METHOD(Refusals, "sizes that do not fit are refused", "[ops]") {
  check_all_refused({CAPSTAN_ERROR_SHAPE_MISMATCH},
                    {
                        "COPY [3] [4]",
                        "ADD [3] [] [3]",
                        "MATMUL [3,4] [4,5] [3,6] 0 0 1 0 0",
                        "MATMUL [3,4] [4,5] [3,5] 1 0 1 0 0",
                        "MATMUL [3,4] [4,5] [3,5] 0 1 1 0 0",
                        "MATMUL [4] [4,5] [1,5] 0 0 1 0 0",
                        "TRANSPOSE [3,4] [4,4]",
                        "BROADCAST_ADD [3,5] [4] [3,5]",
                        "MSE_LOSS_FORWARD [3] [3] [2]",
                        "SUM_REDUCE_COLUMNS [3,5] [3]",
                        "EMBEDDING_FORWARD [3] [5,4] [3,5]",
                        "STACK_ROWS [3]+[3] [7] 0",
                        "STACK_ROWS - [1] 0",
                        "CONCATENATE [2,3] [3,2] [2,6] 1",
                        "CONV2D_FORWARD [3,3] [2,2] [0,2,9,9]",
                        "LAYER_NORM_FORWARD [3,5] [3] [5] [3,5] [3] [3] 0",
                        "CROSS_ENTROPY_FORWARD [3,5] [5] [3]",
                    });
  check_all_refused(kDoesNotFit,
                    {
                        "SLICE_COLUMN [3,5] [3,3] 1 3",
                        "PAD2D [3,3] [5,5] 1 1 1 2",
                        "CONCATENATE_BACKWARD [2,5] [2,2] [2,3] 1 3",
                        "CONV2D_MULTI_FORWARD [2,4,4] [3,2,2,2] [3] [3,3,3] 3 3 2 2 0 0 1 1",
                        "CONV2D_MULTI_FORWARD [2,4,4] [3,2,2,2] [3] [3,3,3] 2 3 3 2 0 0 1 1",
                        "IM2COL [3,3] [16,1] 4 4",
                        "MARKOV_COUNT [9] [9,3] 3 3",
                        "MARKOV_COUNT [99] [0] 64 2",
                        "MARKOV_NORMALIZE [0] [0] 65536 65536",
                        "CAUSAL_MASK_FORWARD [0] [0] 1 1 65536",
                        "CAUSAL_MASK_FORWARD [0] [0] 65536 65536 65536",
                        "CAUSAL_MASK_FORWARD [9] [9] -1 -1 3",
                        "ROPE_FORWARD [3,4] [2,2] [3,2] [3,4] 1 3 1 4",
                        "ROPE_FORWARD [3,4] [3,2] [3,1] [3,4] 1 3 1 4",
                    });
}

TEST_CASE_METHOD(Refusals, "integer operands out of range are refused", "[ops]") {
  check_all_refused({CAPSTAN_ERROR_OUT_OF_RANGE},
                    {
                        "LOAD_SAMPLE [3,4] [4] 3",
                        "LOAD_SAMPLE [3,4] [4] -1",
                        "LOAD_SAMPLE [3,4] [4] 1073741824",
                        "STORE_SAMPLE [4] [3,4] 3",
                        "STORE_SAMPLE [4] [3,4] -2147483648",
                        "SLICE_ROW [3,4] [4] 2147483647",
                        "SLICE_ROW_BACKWARD [4] [3,4] -1",
                        "ADAM_UPDATE [3] [3] [3] [3] 0.1 0.9 0.999 1e-8 0 0",
                        "ADAM_UPDATE [3] [3] [3] [3] 0.1 0.9 0.999 1e-8 -5 0",
                        "CONCATENATE [2,3] [2,3] [2,6] 2",
                        "CONCATENATE [2,3] [2,3] [2,6] -1",
                    });
  check_all_refused(kDoesNotFit, {
                                     "LOAD_SAMPLE [11] [4] 2",
                                     "SLICE_COLUMN [3,5] [3,2] 4 6",
                                     "SLICE_COLUMN [3,5] [3,2] -1 1",
                                     "SLICE_COLUMN_BACKWARD [3,2] [3,5] 3 1",
                                     "PAD2D [3,3] [3,3] -1 1 0 0",
                                     "PAD2D [3,3] [1,3] 2147483647 2147483647 0 0",
                                     "MAX_POOL_1D_FORWARD [4] [3] [3] 2 2",
                                     "MAX_POOL_1D_FORWARD [4] [2] [2] 0 2",
                                     "MAX_POOL_1D_FORWARD [4] [2] [2] 2 -1",
                                     "MAX_POOL_2D_FORWARD [4,4] [2,3] [2,3] 2 2",
                                     "MAX_POOL_2D_FORWARD [4,4] [3,2] [3,2] 2 2",
                                     "AVG_POOL_2D_FORWARD [4,4] [2,2] -2 2",
                                 });
}

TEST_CASE_METHOD(Refusals, "no integer operand can crash an opcode", "[ops]") {
  for (const std::string& text : one_case_per_opcode()) {
    const OpCase op_case = parse_case(text);
    for (size_t i = 0; i < op_case.instruction.operands.size(); ++i) {
      if (op_case.instruction.opcode->parameters[i].type != OperandType::kInteger) continue;
      for (const int32_t value : {INT32_MIN, -1, 0, 1, 2, 65536, 1 << 30, INT32_MAX}) {
        CAPTURE(text, i, value);
        OpCase changed = op_case;
        changed.instruction.operands[i] = std::to_string(value);
        check_refused_or_run(changed);
      }
    }
  }
}

TEST_CASE_METHOD(Refusals, "no shape can crash an opcode", "[ops]") {
  const std::vector<Shape> shapes{{},     {0},       {1},       {0, 3},       {3, 0},
                                  {1, 1}, {3, 0, 2}, {0, 0, 0}, {2, 2, 2, 2}, {0, INT32_MAX}};
  for (const std::string& text : one_case_per_opcode()) {
    const OpCase op_case = parse_case(text);
    for (const Shape& shape : shapes) {
      CAPTURE(text, shape);
      OpCase all_changed = op_case;
      for (const auto& [name, tensor] : op_case.tensors) {
        CAPTURE(name);
        OpCase changed = op_case;
        all_changed.tensors[name] = changed.tensors[name] = filled(shape, 1);
        check_refused_or_run(changed);
      }
      check_refused_or_run(all_changed);
    }
  }
}

}  // namespace
}  // namespace capstan::test
