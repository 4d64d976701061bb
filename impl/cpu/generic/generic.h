// Kernels that are compiled once: they only move data, or call those of an instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "capstan_backend.h"
#include "cpu/call.h"
#include "cpu/grid.h"
#include "ir/program.h"

namespace capstan::cpu {

using Index = ptrdiff_t;

// Does a kernel's work for `count` indices in a row of its batch's innermost axis.
using RepeatedKernel = void (*)(const Call& call, const Context& context, int32_t begin,
                                int32_t end, int32_t count);

// What these kernels need to know beyond their call.
struct Extras {
  const Loops* loops = nullptr;
  DType dtype = DType::kFloat32;  // that it computes in
  Kernel dense = nullptr;         // the formula on dense rows of that dtype; null for a copy
  Kernel unbatched = nullptr;
  Batch batch;
  int operand_count = 0;
  RepeatedKernel repeated = nullptr;  // used instead of `unbatched` in a batch, if there is one
  RowFold row_fold = nullptr;
  AbreastKernel abreast = nullptr;
  Kernel multiply = nullptr;  // like `dense`, for a power that turns out to be a square
  const capstan_backend* provider = nullptr;  // of a routine
  const char* routine = nullptr;
};

// Runs `unbatched` for each index of the batch.
void run_batched(const Call& call, const Context& context, int32_t begin, int32_t end);

void run_abreast(const Call& call, const Context& context, int32_t begin, int32_t end,
                 int32_t count);
// Runs `repeated` for a call that has no batch.
void run_once(const Call& call, const Context& context, int32_t begin, int32_t end);
// How far each operand moves between the indices that `repeated` is given.
const int32_t* innermost_strides(const Call& call);

// A map or a fold of any dtypes and strides, through buffers that `dense` can work on.
void staged_map(const Call& call, const Context& context, int32_t begin, int32_t end);
void fold_rows(const Call& call, const Context& context, int32_t begin, int32_t end);
void fold_columns(const Call& call, const Context& context, int32_t begin, int32_t end);
Kernel complex_map(Formula formula, DType dtype);

Kernel reverse_kernel(Primitive primitive);
Kernel scan_kernel(Primitive primitive, DType dtype);
Kernel sort_kernel(Primitive primitive, DType dtype);
// For kCheckIndices, kRequireZero, kPutAdd, kIota and kShuffle.
Kernel index_kernel(Primitive primitive, DType dtype);
void take_repeatedly(const Call& call, const Context& context, int32_t begin, int32_t end,
                     int32_t count);

// Hands the call to its provider.
void call_provider(const Call& call, const Context& context, int32_t begin, int32_t end);
// For kFindLostPivot and kOrderRows.
Kernel pivot_kernel(Primitive primitive);

}  // namespace capstan::cpu
