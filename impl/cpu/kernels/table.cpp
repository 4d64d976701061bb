#include "cpu/kernels/gemm.h"
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/sparse.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

Kernel kernel_for(Primitive primitive, Formula formula) {
  using enum Primitive;
  // clang-format off
  switch (primitive) {
    case kMap: return map_kernel(formula);
    case kSumRows:
    case kSumColumns: return sum_kernel(primitive, formula);
    case kTranspose: return kernel<transpose>;
    case kGemm: return kernel<gemm>;
    case kLayeredGemm: return kernel<layered_gemm>;
    case kLoadBlock: return kernel<load_block>;
    case kStoreBlock: return kernel<store_block>;
    case kGather: return kernel<gather>;
    case kScatterAdd: return kernel<scatter_add>;
    case kSoftmax: return kernel<softmax>;
    case kSoftmaxGradient: return kernel<softmax_gradient>;
    case kCrossEntropy: return kernel<cross_entropy>;
    case kCrossEntropyGradient: return kernel<cross_entropy_gradient>;
    case kArgmax: return kernel<argmax>;
    case kLayerNorm: return kernel<layer_norm>;
    case kRmsNorm: return kernel<rms_norm>;
    case kLayerNormGradient: return kernel<layer_norm_gradient>;
    case kRmsNormGradient: return kernel<rms_norm_gradient>;
    case kLowerTriangle: return kernel<lower_triangle>;
    case kRotate: return kernel<rotate>;
    case kAdam: return kernel<adam>;
    case kAdamW: return kernel<adamw>;
    case kRandomUniform: return kernel<random_uniform>;
    case kRandomNormal: return kernel<random_normal>;
    case kConvolve: return kernel<convolve>;
    case kConvolveInputGradient: return kernel<convolve_input_gradient>;
    case kConvolveKernelGradient: return kernel<convolve_kernel_gradient>;
    case kUnfold: return kernel<unfold>;
    case kFold: return kernel<fold>;
    case kPackedProduct: return kernel<packed_product>;
    case kWinograd: return kernel<winograd>;
    case kMaxPoolPixels: return kernel<max_pool_pixels>;
    case kMaxPool: return kernel<max_pool>;
    case kAveragePool: return kernel<average_pool>;
    case kAveragePoolGradient: return kernel<average_pool_gradient>;
    case kSparseProduct: return kernel<sparse_product>;
    case kSampledProduct: return kernel<sampled_product>;
  default: return nullptr;
  }
  // clang-format on
}

AbreastKernel abreast_kernel(Primitive primitive) {
  using enum Primitive;
  // clang-format off
  switch (primitive) {
    case kSolveSmall: return solve_small;
    case kGemm: return multiply_abreast;
    case kConvolve: return convolve_abreast;
    case kConvolveInputGradient: return input_gradient_abreast;
    case kConvolveKernelGradient: return kernel_gradient_abreast;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace

extern const RealKernels kKernels;
constinit const RealKernels kKernels{kLanes, kTileCols, kernel_for, abreast_kernel, complex_map};

}  // namespace capstan::cpu::CAPSTAN_TARGET
