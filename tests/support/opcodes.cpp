#include "support/opcodes.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "support/text.h"

namespace capstan::test {
namespace {

struct Row {
  int32_t code;
  const char* name;
  const char* operands;
};

// "=y" is overwritten, "+y" is read and written, "xs[]" is a list, and ":i", ":f" and ":b" mark an
// integer, a float and a flag.
constexpr std::array kRows{
    Row{2, "LOAD_SAMPLE", "data =y index:i"},
    Row{4, "STORE_SAMPLE", "x +data index:i"},
    Row{6, "COPY", "x =y"},
    Row{8, "FILL", "=y value:f"},
    Row{10, "ZERO_GRAD", "=y"},
    Row{100, "ADD", "a b =y"},
    Row{102, "ADD_INTO", "x +y"},
    Row{104, "ADD_SCALAR", "x =y s:f"},
    Row{106, "SUBTRACT", "a b =y"},
    Row{108, "SUBTRACT_INTO", "x +y"},
    Row{110, "MULTIPLY", "a b =y"},
    Row{111, "MULTIPLY_BACKWARD", "g other +dx"},
    Row{112, "DIVIDE", "a b =y"},
    Row{113, "DIVIDE_BACKWARD", "a b g +da +db"},
    Row{114, "EXP_ELEMENTWISE", "x =y"},
    Row{115, "EXP_BACKWARD", "g y +dx"},
    Row{116, "LOG_ELEMENTWISE", "x =y"},
    Row{117, "LOG_BACKWARD", "g x +dx"},
    Row{118, "ABS_ELEMENTWISE", "x =y"},
    Row{119, "ABS_BACKWARD", "g x +dx"},
    Row{120, "SQRT_ELEMENTWISE", "x =y"},
    Row{121, "SQRT_BACKWARD", "g y +dx"},
    Row{122, "POW_ELEMENTWISE", "x =y e:f"},
    Row{123, "POW_BACKWARD", "g x +dx e:f"},
    Row{124, "CLAMP_ELEMENTWISE", "x =y lo:f hi:f"},
    Row{125, "CLAMP_BACKWARD", "g x +dx lo:f hi:f"},
    Row{200, "MATMUL", "a b +c ta:b tb:b alpha:f beta:f fast:b"},
    Row{202, "TRANSPOSE", "x =y"},
    Row{204, "BROADCAST_ADD", "a b =y"},
    Row{206, "SCALE_MATRIX", "x =y s:f"},
    Row{207, "SCALE_MATRIX_BACKWARD", "g +dx s:f"},
    Row{300, "RELU", "x =y"},
    Row{301, "RELU_BACKWARD", "x g +dx"},
    Row{302, "SIGMOID", "x =y"},
    Row{303, "SIGMOID_BACKWARD", "y g +dx"},
    Row{304, "TANH", "x =y"},
    Row{305, "TANH_BACKWARD", "y g +dx"},
    Row{306, "GELU_FORWARD", "x =y"},
    Row{307, "GELU_BACKWARD", "x g +dx"},
    Row{308, "SOFTMAX_FORWARD", "x =y"},
    Row{309, "SOFTMAX_BACKWARD", "g y +dx"},
    Row{400, "MSE_LOSS_FORWARD", "p t =loss"},
    Row{401, "MSE_LOSS_BACKWARD", "g p t +dp"},
    Row{402, "BCE_LOSS_FORWARD", "p t =loss"},
    Row{403, "BCE_LOSS_BACKWARD", "g p t +dp"},
    Row{500, "SGD_UPDATE", "+w g lr:f"},
    Row{502, "ADAM_UPDATE", "+w g +m +v lr:f b1:f b2:f eps:f step:i decay:f"},
    Row{504, "CLIP_GRAD_VALUE", "+g limit:f"},
    Row{600, "SUM_REDUCE", "x =y"},
    Row{601, "SUM_REDUCE_BACKWARD", "g +dx"},
    Row{602, "SUM_REDUCE_COLUMNS", "x =y"},
    Row{604, "SUM_REDUCE_ROWS", "x +y"},
    Row{606, "EMBEDDING_FORWARD", "ids table =y"},
    Row{607, "EMBEDDING_BACKWARD", "g ids +dtable"},
    Row{700, "SLICE_ROW", "x =y row:i"},
    Row{701, "SLICE_ROW_BACKWARD", "g +dx row:i"},
    Row{702, "SLICE_COLUMN", "x =y start:i end:i"},
    Row{703, "SLICE_COLUMN_BACKWARD", "g +dx start:i end:i"},
    Row{704, "STACK_ROWS", "xs[] =y axis:i"},
    Row{705, "STACK_ROWS_BACKWARD", "g =dxs[] axis:i"},
    Row{706, "CONCATENATE", "a b =y axis:i"},
    Row{707, "CONCATENATE_BACKWARD", "g +da +db axis:i split:i"},
    Row{708, "PAD2D", "x =y top:i bottom:i left:i right:i"},
    Row{709, "PAD2D_BACKWARD", "g +dx top:i bottom:i left:i right:i"},
    Row{800, "CONV2D_FORWARD", "x k =y"},
    Row{801, "CONV2D_BACKWARD_INPUT", "g k +dx"},
    Row{803, "CONV2D_BACKWARD_KERNEL", "x g +dk"},
    Row{804, "CONV2D_MULTI_FORWARD", "x w bias =y cin:i cout:i kh:i kw:i top:i left:i sh:i sw:i"},
    Row{805, "CONV2D_MULTI_BACKWARD_INPUT",
        "g w +dx cin:i cout:i kh:i kw:i top:i left:i sh:i sw:i"},
    Row{807, "CONV2D_MULTI_BACKWARD_WEIGHT",
        "x g +dw +dbias cin:i cout:i kh:i kw:i top:i left:i sh:i sw:i"},
    Row{808, "IM2COL", "x =y kh:i kw:i"},
    Row{809, "COL2IM", "g +dx kh:i kw:i"},
    Row{810, "MAX_POOL_1D_FORWARD", "x =y =where size:i stride:i"},
    Row{811, "MAX_POOL_1D_BACKWARD", "g where +dx"},
    Row{812, "MAX_POOL_2D_FORWARD", "x =y =where size:i stride:i"},
    Row{813, "MAX_POOL_2D_BACKWARD", "g where +dx"},
    Row{814, "AVG_POOL_2D_FORWARD", "x =y size:i stride:i"},
    Row{815, "AVG_POOL_2D_BACKWARD", "g +dx size:i stride:i"},
    Row{816, "GLOBAL_AVG_POOL_FORWARD", "x =y"},
    Row{817, "GLOBAL_AVG_POOL_BACKWARD", "g +dx"},
    Row{820, "BATCH_NORM_1D_FORWARD",
        "x gamma beta +mean +var =y =mu =rstd momentum:f eps:f training:b"},
    Row{821, "BATCH_NORM_1D_BACKWARD", "g x gamma mu rstd +dx +dgamma +dbeta"},
    Row{822, "BATCH_NORM_2D_FORWARD",
        "x gamma beta +mean +var =y =mu =rstd momentum:f eps:f training:b"},
    Row{823, "BATCH_NORM_2D_BACKWARD", "g x gamma mu rstd +dx +dgamma +dbeta"},
    Row{824, "LAYER_NORM_FORWARD", "x gamma beta =y =mu =rstd eps:f"},
    Row{825, "LAYER_NORM_BACKWARD", "g x gamma mu rstd +dx +dgamma +dbeta"},
    Row{826, "DROPOUT_FORWARD", "x =y =mask rate:f seed:i"},
    Row{827, "DROPOUT_BACKWARD", "g mask +dx"},
    Row{900, "MARKOV_COUNT", "sequence +counts order:i states:i"},
    Row{902, "MARKOV_NORMALIZE", "counts =table histories:i states:i"},
    Row{904, "MARKOV_PREDICT", "histories table =y order:i states:i"},
    Row{1200, "MATMUL_BIAS_RELU_FORWARD", "x w bias =y =pre"},
    Row{2000, "RMS_NORM_FORWARD", "x w =y =rstd eps:f plus_one:b"},
    Row{2001, "RMS_NORM_BACKWARD", "g x w rstd +dx +dw plus_one:b"},
    Row{2002, "CAUSAL_MASK_FORWARD", "x =y batch:i heads:i seq:i"},
    Row{2003, "CAUSAL_MASK_BACKWARD", "g +dx batch:i heads:i seq:i"},
    Row{2004, "ROPE_FORWARD", "x cos sin =y batch:i seq:i heads:i dim:i"},
    Row{2005, "ROPE_BACKWARD", "g cos sin +dx batch:i seq:i heads:i dim:i"},
    Row{2006, "CROSS_ENTROPY_FORWARD", "logits ids =loss"},
    Row{2007, "CROSS_ENTROPY_BACKWARD", "g logits ids +dx"},
    Row{2008, "ARGMAX_FORWARD", "x =y"},
};

Parameter parse_parameter(std::string text) {
  Parameter parameter;
  if (text.starts_with('=') || text.starts_with('+')) {
    parameter.access = text.starts_with('=') ? Access::kOverwrite : Access::kUpdate;
    text.erase(0, 1);
  }
  if (text.ends_with("[]")) parameter.type = OperandType::kTensorList;
  if (text.ends_with(":i")) parameter.type = OperandType::kInteger;
  if (text.ends_with(":f")) parameter.type = OperandType::kFloat;
  if (text.ends_with(":b")) parameter.type = OperandType::kFlag;
  parameter.name = text.substr(0, text.find_first_of("[:"));
  return parameter;
}

std::vector<Opcode> parse_rows() {
  std::vector<Opcode> opcodes;
  for (const Row& row : kRows) {
    Opcode& opcode = opcodes.emplace_back(Opcode{row.code, row.name, {}});
    for (const std::string& operand : split(row.operands, " ")) {
      opcode.parameters.push_back(parse_parameter(operand));
    }
  }
  return opcodes;
}

}  // namespace

const std::vector<Opcode>& all_opcodes() {
  static const std::vector<Opcode> opcodes = parse_rows();
  return opcodes;
}

const Opcode& opcode_named(const std::string& name) {
  const auto found = std::ranges::find(all_opcodes(), name, &Opcode::name);
  if (found == all_opcodes().end()) throw std::invalid_argument("no opcode is named " + name);
  return *found;
}

}  // namespace capstan::test
