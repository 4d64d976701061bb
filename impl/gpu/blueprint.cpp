#include "gpu/blueprint.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/sizes.h"
#include "base/text.h"
#include "gpu/dialect.h"
#include "gpu/fusion.h"
#include "gpu/simplify.h"
#include "gpu/sweep_source.h"

namespace capstan::gpu {
namespace {

// OpenCL promises room for 128 pointers.
constexpr size_t kMostTensors = 120;
// Different sweeps in one kernel each get the registers of the greediest, and lengthen its build.
constexpr size_t kMostFamilies = 6;
constexpr int64_t kMostSharedWork = 1 << 24;

struct Written {
  const Sweep* sweep;
  SweepSource source;
};

bool is_large(const Written& written) {
  return written.sweep->work.items() * written.sweep->work.depth > kMostSharedWork;
}

// How many of the sweeps, which are sorted by source, go in one launch.
size_t count_sharing(std::span<const Written> sweeps) {
  size_t tensors = 0;
  size_t families = 0;
  int64_t groups = 0;
  bool large = false;
  for (size_t i = 0; i < sweeps.size(); ++i) {
    if (i == 0 || sweeps[i].source.text != sweeps[i - 1].source.text) ++families;
    tensors += sweeps[i].source.tensors.size();
    groups += sweeps[i].source.groups;
    large = large || is_large(sweeps[i]);
    if (i > 0 && (tensors > kMostTensors || families > (large ? 1 : kMostFamilies) ||
                  groups > INT32_MAX || i == kMostTensors)) {
      return i;
    }
  }
  return sweeps.size();
}

// A launch's numbers start with the first group of each of its sweeps. Sweeps with the same source
// are a family, which shares one copy of it: only the arguments are chosen by group.
std::string kernel_text(std::span<const Written> sweeps) {
  std::string branches;
  size_t tensor = 0;
  size_t number = sweeps.size();
  size_t scratch_bytes = 1;
  for (size_t first = 0, next = 0; first < sweeps.size(); first = next) {
    const SweepSource& source = sweeps[first].source;
    std::string choices;
    for (size_t m = 0; m < source.tensors.size(); ++m) choices += text("GLOBAL u8* m{};\n", m);
    for (; next < sweeps.size() && sweeps[next].source.text == source.text; ++next) {
      if (next > first) choices += text("if (GROUP_ID >= (u32)starts[{}]) ", next);
      choices += text("{{ group = GROUP_ID{}; n = starts + {};",
                      next > 0 ? text(" - starts[{}]", next) : "", number);
      for (size_t m = 0; m < source.tensors.size(); ++m)
        choices += text(" m{} = t{};", m, tensor++);
      choices += " }\n";
      number += source.numbers.size();
    }
    if (next < sweeps.size()) branches += text("if (GROUP_ID < (u32)starts[{}]) ", next);
    branches += text("{{\n{}{}}}{}", choices, source.text, next < sweeps.size() ? " else " : "\n");
    scratch_bytes = std::max(scratch_bytes, source.scratch_bytes);
  }
  std::string parameters;
  for (size_t t = 0; t < tensor; ++t) parameters += text("GLOBAL u8* t{}, ", t);
  return text(
      "(GLOBAL int* RESTRICT control, GLOBAL u8* temporaries, {}int first_number) {{\n"
      "SHARED u64 scratch[{}];\n"
      "GLOBAL const int* const starts = control + first_number;\n"
      "GLOBAL const int* n;\n"
      "u32 group;\n{}}}\n",
      parameters, divide_up(static_cast<int64_t>(scratch_bytes), sizeof(uint64_t)), branches);
}

class Drafter {
 public:
  Drafter(Program program, const Target& target)
      : blueprint_{std::move(program)}, target_(target) {}

  Blueprint run(const std::function<bool(const Node&)>& is_served) && {
    Program& program = blueprint_.program;
    const std::vector<bool> served = simplify(program, is_served);
    for (size_t index = 0; index < served.size(); ++index) {
      const Node& node = program.nodes[index];
      works_.push_back(served[index] ? Work() : work_of(node, program, recipe_for(node), target_));
    }
    const std::vector<Sweep> sweeps = fuse_into_sweeps(program, works_, served, target_.fuse);
    drop_unstored(program, works_, sweeps);
    std::vector<StagedNode> order;
    for (const Sweep& sweep : sweeps) {
      for (const int32_t node : sweep.nodes) order.push_back({sweep.stage, node});
    }
    blueprint_.temporaries = lay_out_temporaries(program, order, kTemporaryAlignment);
    start_control_block();
    for (auto first = sweeps.begin(); first != sweeps.end();) {
      const auto next =
          std::ranges::upper_bound(first, sweeps.end(), first->stage, {}, &Sweep::stage);
      add_stage({std::exchange(first, next), next});
    }
    return std::move(blueprint_);
  }

