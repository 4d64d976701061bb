#pragma once

#include <cstdint>

namespace capstan {

// All that a back end has to run. Each comment lists the operands: inputs -> outputs. An operand
// that is one number is a 1x1 view; those marked (int) are int32.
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
  kAdam,                    // g, [lr beta1 beta2 eps], step (int), decay -> w, m, v; decays last
  kAdamW,                   // the same, but decays first
  kConvolve,                // x [cin,plane], w [cout,taps], bias [cout,1] -> y [cout,plane]
  kConvolveInputGradient,   // g, w -> dx
  kConvolveKernelGradient,  // x, g -> dw
  kUnfold,                  // x [channels,plane] -> columns [taps,plane]
  kFold,                    // columns -> dx
  kMaxPool,                 // x -> y, where; each a plane, as a matrix
  kAveragePool,             // x -> y
  kAveragePoolGradient,     // g -> dx
  kRandomUniform,           // [seed, rounds used] (int64) -> y [1,n]
  kRandomNormal,            // the same
  // The ones above compute in float32 or float64, except that a map takes any dtypes and strides
  // and a product integers. These take any dtype that makes sense.
  kFoldRows,        // x -> y [rows,1], by a formula of two
  kFoldColumns,     // x -> y [1,cols]
  kScanRows,        // x -> y, the running sums along each row
  kScanColumns,     // x -> y, down each column
  kReverseRows,     // x -> y, each row from its end
  kReverseColumns,  // x -> y, each column
  kFindExtreme,     // x, largest (int) -> index [rows,1] (int64)
  kSort,            // x, descending (int) -> y
  kArgsort,         // x, descending (int) -> the first indices (int64), room [rows,argsort_room()]
  kCheckIndices,    // x [1,n], lowest (int), limit (int) -> y (int32), or else the run fails
  kTake,            // indices [n,1] (int32), table -> y [n,cols]
  kPutAdd,          // indices [n,1] (int32), x [n,cols] -> table
  kIota,            // -> y [1,n] (int32)
  kShuffle,         // uniform draws [1,n] (float64) -> a permutation (int64)
  kRequireZero,  // flags [1,n] (int32), a Failure (int) -> y, unless one is set and the run fails
  // Routines, which are shaped like LAPACK's and done by a provider: see linalg/routines.h. Their
  // matrices are column-major, pivots count from 1, and `info` (int32) is 0 for success.
  kLu,               // -> a, pivots [1,k] (int32), info
  kCholesky,         // -> a, of which only the lower triangle counts, info
  kQr,               // -> a, tau [1,k], info
  kFormQ,            // tau [1,k] -> q, whose first k columns are kQr's, info
  kSvd,              // -> a [m,n] with m >= n, s [1,n], u [m, 0 or n or m], vh [0 or n, n], info
  kHermitianEigen,   // vectors (int) -> a, by its lower triangle, w [1,n], info
  kEigen,            // -> a, w [1,n] or if real its two parts [1,2n], v [n, 0 or n], info
  kTriangularSolve,  // b [k,n], a in either layout, lower (int), unit (int) -> b, row by row
  // What goes with them.
  kFindLostPivot,  // kLu's a -> info, room [2,n]: see cpu/generic/pivots.cpp
  kOrderRows,      // swaps [1,k] (int32, from 0) -> order [1,n] (int32), the rows after them
  kSolveSmall,     // a [n,n], b [n,k] -> x, info as for kFindLostPivot or -1 if not finite
  // Row i has entries begins[i] to ends[i] = begins[i + 1]; cpu/kernels/sparse.h explains bands.
  kSparseProduct,   // begins, ends [m,1], columns [1,e] (int32), values, x, bands [m,1] -> y [m,k]
  kSampledProduct,  // rows [e,1], columns [e,1] (int32), a, b -> [e,1]: rows of a dot rows of b
  // On float32 with a row for each pixel, only for a back end that has a panel width. They compute
  // x times the weights + bias + residual, where a constant residual stands for none.
  kPackedProduct,  // x, weights [panels, depth * width], bias [1,n], residual, ReLU (int) -> y
  kWinograd,       // the same for a 3x3 window, with a depth of 36 points times x's channels
  kMaxPoolPixels,  // x -> y
  // One tensor of a UserLaunch, with a whole slot to itself: an input if the kernel only reads it.
  kUserKernel,
};

// Why a run stopped.
enum class Failure : uint8_t {
  kBadIndex,
  kNotFinite,
  kSingular,
  kNotPositiveDefinite,
  kNotConverged,
  kNoMemory,
  kProvider,
};

// kWinograd makes squares of outputs of this side.
inline constexpr int kWinogradSide = 4;
inline constexpr int kMostWinogradChannels = 1024;

// The most real unknowns that kSolveSmall takes.
inline constexpr int kSmallSystem = 32;
// A pivot is lost if it is within so many roundings of the terms that cancelled to make it.
inline constexpr int kLostPivotRoundings = 2;

// The random stream interleaves this many Philox subsequences, four values at a time, as cuRAND
// does.
inline constexpr int64_t kRandomStreams = 65536;

// How many candidates kArgsort keeps when it wants the first `count` of `length`.
constexpr int64_t argsort_room(int64_t length, int64_t count) {
  return 2 * count + 256 < length / 4 ? 2 * count + 256 : length;
}

// What a node does to its outputs.
enum class Write : uint8_t {
  kOverwrite,
  kUpdate,  // reads them too
  kAccumulate,
  kAccumulateOnZero,     // they are zeros that were never stored, so their memory is not read
  kAccumulateMaybeZero,  // one of the two above, by whether the slot started as a known zero
};

// Where a sliding window reads: output (i, j) and tap (u, v) meet the input at
// (i * stride_height + u * dilation_height - top, j * stride_width + v * dilation_width - left).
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
  int32_t dilation_height = 1;
  int32_t dilation_width = 1;
};

struct PrimitiveTraits {
  const char* name;
  int outputs = 1;
  bool in_place = false;  // an input may be the very same view as an output
  bool can_add = false;   // to its output, instead of overwriting it
  bool scatters = false;  // adds to only some elements of its output, or to some twice
  bool checks = false;    // the run stops at it if its input is bad
  bool is_routine = false;

  // A routine's provider may run out of memory.
  bool can_stop() const { return checks || is_routine; }
};

PrimitiveTraits traits_of(Primitive primitive);

}  // namespace capstan
