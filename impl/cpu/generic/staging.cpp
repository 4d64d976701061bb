#include "cpu/generic/generic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace capstan::cpu {
namespace {

constexpr Index kStaged = 1024;  // elements at a time: a few buffers fit the first-level cache
constexpr Index kBufferBytes = kStaged * 16 + 64;

template <size_t kBytes>
void move_as(const Grid from, const Grid to) {
  using Element = std::array<std::byte, kBytes>;
  for (Index i = 0; i < to.rows; ++i) {
    const Element* __restrict const source = from.row<Element>(i);
    Element* __restrict const target = to.row<Element>(i);
    if (to.col_stride == 1 && from.col_stride == 1 && to.cols * kBytes >= 32) {
      std::memcpy(target, source, to.cols * kBytes);
    } else if (to.col_stride == 1 && from.col_stride == 0) {
      std::fill_n(target, to.cols, Element(*source));
    } else {
      for (Index j = 0; j < to.cols; ++j) target[j * to.col_stride] = source[j * from.col_stride];
    }
  }
}

// Copies between grids of one shape and dtype.
void move_elements(const Grid& from, const Grid& to) {
  // The longer loop goes inside, if the block is small enough to stay in the cache.
  const bool turns = to.cols < 8 && to.rows > to.cols && to.rows * to.cols <= kStaged;
  if (turns) return move_elements(from.transposed(), to.transposed());
  const size_t bytes = element_bytes(to.dtype);
  if (bytes == 4) return move_as<4>(from, to);
  if (bytes == 8) return move_as<8>(from, to);
  if (bytes == 1) return move_as<1>(from, to);
  return bytes == 2 ? move_as<2>(from, to) : move_as<16>(from, to);
}

// Dense copies of blocks in the dtype that a call computes in, and its formula on them.
class Stage {
 public:
  Stage(const Call& call, const Context& context)
      : extras_(*call.extras),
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
    if (!block.is_dense()) move_elements(block, dense);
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
    if (values != block.data) move_elements(dense_like(block, values), block);
  }

  void set_operand(int operand, std::byte* data) { addresses_[operand] = data; }

  void apply(int input_count, Index count) {
    for (int i = 0; i <= input_count; ++i) views_[i].cols = static_cast<int32_t>(count);
    const Call call{.views = views_.data(),
                    .axis = 1,
                    .input_count = static_cast<uint8_t>(input_count),
                    .write = Write::kOverwrite,
                    .layout = Layout::kDense};
    extras_.dense(call, context_, 0, static_cast<int32_t>(count));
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

// Combines the rows of x into the one of y. Short rows are taken several at a time, a number that
// depends on `width`, the whole operand's, and so not on how it is cut.
void fold_down(Stage& stage, const Grid& x, const Grid& y, Index width) {
  const Index band = std::clamp<Index>(kStaged / 2 / width, 1, x.rows);
  for (Index j = 0; j < x.cols; j += kStaged) {
    const Index cols = std::min(kStaged, x.cols - j);
    std::byte* const totals = stage.buffer(0);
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
    return move_elements(grids[0], y);
  Stage stage(call, context);
  // A strided input is read in squares, so that its cache lines are used up.
  const Index width = std::min(y.cols, grids[0].col_stride > 16 && y.rows >= 32 ? 32 : kStaged);
  const Index height = kStaged / width;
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
        const bool as_before = call.views[n].is_uniform() && i + j > 0;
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
  // Each row is narrowed to a few totals, and those of many rows are then folded side by side.
  constexpr Index kFew = 16;
  constexpr Index kRun = 256;
  Stage stage(call, context);
  const Grid x = Grid::of(call, context, 0, begin, end);
  const Grid y = Grid::of(call, context, 1, begin, end).transposed();
  if (x.cols < 4 * kFew) return fold_down(stage, x.transposed(), y, kStaged);
  const Index run = std::min(kRun, static_cast<Index>(std::bit_floor(static_cast<size_t>(x.cols))));
  for (Index top = 0; top < x.rows; top += kRun) {
    const Grid few{stage.buffer(2),   std::min(kRun, x.rows - top), kFew, kFew, 1,
                   call.extras->dtype};
    for (Index i = 0; i < few.rows; ++i) {
      // Beyond the few, it spills into the rows that are still to come.
      std::byte* const totals = few.block(i, 0, 1, kFew).data;
      stage.read_into(x.block(top + i, 0, 1, run), totals);
      for (Index j = run; j < x.cols; j += run) {
        const Index cols = std::min(run, x.cols - j);
        stage.combine(totals, stage.read(x.block(top + i, j, 1, cols), stage.buffer(1)), cols);
      }
      for (Index half = run / 2; half >= kFew; half /= 2)
        stage.combine(totals, totals + stage.bytes(half), half);
    }
    fold_down(stage, few.transposed(), y.block(0, top, 1, few.rows), kStaged);
  }
}

}  // namespace capstan::cpu
