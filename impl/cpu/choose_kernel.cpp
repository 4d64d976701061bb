#include "cpu/choose_kernel.h"

#include <algorithm>

#include "base/error.h"
#include "cpu/abreast.h"
#include "cpu/eigen/provider.h"
#include "cpu/formula_kernel.h"

namespace capstan::cpu {
namespace {

const RealKernels& reals_of(const Target& target, const Node& node) {
  return is_double_precision(node.dtype) ? target.float64 : target.float32;
}

Kernel dense_map(const Target& target, const Node& node, Formula chosen) {
  if (chosen == kFormula<formula::Copy>) return nullptr;
  const RealKernels& reals = reals_of(target, node);
  if (kind_of(node.dtype) == Kind::kReal) return reals.kernel_for(Primitive::kMap, chosen);
  if (kind_of(node.dtype) != Kind::kComplex) return target.loops.integer_map(chosen, node.dtype);
  const Kernel vectorised = reals.complex_map(chosen);
  return vectorised != nullptr ? vectorised : complex_map(chosen, node.dtype);
}

bool is_positional(Formula chosen) {
  return formula_kernel(formula::All{}, chosen, []<class F>(F /*formula*/, auto /*inputs*/) {
    return (F::kTraits & formula::kPositional) != 0;
  });
}

// Whether it is a map of many rows that would spend its time on their last, partial vectors.
bool is_better_staged(const Node& node) {
  if (node.primitive != Primitive::kMap || node.write != Write::kOverwrite) return false;
  const View& y = node.output();
  const bool ragged = node.is_copy() ? y.cols % 8 != 0 : y.cols < 8;
  const auto is_simple = [](const View& view) { return view.is_dense() || view.is_uniform(); };
  return ragged && y.rows >= 128 && !std::ranges::all_of(node.operands(), is_simple) &&
         !is_positional(node.formula);
}

Kernel generic_kernel(const Target& target, const Node& node) {
  using enum Primitive;
  switch (node.primitive) {
    case kMap:
      return staged_map;
    case kFoldRows:
      return fold_rows;
    case kFoldColumns:
      return fold_columns;
    case kGemm:
      return target.loops.integer_product(node.dtype);
    case kSparseProduct:
      return reals_of(target, node).kernel_for(node.primitive, node.formula);
    case kFindExtreme:
      return target.loops.find_extreme(node.dtype);
    case kScanRows:
    case kScanColumns:
      return scan_kernel(node.primitive, node.dtype);
    case kReverseRows:
    case kReverseColumns:
      return reverse_kernel(node.primitive);
    case kSort:
    case kArgsort:
      return sort_kernel(node.primitive, node.dtype);
    case kCheckIndices:
    case kRequireZero:
    case kPutAdd:
    case kIota:
    case kShuffle:
      return index_kernel(node.primitive, node.dtype);
    case kFindLostPivot:
    case kOrderRows:
      return pivot_kernel(node.primitive);
    case kTake:
    case kSolveSmall:
      return run_once;
    default:
      if (traits_of(node.primitive).is_routine) return call_provider;
      fail(Status::kInternal, "the CPU has no {} for {}", traits_of(node.primitive).name,
           name_of(node.dtype));
  }
}

const capstan_backend& choose_provider(const Node& node, const Providers& providers) {
  if (const capstan_backend* const lapack = providers.lapack()) return *lapack;
  if (providers.allows(Providers::kEigen)) return eigen::provider();
  fail(Status::kUnavailable, "none of the providers that are allowed can do {} on the CPU",
       traits_of(node.primitive).name);
}

}  // namespace

ChosenKernel choose_kernel(const Node& node, const Program& program, const Target& target,
                           const Providers& providers) {
  const RealKernels& reals = reals_of(target, node);
  const bool is_direct =
      kind_of(node.dtype) == Kind::kReal && node.is_plain_real() && !is_better_staged(node);
  const Kernel real = is_direct ? reals.kernel_for(node.primitive, node.formula) : nullptr;
  if (real != nullptr && node.batch < 0) return {real, nullptr};
  auto extras =
      std::make_unique<Extras>(Extras{&target.loops,
                                      node.dtype,
                                      dense_map(target, node, node.formula),
                                      real != nullptr ? real : generic_kernel(target, node),
                                      {},
                                      node.operand_count});
  if (node.batch >= 0) extras->batch = program.batches[node.batch];
  if (node.primitive == Primitive::kTake) extras->repeated = take_repeatedly;
  if (runs_abreast(node, program)) {
    extras->repeated = run_abreast;
    extras->abreast = reals.abreast_kernel(node.primitive);
  }
  if (node.formula == kFormula<formula::Pow> && node.views[1].is_uniform())
    extras->multiply = dense_map(target, node, kFormula<formula::Multiply>);
  if (node.primitive == Primitive::kFoldRows)
    extras->row_fold = target.loops.row_fold(node.formula, node.dtype);
  if (const PrimitiveTraits traits = traits_of(node.primitive); traits.is_routine) {
    extras->provider = &choose_provider(node, providers);
    extras->routine = traits.name;
  }
  const Kernel kernel = node.batch >= 0 ? run_batched : extras->unbatched;
  return {kernel, std::move(extras)};
}

}  // namespace capstan::cpu
