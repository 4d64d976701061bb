#include "cpu/cost.h"

#include <algorithm>
#include <initializer_list>

#include "base/sizes.h"
#include "cpu/abreast.h"

namespace capstan::cpu {
namespace {

constexpr double kInstructionNs = 0.1;  // of one vector instruction among many
constexpr double kMoveNs = 0.025;       // of one element to or from the second-level cache
constexpr double kCachedElements = 256 << 10;
constexpr int32_t kLineFloats = 16;  // parts that share no cache line

constexpr uint8_t operands(std::initializer_list<int> indices) {
  unsigned mask = 0;
  for (const int index : indices) mask |= 1U << index;
  return static_cast<uint8_t>(mask);
}

// Every operand that runs along the axis with the first output.
uint8_t matching(const Node& node, int axis) {
  unsigned mask = 0;
  for (int i = 0; i < node.operand_count; ++i) {
    if (node.views[i].extent(axis) == node.output().extent(axis)) mask |= 1U << i;
  }
  return static_cast<uint8_t>(mask);
}

class Estimator {
 public:
  Estimator(const Node& node, const Program& program, const Target& target)
      : node_(node),
        program_(program),
        target_(is_double_precision(node.dtype) ? target.float64 : target.float32) {}

  Cost run() const {
    using enum Primitive;
    switch (node_.primitive) {
      case kMap:
        return by_rows_or_cols(sweep(node_.output(), map_instructions()) / (is_of_bytes() ? 4 : 1));
      case kTranspose:
        return {sweep(node_.output(), 4), true, {cut(0, kLineFloats), cut(1, kLineFloats)}};
      case kSumRows:
        return by_rows(sweep(node_.views[0], cost_of(node_.formula) + 1) + 3 * rows());
      case kSumColumns:
        return {sweep(node_.views[0], cost_of(node_.formula) + 1),
                false,
                {Cut{}, cut(1, 4 * kLineFloats)}};
      case kGemm:
        return product();
      case kLayeredGemm:
        return layered_product();
      case kLoadBlock:
        return {2 * kMoveNs * size(2), true, {Cut{}, Cut{operands({2}), kLineFloats}}};
      case kStoreBlock:
        return {3 * kMoveNs * size(0), true, {}};
      case kGather:
        return {2 * kMoveNs * size(3) + 2 * rows(),
                true,
                {Cut{.tied = operands({0, 3}), .shared_out = operands({2})}, Cut{}}};
      case kScatterAdd:
        return {3 * kMoveNs * size(2) + 2 * size(0),
                false,
                {Cut{}, Cut{operands({2, 3}), 4 * kLineFloats, 4 * size(0)}}};
      case kSoftmax:
      case kCrossEntropy:
      case kCrossEntropyGradient:
        return by_rows(sweep(node_.views[0], 30) + 10 * rows());
      case kSoftmaxGradient:
      case kArgmax:
      case kLayerNorm:
      case kRmsNorm:
      case kLayerNormGradient:
      case kRmsNormGradient:
      case kLowerTriangle:
        return by_rows(sweep(node_.views[0], 10) + 6 * rows());
      case kRotate:
        return {sweep(node_.views[0], 4), true, {Cut{operands({0, 4})}, Cut{}}};
      case kAdam:
      case kAdamW:
        return {8 * kMoveNs * size(0), true, {Cut{}, Cut{operands({0, 4, 5, 6}), kLineFloats}}};
      case kConvolve:
      case kConvolveInputGradient:
      case kConvolveKernelGradient:
        return convolution();
      case kUnfold:
        return {4 * kMoveNs * size(1), true, {Cut{operands({1})}, Cut{}}};
      case kFold:
        return {4 * kMoveNs * size(0), true, {Cut{operands({1})}, Cut{}}};
      case kMaxPool:
      case kAveragePool:
      case kAveragePoolGradient:
        return pooling();
      case kRandomUniform:
      case kRandomNormal:
        return {sweep(node_.output(), 60), true, {Cut{}, Cut{operands({1}), 512}}};
      case kFoldRows:
        return by_rows(sweep(node_.views[0], 4) + 3 * rows());
      case kFoldColumns:
      case kScanColumns:
        return {sweep(node_.views[0], 4), false, {Cut{}, cut(1, 4 * kLineFloats)}};
      case kScanRows:
        return {0.5 * size(0), true, {cut(0, 1), Cut{}}};
      case kReverseRows:
      case kReverseColumns:
        return reversal();
      case kFindExtreme:
        return {sweep(node_.views[0], 8) + 20 * rows(), true, {Cut{operands({0, 2})}, Cut{}}};
      case kSort:
        return {3 * size(0), true, {Cut{operands({0, 2})}, Cut{}}};
      case kArgsort:
        return {size(0) + 5 * size(3), true, {Cut{operands({0, 2, 3})}, Cut{}}};
      case kCheckIndices:
        return {4 * kMoveNs * size(0), true, {Cut{}, Cut{operands({0, 3}), kLineFloats}}};
      case kTake:
        return {2 * kMoveNs * size(2) + 0.25 * size(0),
                true,
                {Cut{.tied = operands({0, 2}), .shared_out = operands({1})}, Cut{}}};
      case kPutAdd:
        // Sharing out the rows of a table that the cache holds costs more than it saves.
        return {
            4 * kMoveNs * size(1) + 2 * size(0),
            false,
            {size(2) > kCachedElements / 16 ? Cut{operands({2}), 1, 0.5 * size(0), operands({1})}
                                            : Cut{},
             Cut{operands({1, 2}), 4 * kLineFloats, 4 * size(0)}}};
      case kIota:
        return {2 * kMoveNs * size(0), true, {Cut{}, cut(1, kLineFloats)}};
      case kShuffle:
        return {3 * size(0), true, {}};
      case kRequireZero:
      case kOrderRows:
        return {20 * kMoveNs * size(1), true, {}};
      case kLu:
      case kCholesky:
      case kQr:
      case kFormQ:
      case kSvd:
      case kHermitianEigen:
      case kEigen:
      case kTriangularSolve:
        return routine();
      case kFindLostPivot:
        return {4 * kMoveNs * size(0), true, {}};
      case kSolveSmall:
        return {multiply_adds(size(0) + size(1), node_.views[0].rows, 2), false, {}};
      case kSparseProduct:
        return {picked_rows(size(2), node_.output().cols) + rows(),
                true,
                {Cut{operands({0, 1, 5, 6}), kLineFloats, 0, operands({2, 3, 4})}, Cut{}}};
      case kSampledProduct:
        return {2 * picked_rows(rows(), node_.views[2].cols),
                true,
                {Cut{operands({0, 1, 4}), kLineFloats, 0, operands({2, 3})}, Cut{}}};
      case kPackedProduct:
      case kWinograd:
        return packed_product();
      case kMaxPoolPixels:
        return {sweep(node_.views[0], 8),
                true,
                {Cut{.tied = operands({1}), .shared_out = operands({0})}, Cut{}}};
      case kUserKernel:
        break;
    }
    return {};
  }

