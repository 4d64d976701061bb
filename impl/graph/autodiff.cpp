#include "graph/autodiff.h"

#include <algorithm>
#include <vector>

#include "array/graph.h"
#include "base/error.h"

namespace capstan {
namespace {

bool is_continuous(const Value& value) { return kind_of(value.dtype()) >= Kind::kReal; }

// The values that change continuously with the inputs.
std::vector<bool> find_dependents(const Graph& graph, const Values& inputs) {
  std::vector<bool> depends(graph.value_count());
  for (const Value& input : inputs) depends[input.id] = true;
  for (const Graph::Step& step : graph.steps()) {
    const auto moves = [&](const Value& x) { return x.present() && depends[x.id]; };
    if (step.op->gradient == no_gradient || std::ranges::none_of(step.inputs, moves)) continue;
    for (const Value& output : step.outputs) {
      if (is_continuous(output)) depends[output.id] = true;
    }
  }
  return depends;
}

void expect_differentiable(const Graph::Step& step) {
  const auto is_complex = [](const Value& x) {
    return x.present() && kind_of(x.dtype()) == Kind::kComplex;
  };
  if (std::ranges::any_of(step.inputs, is_complex) ||
      std::ranges::any_of(step.outputs, is_complex)) {
    fail(Status::kWrongDType, "{} has no gradient for complex numbers", step.origin->name);
  }
  if (step.op->gradient == nullptr)
    fail(Status::kInvalidArgument, "{} cannot be differentiated", step.origin->name);
}

}  // namespace

Values gradients(const Value& loss, const Values& inputs) {
  in_context([] { return "the loss"; }, [&] { expect_kind(loss.dtype(), kReals); });
  if (loss.type().elements() != 1) {
    fail(Status::kShapeMismatch, "the loss is {} but must have one element",
         loss.type().to_string());
  }
  for (const Value& input : inputs)
    in_context([] { return "an input"; }, [&] { expect_kind(input.dtype(), kReals); });
  Graph& graph = *loss.graph;
  const std::vector<bool> depends = find_dependents(graph, inputs);
  Values totals(graph.value_count());
  const size_t step_count = graph.steps().size();
  if (depends[loss.id]) totals[loss.id] = full(graph, loss.type(), 1);
  for (size_t index = step_count; index-- > 0;) {
    const Graph::Step& step = graph.steps()[index];
    const auto has_total = [&](const Value& y) { return totals[y.id].present(); };
    const auto is_needed = [&](const Value& x) { return x.present() && depends[x.id]; };
    if (std::ranges::none_of(step.outputs, has_total) ||
        std::ranges::none_of(step.inputs, is_needed))
      continue;
    expect_differentiable(step);
    Backward use{{step.attributes, step.inputs}, step.outputs};
    for (const Value& output : step.outputs) use.gradients.push_back(totals[output.id]);
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const Value& input = step.inputs[i];
      const Value part = is_needed(input) ? step.op->gradient(use, i) : Value();
      if (!part.present()) continue;
      const Value fitted = astype(sum_to(part, input.shape()), input.dtype());
      totals[input.id] = totals[input.id].present() ? totals[input.id] + fitted : fitted;
    }
  }
  Values results;
  for (const Value& input : inputs) results.push_back(totals[input.id]);
  return results;
}

}  // namespace capstan
