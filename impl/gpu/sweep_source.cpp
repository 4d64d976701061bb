#include "gpu/sweep_source.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/sizes.h"
#include "base/text.h"
#include "gpu/dialect.h"
#include "gpu/formulas.h"
#include "gpu/scope.h"
#include "gpu/tiles.h"

namespace capstan::gpu {
namespace {

constexpr int kTermsInRun = 64;

// One node of the sweep.
struct Member {
  const Node& node;
  const Work& work;
  Recipe recipe = recipe_for(node);
  std::vector<std::string> names = operand_names(node, recipe);
};

// Every reduction comes first, since the whole team works on those and none reads what the sweep
// writes. One thread then takes the item through the nodes in order.
class SweepWriter {
 public:
  SweepWriter(const Sweep& sweep, const Blueprint& blueprint, const Target& target)
      : work_(sweep.work), target_(target), arguments_(blueprint) {}

  void add(const Member& member) {
    if (member.recipe.stores_own_results()) {
      shared_ += item_scope(member).block(member.recipe.body);
      scratch_bytes_ =
          target_.group_size * std::max(sizeof(double), element_bytes(member.node.dtype));
      return;
    }
    std::string source;
    if (member.work.reduces) {
      source = text("const {} total = {};\n", total_type(member), reduce(member));
    }
    NodeScope scope = item_scope(member);
    source += load_operands(member, scope);
    source += compute(member);
    alone_ += scope.block(source + store_outputs(member, scope));
  }

  SweepSource finish() && {
    std::string loop;
    int64_t groups = 0;
    if (work_.tiled) {
      groups = tile_count(work_, target_);
      loop = tile_loop(arguments_, work_, target_, shared_, alone_);
    } else if (work_.team.size > 1) {
      const int32_t teams = target_.group_size / work_.team.size;
      groups = divide_up(work_.items(), teams);
      loop = team_item(teams);
    } else {
      // Beyond a few groups for each compute unit, each thread takes several items.
      const int64_t most_threads = int64_t{target_.compute_units} * target_.group_size * 32;
      const int64_t span = divide_up(work_.items(), most_threads) * target_.group_size;
      groups = divide_up(work_.items(), span);
      loop = item_loop(span);
    }
    const bool shares = work_.tiled || work_.team.size > 1;
    return {before_ + loop, std::move(arguments_.numbers), std::move(arguments_.tensors), groups,
            shares ? scratch_bytes_ : 0};
  }

 private:
  static bool folds(const Node& node) {
    return node.primitive == Primitive::kFoldRows || node.primitive == Primitive::kFoldColumns;
  }

  static std::string_view total_type(const Member& member) {
    return folds(member.node) ? type_of(member.node.dtype) : arithmetic_type_of(member.node.dtype);
  }

  NodeScope scope_of(const Member& member) {
    return {arguments_, member.node, member.work, member.names};
  }

  NodeScope item_scope(const Member& member) {
    NodeScope scope = scope_of(member);
    scope.locate_item();
    return scope;
  }

  // One that all the nodes can see.
  std::string new_variable(std::string_view type) {
    std::string name = text("v{}", variable_count_++);
    before_ += text("{} {};\n", type, name);
    return name;
  }

  // Statements that set `term` to what the sum or fold takes at k.
  static std::string term_of(const Member& member) {
    const Node& node = member.node;
    const size_t count = folds(node) ? 1 : node.input_count - 1;
    std::string source = text("{} term;\n", type_of(node.dtype));
    std::vector<std::string> inputs;
    for (size_t i = 0; i < count; ++i) {
      source += text("const {0} {1} = {1}{2};\n", type_of(node.views[i].dtype), member.names[i],
                     member.recipe.at);
      inputs.push_back(converted(member.names[i], node.views[i].dtype, node.dtype));
    }
    return source + assign_formula("term", folds(node) ? kFormula<formula::Copy> : node.formula,
                                   node.dtype, inputs);
  }

