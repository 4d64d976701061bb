// Plain loops on integers and bits, which the compiler vectorises for each instruction set. Like
// the kernels, they call no inline function from outside their own namespace.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/call.h"

namespace capstan::cpu::CAPSTAN_TARGET {

using Index = ptrdiff_t;

Conversion conversion(DType from, DType to);
Kernel integer_map(Formula formula, DType dtype);
Kernel integer_product(DType dtype);
Kernel find_extreme(DType dtype);
void sort_words(uint32_t* keys, size_t count);
void sort_long_words(uint64_t* keys, size_t count);

template <class T>
T* address(const Context& context, const View& view) {
  return static_cast<T*>(context.slots[view.slot]) + view.offset;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
