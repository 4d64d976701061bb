#include "cpu/generic/generic.h"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <span>

namespace capstan::cpu {
namespace {

constexpr Index kStaged = 1024;  // elements at a time: a few buffers fit the first-level cache
constexpr Index kMostStaged = 4 * kStaged;  // of single bytes
constexpr Index kBufferBytes = kStaged * 16 + 64;

// Copies between grids of one shape and dtype.
void move_elements(const Loops& loops, const Grid& from, const Grid& to) {
  // The longer loop goes inside, if the block is small enough to stay in the cache.
  const bool has_runs = to.cols > 1 && from.col_stride == 1 && to.col_stride == 1;
  const bool turns =
      !has_runs && to.cols < 8 && to.rows > to.cols && to.rows * to.cols <= kMostStaged;
  const Move move = loops.move(element_bytes(to.dtype));
  turns ? move(from.transposed(), to.transposed()) : move(from, to);
}

// Dense copies of blocks in the dtype that a call computes in, and its formula on them.
class Stage {
 public:
  Stage(const Call& call, const Context& context)
      : extras_(*call.extras),
        dense_(extras_.dense),
        workspace_(static_cast<std::byte*>(context.workspace)),
        context_{addresses_.data(), nullptr, nullptr, nullptr} {
    for (int i = 0; i < Node::kMaxOperands; ++i) views_[i] = {i, 0, 1, 0, 0, 1, extras_.dtype};
  }

  std::byte* buffer(Index number) const { return workspace_ + (number + 1) * kBufferBytes; }
  bool is_ready(const Grid& block) const {
    return block.dtype == extras_.dtype && block.is_dense();
  }

  // The block itself if it will do, and otherwise a copy in `spare`.
  std::byte* read(const Grid& block, std::byte* spare) const {
    if (is_ready(block)) return block.data;
    const bool converts = block.dtype != extras_.dtype;
    const Grid dense = block.is_dense() ? block : dense_like(block, converts ? workspace_ : spare);
    if (!block.is_dense()) move_elements(*extras_.loops, block, dense);
    if (converts)
      extras_.loops->conversion(block.dtype, extras_.dtype)(dense.data, spare,
                                                            block.rows * block.cols);
    return spare;
  }

  void write(std::byte* values, const Grid& block) const {
    if (values == block.data) return;
    if (block.dtype != extras_.dtype) {
      std::byte* const converted = block.is_dense() ? block.data : workspace_;
      extras_.loops->conversion(extras_.dtype, block.dtype)(values, converted,
                                                            block.rows * block.cols);
      values = converted;
    }
    if (values != block.data) move_elements(*extras_.loops, dense_like(block, values), block);
  }

  void set_formula(Kernel dense) { dense_ = dense; }
  void set_operand(int operand, std::byte* data) { addresses_[operand] = data; }

  void apply(int input_count, Index count) {
    for (int i = 0; i <= input_count; ++i) views_[i].cols = static_cast<int32_t>(count);
    const Call call{.views = views_.data(),
                    .axis = 1,
                    .input_count = static_cast<uint8_t>(input_count),
                    .write = Write::kOverwrite,
                    .layout = Layout::kDense};
    dense_(call, context_, 0, static_cast<int32_t>(count));
  }

  // totals = formula(totals, terms)
  void combine(std::byte* totals, std::byte* terms, Index count) {
    addresses_[0] = addresses_[2] = totals;
    addresses_[1] = terms;
    apply(2, count);
  }

  // Starts `totals` off with the block.
  void read_into(const Grid& block, std::byte* totals) const {
    const std::byte* const values = read(block, totals);
    if (values != totals) std::memcpy(totals, values, bytes(block.rows * block.cols));
  }

  Index bytes(Index count) const {
    return count * static_cast<Index>(element_bytes(extras_.dtype));
  }

 private:
  static Grid dense_like(const Grid& block, std::byte* data) {
    return {data, block.rows, block.cols, block.cols, 1, block.dtype};
  }

