#include "array/array_op.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "array/ops/families.h"
#include "base/error.h"

namespace capstan {
namespace {

struct Table {
  std::vector<ArrayOp> ops;
  std::unordered_map<std::string_view, const ArrayOp*> by_name;

  Table() {
    namespace a = array_ops;
    for (const auto family :
         {a::creation, a::elementwise, a::activation,  a::reduction, a::shape,         a::indexing,
          a::sorting,  a::product,     a::blas,        a::routines,  a::factorisation, a::solving,
          a::measures, a::convolution, a::pooling,     a::packed,    a::norm,          a::loss,
          a::random,   a::optimizer,   a::user_kernel, a::sparse}) {
      std::ranges::move(family(), std::back_inserter(ops));
    }
    std::ranges::stable_sort(ops, {}, &ArrayOp::code);
    for (const ArrayOp& op : ops) by_name.emplace(op.name, &op);
  }
};

// Never destroyed: another thread may still be using it while the process exits.
const Table& table() {
  static const Table* const instance = new Table;
  return *instance;
}

bool remove_suffix(std::string_view& word, std::string_view suffix) {
  const bool found = word.ends_with(suffix);
  if (found) word.remove_suffix(suffix.size());
  return found;
}

double parse_default(std::string_view digits) {
  double value = 0;
  fast_float::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

template <class T>
void complete_list(std::vector<T>& values, const std::vector<Parameter>& parameters,
                   const char* kind) {
  const bool open = !parameters.empty() && parameters.back().is_list;
  if (!open && values.size() > parameters.size()) {
    fail(Status::kInvalidArgument, "it takes {} {}(s) but was given {}", parameters.size(), kind,
         values.size());
  }
  for (size_t i = values.size(); i < parameters.size() - (open ? 1 : 0); ++i) {
    const std::optional<double>& fallback = parameters[i].default_value;
    if (!fallback) fail(Status::kInvalidArgument, "the {} {} is missing", kind, parameters[i].name);
    values.push_back(static_cast<T>(*fallback));
  }
}

}  // namespace

ArrayOp::ArrayOp(int32_t opcode, std::string_view op_name, std::string_view operand_list,
                 std::string_view documentation, Lower lowering, Gradient gradient_rule)
    : code(opcode),
      name(op_name),
      signature(operand_list),
      doc(documentation),
      lower(lowering),
      gradient(gradient_rule) {
  std::vector<Parameter>* tensors = &inputs;
  for (std::string_view word : split(operand_list, ' ')) {
    if (word == "->") {
      tensors = &results;
      continue;
    }
    Parameter parameter;
    if (const size_t equals = word.find('='); equals != std::string_view::npos) {
      parameter.default_value = parse_default(word.substr(equals + 1));
      word = word.substr(0, equals);
    }
    if (const size_t colon = word.find(':'); colon != std::string_view::npos) {
      parameter.type = word.substr(colon + 1);
      word = word.substr(0, colon);
    }
    parameter.is_list = remove_suffix(parameter.type, "s") || remove_suffix(word, "[]");
    parameter.is_optional = remove_suffix(word, "?");
    parameter.name = word;
    if (parameter.type == "tensor") {
      tensors->push_back(parameter);
    } else {
      (parameter.type == "float" ? floats : ints).push_back(parameter);
    }
  }
  if (results.empty()) results.push_back({.name = "y"});
}

ArrayOp::ArrayOp(int32_t opcode, std::string_view op_name, std::string_view operand_list,
                 std::string_view documentation, Expand expansion)
    : ArrayOp(opcode, op_name, operand_list, documentation, nullptr, nullptr) {
  expand = expansion;
}

void ArrayOp::complete(Attributes& attributes) const {
  complete_list(attributes.ints, ints, "integer");
  complete_list(attributes.floats, floats, "float");
}

std::span<const ArrayOp> all_array_ops() {
  const std::vector<ArrayOp>& ops = table().ops;
  return {std::ranges::upper_bound(ops, ArrayOp::kInternal, {}, &ArrayOp::code), ops.end()};
}

const ArrayOp& array_op(int32_t code) {
  const std::span<const ArrayOp> ops = all_array_ops();
  const auto found = std::ranges::lower_bound(ops, code, {}, &ArrayOp::code);
  if (found == ops.end() || found->code != code) {
    fail(Status::kInvalidArgument, "{} is not the opcode of a typed op", code);
  }
  return *found;
}

const ArrayOp& array_op(std::string_view name) {
  const auto found = table().by_name.find(name);
  if (found == table().by_name.end()) fail(Status::kInternal, "there is no op named {}", name);
  return *found->second;
}

}  // namespace capstan
