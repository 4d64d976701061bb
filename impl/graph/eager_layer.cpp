#include "graph/eager_layer.h"

#include <algorithm>
#include <list>
#include <memory>
#include <utility>

#include "base/error.h"

namespace capstan {
namespace {

// Recorded on stand-ins that have a type but no memory, so that it keeps no caller's tensor alive.
class RecordedCall {
 public:
  RecordedCall(Session& session, const Layer& layer, Dims key,
               std::span<const TypedTensor* const> inputs, size_t count)
      : session_(session), key_(std::move(key)), recording_(session, false) {
    const auto stand_in = [&](const Type& type) {
      return TypedTensor{type, session.executor().allocate(0)};
    };
    Values values;
    for (const TypedTensor* input : inputs) {
      inputs_.push_back(input != nullptr ? stand_in(input->type) : TypedTensor{});
      values.push_back(input != nullptr ? recording_.read(inputs_.back()) : Value());
    }
    for (const Value& result : first_results(layer, recording_, values, count)) {
      check_limits(result.shape());
      recording_.assign(results_.emplace_back(stand_in(result.type())), result);
    }
  }

  const Dims& key() const { return key_; }

  std::vector<TypedTensor> run(std::span<const TypedTensor* const> inputs) {
    std::vector<TypedTensor> alive;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr) continue;
      // A plan takes its slots to be apart, and this input is one of the layer's own tensors.
      const bool is_own = recording_.uses(*inputs[i]);
      recording_.substitute(
          inputs_[i], is_own ? alive.emplace_back(session_.snapshot(*inputs[i])) : *inputs[i]);
    }
    std::vector<TypedTensor> results;
    for (const TypedTensor& result : results_)
      recording_.substitute(result, results.emplace_back(session_.allocate_result(result.type)));
    recording_.run();
    return results;
  }

 private:
  Session& session_;
  Dims key_;
  Recording recording_;
  std::vector<TypedTensor> inputs_;
  std::vector<TypedTensor> results_;
};

}  // namespace

struct RecordedCalls {
  Dims state;                     // of the layer, when they were recorded
  std::list<RecordedCall> calls;  // newest first
};

Values first_results(const Layer& layer, Recording& recording, const Values& inputs, size_t count) {
  Values results = layer.forward(recording, inputs);
  if (count == 0 || count > results.size())
    fail(Status::kInvalidArgument, "the layer has {} result(s), but {} are asked for",
         results.size(), count);
  results.resize(count);
  return results;
}

std::vector<TypedTensor> run_layer(Session& session, Layer& layer,
                                   std::span<const TypedTensor* const> inputs, size_t count) {
  constexpr size_t kMostCalls = 4;
  Dims state;
  layer.append_state(state);
  std::shared_ptr<RecordedCalls>& known = layer.recorded_calls();
  if (!known || known->state != state)
    known = std::make_shared<RecordedCalls>(RecordedCalls{std::move(state), {}});
  Dims key{static_cast<int64_t>(count)};
  for (const TypedTensor* input : inputs) {
    key.push_back(input != nullptr ? 1 : 0);
    if (input != nullptr) append_key(key, input->type);
  }
  std::list<RecordedCall>& calls = known->calls;
  if (const auto found = std::ranges::find(calls, key, &RecordedCall::key); found != calls.end()) {
    calls.splice(calls.begin(), calls, found);
  } else {
    calls.emplace_front(session, layer, std::move(key), inputs, count);
    if (calls.size() > kMostCalls) calls.pop_back();
  }
  return calls.front().run(inputs);
}

}  // namespace capstan