  // A lane's terms are added in runs, so that rounding errors do not pile up in a deep product.
  static std::string product_loop(const Member& member, const std::string& total) {
    const Recipe& recipe = member.recipe;
    return text(
        "const u32 depth = live ? {0} : 0, run = {1} * team;\n"
        "for (u32 done = lane; done < depth; done += run) {{\n"
        "U partial = 0, first, factor;\n"
        "for (u32 k = done; k < min(depth, done + run); k += team) {{\n"
        "{{ {2} }}\nfirst = factor;\n{{ {3} }}\npartial = {4};\n}}\n"
        "{5} += partial;\n}}",
        recipe.depth, kTermsInRun, recipe.left, recipe.right,
        multiply_add(member.node, "first", "factor", "partial"), total);
  }

  // Gives an expression for the item's total.
  std::string reduce(const Member& member) {
    const Node& node = member.node;
    const Recipe& recipe = member.recipe;
    const std::string repeats = member.work.repeats > 1
                                    ? text("for (int repeat = 0; repeat < {}; ++repeat)\n",
                                           arguments_.number(member.work.repeats))
                                    : "";
    if (member.work.tiled) {
      shared_ = repeats + scope_of(member).block(tile_products(node, recipe, target_));
      before_ += tile_totals(node);
      scratch_bytes_ = tile_scratch_bytes(node, target_);
      return std::string(kTileTotal);
    }
    const std::string_view type = total_type(member);
    const std::string total = new_variable(type);
    scratch_bytes_ = std::max(scratch_bytes_, target_.group_size * element_bytes(node.dtype));
    if (folds(node)) {
      const auto fold = [&](const std::string& into, const std::string& other) {
        return assign_formula(into, node.formula, node.dtype, std::array{into, other});
      };
      // A team is never larger than its depth, so every lane has a term to start from.
      shared_ += item_scope(member).block(
          text("{0} = zero;\nEACH(k, {1}) {{\n{2}if (k == lane) {0} = term; else {3}}}\n"
               "MERGE_BEGIN({4}, {0})\n{5}MERGE_END({0})",
               total, recipe.depth, term_of(member), fold(total, "term"), type, fold("a", "b")));
      return total;
    }
    const std::string loop =
        recipe.form == Form::kProduct
            ? product_loop(member, total)
            : text("T lost = 0;\nEACH(k, {}) {{\n{}ADD_TO(T, {}, lost, term)\n}}", recipe.depth,
                   term_of(member), total);
    shared_ += text("{0} = 0;\n{1}{2}TEAM_SUM({3}, {0})\n", total, repeats,
                    item_scope(member).block(loop), type);
    return total;
  }

  // What a tied operand's element holds: a register, if the sweep has been there already.
  std::string current(const Member& member, const NodeScope& scope, int operand) const {
    const auto known = registers_.find(place_of(member.node.views[operand]));
    return known != registers_.end() ? known->second : scope.tied_element(operand);
  }

  // Declares a variable for each input in hand and for each output.
  std::string load_operands(const Member& member, const NodeScope& scope) const {
    const Node& node = member.node;
    std::string source;
    for (int operand = 0; operand < node.operand_count; ++operand) {
      if ((member.work.tied >> operand & 1) == 0) continue;
      const bool reads = operand < node.input_count || node.write == Write::kUpdate;
      source += text("{} {}{};\n", type_of(node.views[operand].dtype), member.names[operand],
                     reads ? " = " + current(member, scope, operand) : "");
    }
    return source;
  }

