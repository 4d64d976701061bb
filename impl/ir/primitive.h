#pragma once

#include <cstdint>

namespace capstan {

// All that a back end has to run. Each comment lists the operands: inputs -> outputs. An operand
// that is one number is a 1x1 view; those marked (int) hold an int32's bits.
enum class Primitive : uint8_t {
  kMap,                     // formula's inputs -> y, all of one shape with column strides 0 or 1
  kSumRows,                 // formula's inputs, divisor -> y [rows,1]
  kSumColumns,              // formula's inputs, divisor -> y [1,cols]
  kTranspose,               // x, in y's shape with row stride 1 -> y
  kGemm,                    // a, b, alpha -> c; a and b each have a stride of 1, c a column stride
  kLayeredGemm,             // a, b, alpha -> c [layers*m,n]: layer l uses the l-th band of b's rows
  kLoadBlock,               // data, index (int) -> y
  kStoreBlock,              // x, index (int) -> data
  kGather,                  // ids [n,digits], base (int), table -> y [n,cols]
  kScatterAdd,              // ids [n,digits], base (int), x [n,cols] -> table
  kSoftmax,                 // x -> y
  kSoftmaxGradient,         // g, y -> dx
  kCrossEntropy,            // logits, ids [rows,1] -> loss [rows,1]
  kCrossEntropyGradient,    // logits, ids [rows,1], g [rows,1] -> dx
  kArgmax,                  // x -> y [rows,1]
  kLayerNorm,               // x, gain, eps, shift -> y, rstd [rows,1], mean [rows,1]
  kRmsNorm,                 // x, gain, eps -> y, rstd [rows,1]
  kLayerNormGradient,       // g, x, gain, rstd, mean -> dx
  kRmsNormGradient,         // g, x, gain, rstd -> dx
  kLowerTriangle,           // x [k*n,n], the value above each diagonal -> y
  kRotate,                  // x [batch*seq,heads*dim], cos [seq,dim/2], sin, sin's sign -> y
  kAdam,                    // g, [lr beta1 beta2 eps step (int) decay] -> w, m, v
  kConvolve,                // x [cin,plane], w [cout,taps], bias [cout,1] -> y [cout,plane]
  kConvolveInputGradient,   // g, w -> dx
  kConvolveKernelGradient,  // x, g -> dw
  kUnfold,                  // x [channels,plane] -> columns [taps,plane]
  kFold,                    // columns -> dx
  kMaxPool,                 // x -> y, where; each a plane, as a matrix
  kAveragePool,             // x -> y
  kAveragePoolGradient,     // g -> dx
};

// What a node does to its outputs.
enum class Write : uint8_t {
  kOverwrite,
  kUpdate,  // reads them too
  kAccumulate,
  kAccumulateOnZero,     // they are zeros that were never stored, so their memory is not read
  kAccumulateMaybeZero,  // one of the two above, by whether the slot started as a known zero
};

// Where a sliding window reads: output (i, j) and tap (u, v) meet the input at
// (i * stride_height + u - top, j * stride_width + v - left).
struct Window {
  int32_t height = 0;
  int32_t width = 0;
  int32_t out_height = 0;
  int32_t out_width = 0;
  int32_t kernel_height = 1;
  int32_t kernel_width = 1;
  int32_t stride_height = 1;
  int32_t stride_width = 1;
  int32_t top = 0;
  int32_t left = 0;
};

struct PrimitiveTraits {
  const char* name;
  int outputs = 1;
  bool in_place = false;  // an input may be the very same view as an output
  bool scatters = false;  // adds to only some elements of its output, or to some twice
};

PrimitiveTraits traits_of(Primitive primitive);

}  // namespace capstan
