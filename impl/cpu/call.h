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

// What kernels/ builds for one instruction set and precision.
struct RealKernels {
  int lanes;
  int tile_cols;  // of a matrix product's register tile
  Kernel (*kernel_for)(Primitive primitive, Formula formula);  // null if it has none
};

// Converts dense elements.
using Conversion = void (*)(const void* from, void* to, ptrdiff_t count);

// What loops/ builds for one instruction set.
struct Loops {
  Conversion (*conversion)(DType from, DType to);
  Kernel (*integer_map)(Formula formula, DType dtype);
  Kernel (*integer_product)(DType dtype);
  Kernel (*find_extreme)(DType dtype);
  void (*sort_words)(uint32_t* keys, size_t count);
  void (*sort_long_words)(uint64_t* keys, size_t count);
};

struct Target {
  const char* name;
  const RealKernels& float32;
  const RealKernels& float64;
  const Loops& loops;
};

}  // namespace capstan::cpu
