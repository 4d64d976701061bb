// Plain loops on integers and bits, which the compiler vectorises for each instruction set. Like
// the kernels, they call no inline function from outside their own namespace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/compiler.h"
#include "cpu/call.h"
#include "cpu/grid.h"

namespace capstan::cpu::CAPSTAN_TARGET {

using Index = ptrdiff_t;

#if defined(__AVX512F__)
constexpr Index kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr Index kVectorBytes = 32;
#else
constexpr Index kVectorBytes = 16;
#endif

Conversion conversion(DType from, DType to);
Kernel integer_map(Formula formula, DType dtype);
Kernel integer_product(DType dtype);
Kernel find_extreme(DType dtype);
void sort_words(uint32_t* keys, size_t count);
void sort_long_words(uint64_t* keys, size_t count);
FindBelow find_below(DType dtype);
RowFold row_fold(Formula formula, DType dtype);
Move move(size_t element_bytes);
Take take(size_t element_bytes);
PutAdd put_add(DType dtype);
WrapIndices wrap_indices(DType dtype);

constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }

template <class T>
T* address(const Context& context, const View& view) {
  return static_cast<T*>(context.slots[view.slot]) + view.offset;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