  // For one index of a batch that has a lane for each.
  Cost abreast() const {
    if (node_.primitive == Primitive::kSolveSmall) return run();
    const double terms = node_.window < 0 ? size(0) * node_.output().cols
                                          : 1.0 * window().out_height * window().out_width *
                                                window().kernel_height * window().kernel_width;
    return {sweep(node_.output(), 8) + 2 * kInstructionNs * terms / target_.lanes, true, {}};
  }

 private:
  double size(int operand) const { return static_cast<double>(node_.views[operand].elements()); }
  double rows() const { return node_.output().rows; }
  const Window& window() const { return program_.windows[node_.window]; }

  Cut cut(int axis, int32_t granule) const { return {matching(node_, axis), granule}; }
  Cost by_rows(double ns) const { return {ns, true, {cut(0, 1), Cut{}}}; }
  Cost by_rows_or_cols(double ns) const { return {ns, true, {cut(0, 1), cut(1, kLineFloats)}}; }

  bool is_of_bytes() const {
    return std::ranges::all_of(node_.operands(),
                               [](const View& view) { return element_bytes(view.dtype) == 1; });
  }

  int map_instructions() const {
    const int formula = cost_of(node_.formula);
    if (kind_of(node_.dtype) == Kind::kComplex) return (formula + 2) * target_.lanes;
    return node_.is_plain_real() ? formula : formula + 8;
  }

