#include "cpu/abreast.h"

#include <algorithm>

#include "cpu/call.h"

namespace capstan::cpu {
namespace {

bool is_small_product(const Node& node) {
  constexpr int64_t kMostSpanned = 128;
  constexpr int64_t kMostTerms = 1024;
  const auto is_compact = [](const View& x) { return x.end() - x.offset <= kMostSpanned; };
  return std::ranges::all_of(node.operands(), is_compact) && node.output().is_dense() &&
         node.views[0].elements() * node.output().cols <= kMostTerms;
}

bool is_small_and_depthwise(const Node& node, const Window& window) {
  const auto has_one_channel = [](const View& x) { return x.rows == 1 && x.cols > 0; };
  const int64_t height = window.height + 2 * int64_t{window.top};
  const int64_t width = window.width + 2 * int64_t{window.left};
  return std::ranges::all_of(node.operands(), has_one_channel) && height * width <= kMostAbreast;
}

}  // namespace

bool runs_abreast(const Node& node, const Program& program) {
  using enum Primitive;
  constexpr int32_t kFewestLanes = 8;
  if (node.primitive == kSolveSmall) return true;
  if (node.batch < 0 || kind_of(node.dtype) != Kind::kReal) return false;
  const Batch::Axis& innermost = program.batches[node.batch].axes.back();
  if (innermost.extent < kFewestLanes || innermost.strides[node.input_count] == 0) return false;
  if (node.primitive == kGemm) return is_small_product(node);
  const bool convolves = node.primitive == kConvolve || node.primitive == kConvolveInputGradient ||
                         node.primitive == kConvolveKernelGradient;
  return convolves && is_small_and_depthwise(node, program.windows[node.window]);
}

}  // namespace capstan::cpu
