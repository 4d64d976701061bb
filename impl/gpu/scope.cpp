#include "gpu/scope.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "gpu/dialect.h"
#include "gpu/formulas.h"

namespace capstan::gpu {
namespace {

bool is_in_name(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// The first of `wanted` that is outside all brackets.
size_t find_outside_brackets(std::string_view source, char wanted) {
  int depth = 0;
  for (size_t at = 0; at < source.size(); ++at) {
    if (depth == 0 && source[at] == wanted) return at;
    if (source[at] == '(' || source[at] == '[') ++depth;
    if (source[at] == ')' || source[at] == ']') --depth;
  }
  return std::string_view::npos;
}

}  // namespace

std::string Arguments::number(int64_t value) {
  numbers.push_back(static_cast<int32_t>(value));
  return text("n[{}]", numbers.size() - 1);
}

std::string Arguments::memory(int32_t slot) {
  const Program& program = blueprint_.program;
  if (slot == Program::kScalarSlot) return "control";
  if (program.is_temporary(slot)) {
    const size_t offset = blueprint_.temporaries.offsets[slot - program.first_temporary()];
    return text("(temporaries + (u64){} * {})",
                number(static_cast<int64_t>(offset) / kTemporaryAlignment), kTemporaryAlignment);
  }
  if (std::ranges::count(tensors, slot) == 0) tensors.push_back(slot);
  return text("m{}", std::ranges::find(tensors, slot) - tensors.begin());
}

NodeScope::NodeScope(Arguments& arguments, const Node& node, const Work& work,
                     const std::vector<std::string>& operands)
    : arguments_(arguments), node_(node), work_(work), operands_(operands) {
  synonyms_ = {
      {"T", std::string(type_of(part_of(node.dtype)))},
      {"U", std::string(arithmetic_type_of(node.dtype))},
      {"parts", kind_of(node.dtype) == Kind::kComplex ? "2" : "1"},
      {"zero", zero_of(node.dtype)},
      {"ADD_TO", kind_of(node.dtype) <= Kind::kInteger ? "ADD_INTEGER" : "ADD_REAL"},
  };
  for (int operand = 0; operand < node.operand_count; ++operand) define_operand(operand);
  if (node.batch >= 0) define_batch();
  if (node.window >= 0) define_window(arguments.blueprint().program.windows[node.window]);
  define_number("classes", work.rows);
  define_number("instruction", node.instruction);
  define("fault", "GLOBAL int*", [this] {
    const Blueprint& blueprint = arguments_.blueprint();
    const auto check =
        std::ranges::lower_bound(blueprint.checks, &node_ - blueprint.program.nodes.data());
    const size_t first =
        blueprint.first_fault_word + (check - blueprint.checks.begin()) * kFaultWordCount;
    return "control + " + arguments_.number(static_cast<int64_t>(first));
  });
  define("starts_zero", "int", [this] {
    const Blueprint& blueprint = arguments_.blueprint();
    const auto flag = std::ranges::lower_bound(blueprint.zero_flags, node_.output().slot);
    return text("control[{}]", arguments_.number(static_cast<int64_t>(blueprint.first_zero_flag) +
                                                 (flag - blueprint.zero_flags.begin())));
  });
}

void NodeScope::define(const std::string& name, std::string_view type,
                       std::function<std::string()> value) {
  undeclared_[name] = [name, type = std::string(type), value = std::move(value)] {
    return text("{} const {} = {};\n", type, name, value());
  };
}

void NodeScope::define_number(const std::string& name, int64_t value) {
  define(name, "int", [this, value] { return arguments_.number(value); });
}

void NodeScope::define_operand(int operand) {
  const View& view = node_.views[operand];
  const std::string& name = operands_[operand];
  define_number(name + "_rows", view.rows);
  define_number(name + "_cols", view.cols);
  define_number(name + "_row_stride", view.row_stride);
  define_number(name + "_col_stride", view.col_stride);
  const std::string type = text("GLOBAL {}*", type_of(view.dtype));
  define(name + "_start", type, [this, operand, type, &view] {
    std::string start = text("({}){}", type, arguments_.memory(view.slot));
    start += " + " + arguments_.number(view.offset);
    if (node_.batch < 0) return start;
    const auto& axes = arguments_.blueprint().program.batches[node_.batch].axes;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const int32_t stride = axes[axis].strides[operand];
      if (stride != 0) start += text(" + along{} * {}", axis, arguments_.number(stride));
    }
    return start;
  });
}

void NodeScope::define_batch() {
  const auto& axes = arguments_.blueprint().program.batches[node_.batch].axes;
  // The axes that add up come last, and are counted by `repeat`.
  int32_t kept = 1;
  int32_t added = 1;
  for (size_t axis = axes.size(); axis-- > 0;) {
    const bool adds = axes[axis].strides[node_.input_count] == 0;
    const int32_t extent = axes[axis].extent;
    int32_t& inner = adds ? added : kept;
    define(text("along{}", axis), "int", [=, this, step = inner] {
      std::string index = adds ? "repeat" : "outer";
      if (step > 1) index += " / " + arguments_.number(step);
      return axis > 0 ? index + " % " + arguments_.number(extent) : index;
    });
    inner *= extent;
  }
}

void NodeScope::define_window(const Window& w) {
  for (const auto& [name, value] : {std::pair{"height", w.height},
                                    {"width", w.width},
                                    {"out_height", w.out_height},
                                    {"out_width", w.out_width},
                                    {"top", w.top},
                                    {"left", w.left}}) {
    define_number(name, value);
  }
  // These are divisors, which cost little only when the compiler knows them.
  for (const auto& [name, value] : {std::pair{"kernel_height", w.kernel_height},
                                    {"kernel_width", w.kernel_width},
                                    {"stride_height", w.stride_height},
                                    {"stride_width", w.stride_width},
                                    {"dilation_height", w.dilation_height},
                                    {"dilation_width", w.dilation_width}}) {
    synonyms_[name] = std::to_string(value);
  }
  synonyms_["area"] = std::to_string(int64_t{w.kernel_height} * w.kernel_width);
  const int64_t reach = std::max(
      {int64_t{w.out_height} * w.stride_height, int64_t{w.out_width} * w.stride_width,
       int64_t{w.kernel_height} * w.dilation_height, int64_t{w.kernel_width} * w.dilation_width,
       int64_t{std::max({w.top, w.left, w.height, w.width})}});
  synonyms_["Coordinate"] = reach < INT32_MAX / 4 ? "int" : "i64";
}

void NodeScope::locate_item() {
  const bool batched = node_.batch >= 0;
  define_number("item_cols", work_.cols);
  define_number("item_rows", work_.rows);
  const std::string row = work_.cols > 1 ? "e / item_cols" : "e";
  const bool one_row = work_.rows == 1;
  std::string i = one_row ? "0" : row + (batched ? " % item_rows" : "");
  std::string j = work_.cols == 1 ? "0" : (one_row && !batched ? "e" : "e % item_cols");
  define("i", "int", [i] { return i; });
  define("j", "int", [j] { return j; });
  define("outer", "int", [=] { return one_row ? row : row + " / item_rows"; });
  define("position", "u32", [this] {
    return text("&{} - {}_start", tied_element(node_.input_count), operands_.back());
  });
}

std::string NodeScope::tied_element(int operand) const {
  const bool flat = node_.batch < 0 && node_.views[operand].is_dense();
  return operands_[operand] + (flat ? "[e]" : "[i, j]");
}

std::string NodeScope::merged(const std::string& old, const std::string& result) const {
  // Adding a zero, as to stored zeros, turns -0 into 0.
  if (node_.write == Write::kAccumulate) return text("{} + {}", old, result);
  if (node_.write == Write::kAccumulateOnZero) return text("0 + {}", result);
  if (node_.write != Write::kAccumulateMaybeZero) return result;
  return text("(starts_zero ? 0 : {}) + {}", old, result);
}

std::string NodeScope::block(std::string_view source) {
  const std::string body = expand(source);
  return text("{{\n{}{}\n}}\n", declarations_, body);
}

std::string NodeScope::expand(std::string_view source) {
  std::string result;
  while (!source.empty()) {
    const size_t length = std::ranges::find_if_not(source, is_in_name) - source.begin();
    const std::string_view name = source.substr(0, std::max<size_t>(length, 1));
    source.remove_prefix(name.size());
    const auto operand = std::ranges::find(operands_, name);
    const bool is_element = operand != operands_.end() && source.starts_with('[');
    if (!is_element && name != "STORE") {
      result += length > 0 ? expand_name(name) : std::string(name);
      continue;
    }
    const std::string_view inside =
        source.substr(1, find_outside_brackets(source.substr(1), is_element ? ']' : ')'));
    source.remove_prefix(inside.size() + 2);
    if (is_element) {
      result += expand_element(static_cast<int>(operand - operands_.begin()), inside);
    } else {
      const std::string place(inside.substr(0, find_outside_brackets(inside, ',')));
      result +=
          expand(place + " = " + merged(place, text("({})", inside.substr(place.size() + 1))));
    }
  }
  return result;
}

std::string NodeScope::expand_element(int operand, std::string_view indices) {
  const View& view = node_.views[operand];
  const std::string& name = operands_[operand];
  const size_t comma = find_outside_brackets(indices, ',');
  if (comma == std::string_view::npos) return expand(text("{}_start[{}]", name, indices));
  std::string offset;
  for (const int axis : {0, 1}) {
    if (view.extent(axis) <= 1 || view.stride(axis) == 0) continue;
    offset += text("{}(int)({})", offset.empty() ? "" : " + ",
                   axis == 0 ? indices.substr(0, comma) : indices.substr(comma + 2));
    if (view.stride(axis) != 1) offset += text(" * {}_{}_stride", name, axis == 0 ? "row" : "col");
  }
  return expand(text("{}_start[{}]", name, offset.empty() ? "0" : offset));
}

std::string NodeScope::expand_name(std::string_view name) {
  if (const auto synonym = synonyms_.find(name); synonym != synonyms_.end()) return synonym->second;
  if (const auto found = undeclared_.find(name); found != undeclared_.end()) {
    // Expanding it first declares whatever it needs.
    const std::string declaration = expand(undeclared_.extract(found).mapped()());
    declarations_ += declaration;
  }
  return std::string(name);
}

}  // namespace capstan::gpu