  const Extras& extras_;
  Kernel dense_;
  std::byte* workspace_;
  std::array<View, Node::kMaxOperands> views_;
  std::array<void*, Node::kMaxOperands> addresses_{};
  Context context_;
};

// As one long row, if the call's layout allows.
Grid map_operand(const Call& call, const Context& context, int operand, Index begin, Index end) {
  const Grid grid = Grid::of(call, context, operand, begin, end);
  if (call.layout == Layout::kStrided) return grid;
  return {grid.data, 1, grid.rows * grid.cols, 0, call.views[operand].is_dense() ? 1 : 0,
          grid.dtype};
}

bool is_alike_in_each_block(const Grid& x, bool blocks_span_rows) {
  return (x.rows == 1 || x.row_stride == 0) && (x.col_stride == 0 || blocks_span_rows);
}

bool is_two(const Loops& loops, const Grid& x) {
  std::complex<double> value;
  loops.conversion(x.dtype, DType::kComplex128)(x.data, &value, 1);
  return value == 2.0;
}

// Combines the rows of x into the one of y. Short rows are taken several at a time, a number that
// depends on `width`, the whole operand's, and so not on how it is cut.
void fold_down(Stage& stage, const Grid& x, const Grid& y, Index width) {
  const Index band = std::clamp<Index>(kStaged / 2 / width, 1, x.rows);
  // Longer runs of x are fetched better, and can be had where no buffer is needed.
  const bool in_place = band == 1 && stage.is_ready(x.block(0, 0, 1, x.cols)) && stage.is_ready(y);
  const Index strip = in_place ? kMostStaged : kStaged;
  for (Index j = 0; j < x.cols; j += strip) {
    const Index cols = std::min(strip, x.cols - j);
    std::byte* const totals = in_place ? y.block(0, j, 1, cols).data : stage.buffer(0);
    stage.read_into(x.block(0, j, band, cols), totals);
    for (Index i = band; i < x.rows; i += band) {
      const Index rows = std::min(band, x.rows - i);
      stage.combine(totals, stage.read(x.block(i, j, rows, cols), stage.buffer(1)), rows * cols);
    }
    for (Index rows = band; rows > 1; rows -= rows / 2) {
      stage.combine(totals, totals + stage.bytes((rows - rows / 2) * cols), rows / 2 * cols);
    }
    stage.write(totals, y.block(0, j, 1, cols));
  }
}

// How many elements of a map to do at a time. `grids` has the output last.
Index block_size(const Stage& stage, std::span<const Grid> grids, bool copies) {
  const Index cols = grids.back().cols;
  const auto has_ready_rows = [&](const Grid& x) { return stage.is_ready(x.block(0, 0, 1, cols)); };
  const bool needs_no_buffer = copies ? grids[0].col_stride == 1 && has_ready_rows(grids[1])
                                      : std::ranges::all_of(grids, has_ready_rows);
  if (cols >= kStaged / 4 && needs_no_buffer) return cols;
  const auto is_bytes = [](const Grid& x) { return element_bytes(x.dtype) == 1; };
  return std::ranges::all_of(grids, is_bytes) && stage.bytes(1) == 1 ? kMostStaged : kStaged;
}

}  // namespace

void staged_map(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const int count = call.input_count;
  std::array<Grid, Node::kMaxOperands> grids;
  for (int i = 0; i <= count; ++i) {
    grids[i] = map_operand(call, context, i, begin, end);
  }
  const Grid& y = grids[count];
  const bool copies = call.extras->dense == nullptr;
  if (copies && grids[0].dtype == y.dtype && grids[0].col_stride <= 1)
    return move_elements(*call.extras->loops, grids[0], y);
  Stage stage(call, context);
  if (call.extras->multiply != nullptr && is_two(*call.extras->loops, grids[1])) {
    grids[1] = grids[0];
    stage.set_formula(call.extras->multiply);
  }
  const Index size = block_size(stage, std::span(grids).first(count + 1), copies);
  // A strided input is read in squares, so that its cache lines are used up.
  const Index width = std::min(y.cols, grids[0].col_stride > 16 && y.rows >= 32 ? 32 : size);
  const Index height = size / width;
  for (Index i = 0; i < y.rows; i += height) {
    for (Index j = 0; j < y.cols; j += width) {
      const auto block = [&](int n) {
        return grids[n].block(i, j, std::min(height, y.rows - i), std::min(width, y.cols - j));
      };
      const Grid out = block(count);
      std::byte* const result = stage.is_ready(out) ? out.data : stage.buffer(count);
      if (copies) {
        stage.write(stage.read(block(0), result), out);
        continue;
      }
      for (int n = 0; n < count; ++n) {
        const bool as_before = i + j > 0 && is_alike_in_each_block(grids[n], width == y.cols);
        if (!as_before) stage.set_operand(n, stage.read(block(n), stage.buffer(n)));
      }
      stage.set_operand(count, result);
      stage.apply(count, out.rows * out.cols);
      stage.write(result, out);
    }
  }
}

void fold_columns(const Call& call, const Context& context, int32_t begin, int32_t end) {
  Stage stage(call, context);
  fold_down(stage, Grid::of(call, context, 0, begin, end), Grid::of(call, context, 1, begin, end),
            call.views[0].cols);
}

void fold_rows(const Call& call, const Context& context, int32_t begin, int32_t end) {
  Stage stage(call, context);
  const Grid x = Grid::of(call, context, 0, begin, end);
  const Grid y = Grid::of(call, context, 1, begin, end).transposed();
  const RowFold fold = call.extras->row_fold;
  // Short rows are folded side by side.
  if (x.cols < (fold != nullptr ? 8 : 128)) return fold_down(stage, x.transposed(), y, kStaged);
  if (fold == nullptr) {
    for (Index i = 0; i < x.rows; ++i)
      fold_down(stage, x.block(i, 0, 1, x.cols).transposed(), y.block(0, i, 1, 1), 1);
    return;
  }
  const bool in_place = stage.is_ready(x.block(0, 0, 1, x.cols));
  const Index width = in_place ? x.cols : std::min(x.cols, kStaged);
  const Index height = in_place ? kStaged : kStaged / width;
  std::byte* const totals = stage.buffer(0);
  for (Index i = 0; i < x.rows; i += height) {
    const Index rows = std::min(height, x.rows - i);
    for (Index j = 0; j < x.cols; j += width) {
      Grid block = x.block(i, j, rows, std::min(width, x.cols - j));
      if (!in_place) {
        block = {stage.read(block, stage.buffer(1)), rows, block.cols, block.cols, 1, y.dtype};
      }
      fold(block, j == 0 ? totals : stage.buffer(2));
      if (j > 0) stage.combine(totals, stage.buffer(2), rows);
    }
    stage.write(totals, y.block(0, i, 1, rows));
  }
}

}  // namespace capstan::cpu
