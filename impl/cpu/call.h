// What the back end and its kernels share. The kernels are compiled once for each instruction set,
// so nothing here may be an inline function that both sides call: the linker keeps only one copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/formulas.h"
#include "ir/primitive.h"
#include "ir/view.h"

namespace capstan::cpu {

struct Call;
struct Extras;
struct Fault;
struct Grid;

// The axis of a call that is cut by the index in its batch, rather than by rows or columns.
inline constexpr int kBatchAxis = 2;

// What differs from run to run, and from thread to thread.
struct Context {
  void* const* slots;
  const uint8_t* known_zero;
  void* workspace;  // kWorkspaceBytes, for this thread alone
  Fault* fault;
};

inline constexpr size_t kWorkspaceBytes = 1 << 20;
inline constexpr size_t kWinogradWorkspaceBytes = 6 << 20;  // in a program that has that primitive

// Does the part [begin, end) of the call's axis. Each element's value is the same however the
// axis is cut.
using Kernel = void (*)(const Call& call, const Context& context, int32_t begin, int32_t end);

enum class Layout : uint8_t {
  kDense,  // each part of each operand is one run of memory
  kDenseOrUniform,
  kStrided,
};

// A node bound to its kernel.
struct Call {
  Kernel kernel;
  const View* views;
  const Window* window;
  const Extras* extras;
  int32_t extent;  // of the first output along `axis`
  int32_t chunk;   // of one part
  uint8_t axis;
  uint8_t tied;  // bit i: operand i is cut along the axis too
  uint8_t input_count;
  Write write;
  Layout layout;
};

// A batch's innermost axis: how many indices to do, and how far each operand moves for one.
struct Repeats {
  int32_t count;
  const int32_t* strides;
};

// Does whole indices of a batch, each in one lane of its vectors.
using AbreastKernel = void (*)(const Call& call, const Context& context, Repeats repeats);
// The most elements that one of its operands may span for one index, a plane's padding included.
inline constexpr int64_t kMostAbreast = 4096;

// What kernels/ builds for one instruction set and precision.
struct RealKernels {
  int lanes;
  int tile_cols;  // of a matrix product's register tile
  Kernel (*kernel_for)(Primitive primitive, Formula formula);  // null if it has none
  AbreastKernel (*abreast_kernel)(Primitive primitive);
  Kernel (*complex_map)(Formula formula);  // of dense rows; null if it has none
};

// Converts dense elements.
using Conversion = void (*)(const void* from, void* to, ptrdiff_t count);

// Copies between grids of one shape.
using Move = void (*)(const Grid& from, const Grid& to);
// Row i of y becomes the row of the table that indices[i] names.
using Take = void (*)(const Grid& indices, const Grid& table, const Grid& y);
// Adds row i of x to row indices[i] - first of the table, if it has one.
using PutAdd = void (*)(const Grid& indices, const Grid& x, const Grid& table, int32_t first);
// Counts negative indices from `limit`. False if one is not in [lowest, limit).
using WrapIndices = bool (*)(const Grid& given, int32_t lowest, int32_t limit, int32_t* wrapped);
// Combines the elements of each row of x, whose column stride is 1.
using RowFold = void (*)(const Grid& x, void* totals);
// The first index in [first, last) whose value's sort key, xor `flip`, is below `bound`; or `last`.
using FindBelow = ptrdiff_t (*)(const void* values, ptrdiff_t first, ptrdiff_t last, uint64_t flip,
                                uint64_t bound);

// What loops/ builds for one instruction set.
struct Loops {
  Conversion (*conversion)(DType from, DType to);
  Kernel (*integer_map)(Formula formula, DType dtype);
  Kernel (*integer_product)(DType dtype);
  Kernel (*find_extreme)(DType dtype);
  void (*sort_words)(uint32_t* keys, size_t count);
  void (*sort_long_words)(uint64_t* keys, size_t count);
  FindBelow (*find_below)(DType dtype);
  RowFold (*row_fold)(Formula formula, DType dtype);  // null if it has none
  Move (*move)(size_t element_bytes);
  Take (*take)(size_t element_bytes);
  PutAdd (*put_add)(DType dtype);  // not complex
  WrapIndices (*wrap_indices)(DType dtype);
};

struct Target {
  const char* name;
  const RealKernels& float32;
  const RealKernels& float64;
  const Loops& loops;
};

}  // namespace capstan::cpu
