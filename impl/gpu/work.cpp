#include "gpu/work.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/sizes.h"

namespace capstan::gpu {
namespace {

// How many threads read memory together.
constexpr int32_t kWarp = 32;

// About as many threads as keep the device busy.
int64_t enough_threads(const Target& target) {
  return int64_t{target.compute_units} * target.group_size * 2;
}

// For sums whose terms are neighbours in memory.
Team team_along(const Work& work, const Target& target) {
  if (work.depth < kWarp) return {};
  const bool starved = work.items() * kWarp < enough_threads(target);
  const bool whole_group = work.depth >= (starved ? 4 : 32) * target.group_size;
  return {whole_group ? target.group_size : std::min(kWarp, target.group_size)};
}

// For sums whose results are neighbours.
Team team_across(const Work& work, const Target& target) {
  if (work.cols < kWarp / 4) return team_along(work, target);
  if (work.depth < kWarp || work.items() >= enough_threads(target)) return {};
  const int32_t spacing = std::min(work.depth < 512 ? kWarp : kWarp / 4, target.group_size);
  return {target.group_size / spacing, spacing};
}

int64_t product_depth(const Node& node, const Program& program) {
  if (node.primitive == Primitive::kGemm) return node.views[0].cols;
  if (node.primitive != Primitive::kConvolveInputGradient) return node.views[1].cols;
  const Window& window = program.windows[node.window];
  return int64_t{node.views[1].rows} * window.kernel_height * window.kernel_width;
}

// How many of the node's batch add up in each output.
int32_t repeats_of(const Node& node, const Program& program) {
  int32_t repeats = 1;
  if (node.batch < 0) return repeats;
  for (const Batch::Axis& axis : program.batches[node.batch].axes) {
    if (axis.strides[node.input_count] == 0) repeats *= axis.extent;
  }
  return repeats;
}

bool is_worth_tiling(const Work& work, const Target& target) {
  return std::min<int64_t>({work.rows, work.cols, work.depth}) >= 16 &&
         tile_count(work, target) * 4 >= target.compute_units;
}

}  // namespace

int32_t tile_side(const Target& target) {
  return kBlock << std::countr_zero(static_cast<uint32_t>(target.group_size)) / 2;
}

int64_t tile_count(const Work& work, const Target& target) {
  const int64_t side = tile_side(target);
  return work.batch * divide_up(work.rows, side) * divide_up(work.cols, side);
}

bool right_runs_along_depth(const Node& node) {
  if (node.primitive == Primitive::kGemm) return node.views[1].col_stride != 1;
  return node.primitive == Primitive::kConvolveKernelGradient;
}

Work work_of(const Node& node, const Program& program, const Recipe& recipe, const Target& target) {
  const bool is_stored = !recipe.stores_own_results();
  const View& x = node.views[0];
  const View& domain = is_stored || recipe.form == Form::kScatter ? node.output() : x;
  Work work{.repeats = repeats_of(node, program), .rows = domain.rows, .cols = domain.cols};
  work.batch = program.repeats(node) / work.repeats;
  if (is_stored) work.tied = recipe.in_hand | UINT8_MAX << node.input_count;
  work.reduces = recipe.form == Form::kReduction || recipe.form == Form::kProduct;

  if (recipe.form == Form::kReduction) {
    const bool along =
        node.primitive == Primitive::kSumRows || node.primitive == Primitive::kFoldRows;
    work.depth = along ? x.cols : x.rows;
    work.team = along ? team_along(work, target) : team_across(work, target);
  } else if (recipe.form == Form::kProduct) {
    work.depth = product_depth(node, program);
    work.tiled = is_worth_tiling(work, target);
    if (!work.tiled)
      work.team =
          right_runs_along_depth(node) ? team_along(work, target) : team_across(work, target);
  } else if (recipe.form == Form::kRows) {
    work.depth = std::exchange(work.cols, 1);
    work.team = team_along(work, target);
  } else if (recipe.form == Form::kColumns) {
    work.depth = std::exchange(work.rows, 1);
  } else if (recipe.form == Form::kMatrix || recipe.form == Form::kSharedMatrix) {
    work.cols = 1;
    work.depth = std::exchange(work.rows, 1);
    if (recipe.form == Form::kSharedMatrix) work.team = team_along(work, target);
  } else if (recipe.form == Form::kScatter) {
    // Every class of rows scans all the indices, so there are only as many as can run at once.
    const int64_t wanted =
        enough_threads(target) / std::max<int64_t>(1, int64_t{work.batch} * work.cols);
    work.rows = static_cast<int32_t>(std::bit_floor(
        static_cast<uint64_t>(std::clamp<int64_t>(wanted, 1, std::max(1, work.rows)))));
    work.depth = x.rows;
  }
  if (work.team.size == 1) work.team = {};
  return work;
}

}  // namespace capstan::gpu