  // One pass over `shape`, with that many instructions a vector.
  double sweep(const View& shape, int instructions) const {
    double moved = 0;
    for (const View& view : node_.operands()) {
      if (view.row_stride != 0 || view.rows == 1) moved += static_cast<double>(view.elements());
    }
    return moved * kMoveNs +
           static_cast<double>(shape.elements()) / target_.lanes * instructions * kInstructionNs;
  }

  double multiply_adds(double m, int64_t n, double k) const {
    const double vectors = static_cast<double>(divide_up(n, target_.lanes));
    return m * vectors * k * 1.4 * kInstructionNs;
  }

  // Multiplying by so many rows, each from wherever an index says.
  static double picked_rows(double count, int32_t width) {
    return count * (5 * kInstructionNs + 2 * kMoveNs * width);
  }

  // Along the axis that is reversed, a part reads what lies at the other end.
  Cost reversal() const {
    Cost cost = by_rows_or_cols(sweep(node_.output(), 2) / (is_of_bytes() ? 4 : 1));
    Cut& reversed = cost.cuts[node_.primitive == Primitive::kReverseRows ? 1 : 0];
    reversed.tied = operands({1});
    reversed.shared_out = operands({0});
    return cost;
  }

  Cost product() const {
    if (kind_of(node_.dtype) != Kind::kReal)
      return {4 * kMoveNs * size(0) * node_.output().cols, true, {Cut{operands({0, 3})}, Cut{}}};
    const View& a = node_.views[0];
    const View& c = node_.output();
    const double read_a = size(0) * kMoveNs;
    const double read_b = size(1) * kMoveNs;
    // Among many tiles, a narrow one costs less than uneven parts would.
    const bool any_line = c.rows == 1 || c.cols > 8 * target_.tile_cols;
    const int32_t col_granule = any_line ? kLineFloats : std::max(target_.tile_cols, kLineFloats);
    return {multiply_adds(a.rows, c.cols, a.cols) + read_a + read_b + size(3) * kMoveNs,
            false,
            {Cut{operands({0, 3}), 1, (size(1) > kCachedElements ? 5 : 2) * read_b},
             Cut{operands({1, 3}), col_granule, 2 * read_a}}};
  }

  Cost packed_product() const {
    const View& y = node_.output();
    const bool is_winograd = node_.primitive == Primitive::kWinograd;
    const double depth = static_cast<double>(node_.views[1].cols) / target_.tile_cols;
    const double sums = is_winograd ? rows() / (kWinogradSide * kWinogradSide) : rows();
    const double read_x = size(0) * kMoveNs * (is_winograd ? 6 : 1);
    const double read_weights = size(1) * kMoveNs;
    Cut by_rows{operands({3, 5}), 1, (size(1) > kCachedElements ? 5 : 2) * read_weights};
    (node_.window < 0 ? by_rows.tied : by_rows.shared_out) |= operands({0});
    if (is_winograd) {
      const int32_t height = window().out_height;
      by_rows.granule = (height % kWinogradSide == 0 ? kWinogradSide : height) * window().out_width;
      by_rows.strict = true;
    }
    return {
        multiply_adds(sums, y.cols, depth) + read_x + read_weights + size(5) * kMoveNs,
        false,
        {by_rows, Cut{operands({3, 5}), target_.tile_cols, 2 * read_x, operands({1, 2}), true}}};
  }

