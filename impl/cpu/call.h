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

// What differs from run to run, and from thread to thread.
struct Context {
  void* const* slots;
  const uint8_t* known_zero;
  float* workspace;  // kWorkspaceFloats of them, for this thread alone
};

inline constexpr size_t kWorkspaceFloats = 256 << 10;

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
  int32_t extent;  // of the first output along `axis`
  int32_t chunk;   // of one part
  uint8_t axis;
  uint8_t tied;  // bit i: operand i is cut along the axis too
  uint8_t input_count;
  Write write;
  Layout layout;
};

// The kernels of one instruction set.
struct Target {
  const char* name;
  int lanes;
  // Of a matrix product's register tile.
  int tile_rows;
  int tile_cols;
  Kernel (*kernel_for)(Primitive primitive, Formula formula);
};

}  // namespace capstan::cpu