  std::string compute(const Member& member) {
    const Node& node = member.node;
    if (node.primitive == Primitive::kAdam || node.primitive == Primitive::kAdamW)
      return apply_adam(node.dtype, adam_rates(member));
    if (node.primitive != Primitive::kMap) return member.recipe.body + "\n";
    const std::string_view type = type_of(node.dtype);
    std::string source = text("{} result;\n", type);
    std::vector<std::string> inputs;
    for (int i = 0; i < node.input_count; ++i) {
      inputs.push_back(text("in{}", i));
      source += text("const {} in{} = {};\n", type, i,
                     converted(member.names[i], node.views[i].dtype, node.dtype));
    }
    return source + assign_formula("result", node.formula, node.dtype, inputs) +
           text("y = {};\n", converted("result", node.dtype, node.output().dtype));
  }

  // The members of AdamRates, worked out once for all of a thread's items.
  std::vector<std::string> adam_rates(const Member& member) {
    constexpr std::string_view kShrink = "1 - rates[0] * decay[0]";
    const bool decays_first = member.node.primitive == Primitive::kAdamW;
    std::vector<std::string> rates;
    std::string source;
    for (const std::string_view value : std::array<std::string_view, 7>{
             "rates[1]", "rates[2]", "rates[3]",
             "rates[0] / NAMED(shortfall, T)(rates[1], step[0])",
             "1 / sqrt(NAMED(shortfall, T)(rates[2], step[0]))", decays_first ? kShrink : "1",
             decays_first ? "1" : kShrink}) {
      source +=
          text("{} = {};\n", rates.emplace_back(new_variable(type_of(member.node.dtype))), value);
    }
    before_ += scope_of(member).block(source);
    return rates;
  }

  std::string store_outputs(const Member& member, const NodeScope& scope) {
    const Node& node = member.node;
    const Program& program = arguments_.blueprint().program;
    std::string source;
    for (int operand = node.input_count; operand < node.operand_count; ++operand) {
      const View& view = node.views[operand];
      const std::string kept = new_variable(type_of(view.dtype));
      source += text("{} = {};\n", kept,
                     scope.merged(current(member, scope, operand), member.names[operand]));
      if (!program.is_temporary(view.slot) || program.slots[view.slot].elements > 0)
        source += text("{} = {};\n", scope.tied_element(operand), kept);
      registers_[place_of(view)] = kept;
    }
    return source;
  }

  // Teams with no item left still meet the barriers.
  std::string team_item(int32_t teams) {
    const auto [size, spacing] = work_.team;
    return text(
        "const u32 team = {}, spacing = {}, lane = THREAD_ID / spacing % team;\n"
        "const u32 wanted = group * {} + {}, last = {};\n"
        "const bool live = wanted <= last, leads = live && lane == 0;\n"
        "const u32 e = min(wanted, last);\n{}if (leads) {{\n{}}}\n",
        size, spacing, teams, spacing > 1 ? "THREAD_ID % spacing" : "THREAD_ID / team",
        arguments_.number(work_.items() - 1), shared_, alone_);
  }

  std::string item_loop(int64_t span) {
    const std::string each = arguments_.number(span);
    return text(
        "const u32 team = 1, spacing = 1, lane = 0;\n"
        "const bool live = true, leads = true;\n"
        "const u32 stop = min((group + 1) * {0}, (u32){1});\n"
        "for (u32 e = group * {0} + THREAD_ID; e < stop; e += GROUP) {{\n{2}{3}}}\n",
        each, arguments_.number(work_.items()), shared_, alone_);
  }

  const Work& work_;
  const Target& target_;
  Arguments arguments_;
  std::string before_;  // the items
  std::string shared_;  // by an item's team
  std::string alone_;
  std::map<View, std::string> registers_;  // by place
  int variable_count_ = 0;
  size_t scratch_bytes_ = 0;
};

}  // namespace

SweepSource write_sweep(const Sweep& sweep, std::span<const Work> works, const Blueprint& blueprint,
                        const Target& target) {
  SweepWriter writer(sweep, blueprint, target);
  for (const int32_t index : sweep.nodes)
    writer.add({blueprint.program.nodes[index], works[index]});
  return std::move(writer).finish();
}

}  // namespace capstan::gpu