  Cost routine() const {
    constexpr double kSetUpNs = 200;
    const View& a = node_.output();
    return {
        kSetUpNs + 20 * kMoveNs * size(node_.input_count) + multiply_adds(a.rows, a.cols, a.rows),
        false,
        {}};
  }

  Cost layered_product() const {
    const int32_t layer_rows = node_.views[0].rows;
    Cost cost = product();
    cost.cuts[0] = {operands({3}), layer_rows, 0, operands({0, 1})};
    return cost;
  }

  Cost convolution() const {
    const bool forward = node_.primitive == Primitive::kConvolve;
    const bool of_kernel = node_.primitive == Primitive::kConvolveKernelGradient;
    const View& kernel = node_.views[of_kernel ? 2 : 1];
    const int64_t positions = int64_t{window().out_height} * window().out_width;
    const double unfold = 4 * kMoveNs * kernel.cols * static_cast<double>(positions);
    const double read_output = kMoveNs * kernel.rows * static_cast<double>(positions);
    Cost cost{multiply_adds(kernel.rows, positions, kernel.cols) + unfold + read_output, false, {}};
    if (forward) {
      cost.cuts = {Cut{operands({1, 2, 3}), 1, unfold},
                   Cut{operands({3}), window().out_width, size(1) * kMoveNs, 0, true}};
    } else if (of_kernel) {
      cost.cuts = {Cut{operands({1, 2}), 1, unfold}, Cut{operands({2}), kLineFloats, read_output}};
    } else {
      cost.cuts[0] = {operands({2}), 1, 2 * read_output};
    }
    return cost;
  }

  Cost pooling() const {
    const bool gradient = node_.primitive == Primitive::kAveragePoolGradient;
    const double taps = static_cast<double>(std::min(window().kernel_height, window().height)) *
                        std::min(window().kernel_width, window().width);
    const double ns = 4 * kMoveNs * taps * size(gradient ? 0 : 1);
    if (gradient) return {ns, true, {}};
    const auto outputs = static_cast<uint8_t>((1U << node_.operand_count) - 2);
    return {ns, true, {Cut{outputs}, Cut{outputs, kLineFloats}}};
  }

  const Node& node_;
  const Program& program_;
  const RealKernels& target_;
};

// Those too large to be in any core's own cache, so that it is all one which core takes which
// share.
uint8_t uncached_operands(const Node& node, const Program& program) {
  unsigned mask = 0;
  for (int i = 0; i < node.operand_count; ++i) {
    const View view = program.reach(node, i);
    const int64_t elements = std::min(view.elements(), view.end() - view.offset);
    if (static_cast<double>(elements) > 4 * kCachedElements) mask |= 1U << i;
  }
  return static_cast<uint8_t>(mask);
}

}  // namespace

Cost estimate(const Node& node, const Program& program, const Target& target) {
  const Estimator estimator(node, program, target);
  const bool is_abreast = runs_abreast(node, program);
  Cost cost = is_abreast ? estimator.abreast() : estimator.run();
  const uint8_t uncached = cost.streams ? uncached_operands(node, program) : 0;
  if (node.batch < 0) {
    cost.cuts[0].shared_out |= uncached;
    return cost;
  }
  constexpr double kRepeatNs = 15;
  const Batch& batch = program.batches[node.batch];
  cost.ns = (cost.ns + kRepeatNs / (is_abreast ? 4 : 1)) * batch.count();
  for (Cut& cut : cost.cuts) cut.repeated_ns = (cut.repeated_ns + kRepeatNs) * batch.count();
  Cut& cut = cost.cuts[kBatchAxis] = {.tied = UINT8_MAX, .shared_out = uncached, .strict = true};
  if (is_abreast) cut.granule = kLineFloats;
  for (const Batch::Axis& axis : batch.axes) {
    if (axis.strides[node.input_count] == 0) cut.granule *= axis.extent;
  }
  return cost;
}

}  // namespace capstan::cpu
