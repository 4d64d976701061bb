#include "ir/primitive.h"

#include <array>
#include <cstddef>

#include "ir/formulas.h"

namespace capstan {
namespace {

struct FormulaFacts {
  const char* name;
  int cost;
};

template <class... Formulas>
constexpr auto facts_of(formula::List<Formulas...> /*list*/) {
  return std::array{FormulaFacts{Formulas::kName, Formulas::kCost}...};
}

constexpr auto kFormulaFacts = facts_of(formula::All{});

}  // namespace

const char* name_of(Formula formula) { return kFormulaFacts[static_cast<size_t>(formula)].name; }

int cost_of(Formula formula) { return kFormulaFacts[static_cast<size_t>(formula)].cost; }

PrimitiveTraits traits_of(Primitive primitive) {
  using enum Primitive;
  // clang-format off
  switch (primitive) {
    case kMap: return {.name = "Map", .in_place = true, .can_add = true};
    case kSumRows: return {.name = "SumRows", .can_add = true};
    case kSumColumns: return {.name = "SumColumns", .can_add = true};
    case kTranspose: return {.name = "Transpose"};
    case kGemm: return {.name = "Gemm", .can_add = true};
    case kLayeredGemm: return {.name = "LayeredGemm"};
    case kLoadBlock: return {.name = "LoadBlock"};
    case kStoreBlock: return {.name = "StoreBlock", .scatters = true};
    case kGather: return {.name = "Gather"};
    case kScatterAdd: return {.name = "ScatterAdd", .scatters = true};
    case kSoftmax: return {.name = "Softmax", .in_place = true};
    case kSoftmaxGradient: return {.name = "SoftmaxGradient", .in_place = true, .can_add = true};
    case kCrossEntropy: return {.name = "CrossEntropy"};
    case kCrossEntropyGradient: return {.name = "CrossEntropyGradient", .can_add = true};
    case kArgmax: return {.name = "Argmax"};
    case kLayerNorm: return {.name = "LayerNorm", .outputs = 3};
    case kRmsNorm: return {.name = "RmsNorm", .outputs = 2};
    case kLayerNormGradient: return {.name = "LayerNormGradient", .can_add = true};
    case kRmsNormGradient: return {.name = "RmsNormGradient", .can_add = true};
    case kLowerTriangle: return {.name = "LowerTriangle", .in_place = true, .can_add = true};
    case kRotate: return {.name = "Rotate", .can_add = true};
    case kAdam: return {.name = "Adam", .outputs = 3, .in_place = true};
    case kAdamW: return {.name = "AdamW", .outputs = 3, .in_place = true};
    case kConvolve: return {.name = "Convolve"};
    case kConvolveInputGradient: return {.name = "ConvolveInputGradient", .can_add = true};
    case kConvolveKernelGradient: return {.name = "ConvolveKernelGradient", .can_add = true};
    case kUnfold: return {.name = "Unfold"};
    case kFold: return {.name = "Fold", .can_add = true};
    case kMaxPool: return {.name = "MaxPool", .outputs = 2};
    case kAveragePool: return {.name = "AveragePool"};
    case kAveragePoolGradient: return {.name = "AveragePoolGradient", .scatters = true};
    case kRandomUniform: return {.name = "RandomUniform"};
    case kRandomNormal: return {.name = "RandomNormal"};
    case kFoldRows: return {.name = "FoldRows"};
    case kFoldColumns: return {.name = "FoldColumns"};
    case kScanRows: return {.name = "ScanRows"};
    case kScanColumns: return {.name = "ScanColumns"};
    case kReverseRows: return {.name = "ReverseRows"};
    case kReverseColumns: return {.name = "ReverseColumns"};
    case kFindExtreme: return {.name = "FindExtreme"};
    case kSort: return {.name = "Sort"};
    case kArgsort: return {.name = "Argsort", .outputs = 2};
    case kCheckIndices: return {.name = "CheckIndices", .checks = true};
    case kTake: return {.name = "Take"};
    case kPutAdd: return {.name = "PutAdd", .scatters = true};
    case kIota: return {.name = "Iota"};
    case kShuffle: return {.name = "Shuffle"};
    case kRequireZero: return {.name = "RequireZero", .checks = true};
    case kLu: return {.name = "Lu", .outputs = 3, .is_routine = true};
    case kCholesky: return {.name = "Cholesky", .outputs = 2, .is_routine = true};
    case kQr: return {.name = "Qr", .outputs = 3, .is_routine = true};
    case kFormQ: return {.name = "FormQ", .outputs = 2, .is_routine = true};
    case kSvd: return {.name = "Svd", .outputs = 5, .is_routine = true};
    case kHermitianEigen: return {.name = "HermitianEigen", .outputs = 3, .is_routine = true};
    case kEigen: return {.name = "Eigen", .outputs = 4, .is_routine = true};
    case kTriangularSolve: return {.name = "TriangularSolve", .is_routine = true};
    case kFindLostPivot: return {.name = "FindLostPivot", .outputs = 2};
    case kOrderRows: return {.name = "OrderRows"};
    case kSolveSmall: return {.name = "SolveSmall", .outputs = 2};
    case kSparseProduct: return {.name = "SparseProduct"};
    case kSampledProduct: return {.name = "SampledProduct"};
    case kPackedProduct: return {.name = "PackedProduct"};
    case kWinograd: return {.name = "Winograd"};
    case kMaxPoolPixels: return {.name = "MaxPoolPixels"};
    case kUserKernel: return {.name = "UserKernel"};
  }
  // clang-format on
  return {.name = "?"};
}

}  // namespace capstan
