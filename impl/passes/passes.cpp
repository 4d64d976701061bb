#include "passes/passes.h"

#include <array>

#include "base/error.h"

namespace capstan {
namespace {

struct Pass {
  std::string_view name;
  bool Passes::* enabled;
  void (*run)(Program&);
};

// In the order that they run.
constexpr std::array kPasses{
    Pass{"dead_code", &Passes::dead_code, remove_dead_code},
    Pass{"reuse_memory", &Passes::reuse_memory, recompute},
    Pass{"reuse_memory", &Passes::reuse_memory, reuse_memory},
    Pass{"merge_updates", &Passes::merge_updates, merge_updates},
    Pass{"split_joins", &Passes::split_joins, split_joins},
    Pass{"batch_products", &Passes::batch_products, batch_products},
    Pass{"split_depth", &Passes::split_depth, split_depth},
    Pass{"place_results", &Passes::place_results, place_results},
    Pass{"zero_bits", &Passes::zero_bits, elide_zeros},
    Pass{"fuse", &Passes::fuse, nullptr},
};

}  // namespace

Passes Passes::without(std::string_view names) {
  Passes passes;
  for (const std::string_view name : split(names, ',')) {
    bool known = false;
    for (const Pass& pass : kPasses) {
      if (name != pass.name && name != "all") continue;
      passes.*pass.enabled = false;
      known = true;
    }
    if (!known) fail(Status::kInvalidArgument, "there is no pass named {}", quote(name));
  }
  return passes;
}

void optimise(Program& program, const Passes& passes) {
  // A pass takes nodes one by one, and would part those of a launch.
  if (!program.user_launches.empty()) return;
  for (const Pass& pass : kPasses) {
    if (passes.*pass.enabled && pass.run != nullptr) pass.run(program);
  }
}

}  // namespace capstan
