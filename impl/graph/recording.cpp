#include "graph/recording.h"

#include <algorithm>

#include "base/error.h"
#include "graph/frozen.h"
#include "runtime/report.h"

namespace capstan {

Recording::Captured& Recording::capture(const TypedTensor& tensor) {
  if (const auto known = places_.find(tensor.buffer.get()); known != places_.end())
    return captured_[known->second];
  const Value leaf = graph_.add_leaf(tensor.type);
  captured_.push_back({tensor, leaf, leaf, leaf});
  places_.emplace(tensor.buffer.get(), captured_.size() - 1);
  return captured_.back();
}

Value Recording::read(const TypedTensor& tensor) {
  Captured& captured = capture(tensor);
  return captured.last_read = captured.now;
}

Value Recording::last_read(const TypedTensor& tensor) { return capture(tensor).last_read; }

void Recording::assign(const TypedTensor& tensor, const Value& value) {
  expect_assignable(tensor.type, value.type());
  Captured& captured = capture(tensor);
  undo_.emplace_back(&captured - captured_.data(), captured.now);
  captured.now = graph_.distinct(value);
  bound_.reset();
}

TypedTensor Recording::keep(const Value& value) {
  TypedTensor tensor =
      replayed_ ? session_.allocate(value.type()) : session_.allocate_result(value.type());
  tensor.buffer->known_zero = true;
  assign(tensor, value);
  return tensor;
}

void Recording::roll_back(const Value& generator) noexcept {
  for (; !undo_.empty(); undo_.pop_back()) captured_[undo_.back().first].now = undo_.back().second;
  graph_.generator().now = generator.present() ? generator : graph_.generator().start;
}

BoundPlan& Recording::bound() {
  if (bound_ && bound_generator_.id == graph_.generator().now.id &&
      std::ranges::all_of(preparations_, &Preparation::is_steady)) {
    return *bound_;
  }
  bound_.reset();
  std::vector<Assignment> assignments;
  std::unordered_map<int32_t, TypedTensor> steady;
  for (const Captured& captured : captured_) {
    if (captured.now.id != captured.leaf.id) {
      assignments.push_back({captured.leaf, captured.now});
    } else if (is_steady(*captured.tensor.buffer)) {
      steady[captured.leaf.id] = captured.tensor;
    }
  }
  preparations_ = pack_frozen_weights(session_, *this, steady, assignments);
  std::unordered_map<int32_t, Buffer*> buffers{
      {graph_.generator().start.id, session_.generator().buffer.get()}};
  for (const Captured& captured : captured_)
    buffers[captured.leaf.id] = captured.tensor.buffer.get();
  BoundPlan fresh(session_.compile(graph_, std::move(assignments), replayed_));
  size_t slot = 0;
  for (const Value& leaf : graph_.leaves()) fresh.bind(slot++, buffers[leaf.id]);
  bound_generator_ = graph_.generator().now;
  return bound_.emplace(std::move(fresh));
}

void Recording::substitute(const TypedTensor& recorded, const TypedTensor& other) {
  BoundPlan& plan = bound();  // which may add leaves
  const int32_t id = capture(recorded).leaf.id;
  const auto leaf = std::ranges::find(graph_.leaves(), id, &Value::id);
  plan.bind(leaf - graph_.leaves().begin(), other.buffer.get());
}

void Recording::run() {
  BoundPlan& plan = bound();
  for (const std::shared_ptr<Preparation>& preparation : preparations_) preparation->refresh();
  session_.executor().run(plan);
}

std::string Recording::describe() { return describe_plan(bound(), {}); }

}  // namespace capstan