 private:
  void start_control_block() {
    const std::vector<Node>& nodes = blueprint_.program.nodes;
    std::vector<int32_t>& flags = blueprint_.zero_flags;
    for (const Node& node : nodes) {
      if (node.write == Write::kAccumulateMaybeZero) flags.push_back(node.output().slot);
    }
    std::ranges::sort(flags);
    flags.erase(std::ranges::unique(flags).begin(), flags.end());
    std::vector<int32_t>& control = blueprint_.control = blueprint_.program.scalars;
    blueprint_.first_zero_flag = control.size();
    control.resize(control.size() + flags.size());
    for (int32_t index = 0; index < std::ssize(nodes); ++index) {
      if (traits_of(nodes[index].primitive).checks) blueprint_.checks.push_back(index);
    }
    blueprint_.first_fault_word = control.size();
    control.resize(control.size() + blueprint_.checks.size() * kFaultWordCount);
  }

  void add_stage(std::span<const Sweep> sweeps) {
    std::vector<Written> written;
    for (const Sweep& sweep : sweeps) {
      if (sweep.served) {
        blueprint_.launches.push_back({Launch::kServed, sweep.nodes});
      } else {
        written.push_back({&sweep, write_sweep(sweep, works_, blueprint_, target_)});
      }
    }
    std::ranges::stable_sort(written, {},
                             [](const Written& w) -> const std::string& { return w.source.text; });
    for (std::span<const Written> rest = written; !rest.empty();) {
      const size_t count = count_sharing(rest);
      add_launch(rest.first(count));
      rest = rest.subspan(count);
    }
  }

  void add_launch(std::span<const Written> sweeps) {
    const auto [known, added] = kernel_numbers_.try_emplace(
        kernel_text(sweeps), static_cast<int32_t>(blueprint_.kernels.size()));
    if (added) blueprint_.kernels.push_back(known->first);
    std::vector<int32_t>& control = blueprint_.control;
    Launch launch{.kernel = known->second, .first_number = static_cast<int32_t>(control.size())};
    for (const Written& written : sweeps) {
      control.push_back(static_cast<int32_t>(launch.groups));
      launch.groups += written.source.groups;
    }
    for (const auto& [sweep, source] : sweeps) {
      control.insert(control.end(), source.numbers.begin(), source.numbers.end());
      launch.tensors.insert(launch.tensors.end(), source.tensors.begin(), source.tensors.end());
      launch.nodes.insert(launch.nodes.end(), sweep->nodes.begin(), sweep->nodes.end());
    }
    blueprint_.launches.push_back(std::move(launch));
  }

  Blueprint blueprint_;
  const Target& target_;
  std::vector<Work> works_;  // by node
  std::unordered_map<std::string, int32_t> kernel_numbers_;
};

bool needs_float64(const Node& node) {
  // A transpose only borrows the dtype of its size, and a wide integer is halved through a double.
  const bool halves =
      kind_of(node.output().dtype) == Kind::kHalf && kind_of(node.views[0].dtype) == Kind::kInteger;
  return halves || (node.primitive != Primitive::kTranspose && is_double_precision(node.dtype)) ||
         std::ranges::any_of(node.operands(), is_double_precision, &View::dtype);
}

}  // namespace

bool can_generate(const Node& node, const Target& target) {
  const bool known =
      node.primitive == Primitive::kTranspose || recipe_for(node).form != Form::kNone;
  return known && (target.has_float64 || !needs_float64(node));
}

Blueprint draw_up(Program program, const Target& target,
                  const std::function<bool(const Node&)>& is_served) {
  return Drafter(std::move(program), target).run(is_served);
}

std::string kernel_name(const std::string& kernel) {
  return text("capstan_{:016x}", std::hash<std::string>()(kernel));
}

std::string module_source(std::span<const std::string* const> kernels, const Target& target) {
  std::string source = prelude(target);
  for (const std::string* kernel : kernels)
    source += text("\nKERNEL {}{}", kernel_name(*kernel), *kernel);
  return source;
}

}  // namespace capstan::gpu
