#include "graph/preparation.h"

#include <algorithm>
#include <utility>

namespace capstan {

void set_frozen(Buffer& buffer, bool frozen) {
  if (!frozen) buffer.frozen.reset();
  if (frozen && !buffer.frozen) buffer.frozen = std::make_shared<Frozen>();
}

Value Preparation::read(const TypedTensor& tensor) {
  sources_.push_back(tensor.buffer);
  return recording_.read(tensor);
}

Value Preparation::table(const Type& type, const void* data) {
  return recording_.read(session_.tensor(type, data));
}

const std::vector<TypedTensor>& Preparation::keep(const Values& values) {
  constexpr size_t kMostForOneWeight = 6;
  std::vector<std::shared_ptr<Prepared>>& known = sources_.front()->frozen->prepared;
  Dims structure = structure_of(graph(), {});
  const auto found = std::ranges::find_if(known, [&](const std::shared_ptr<Prepared>& other) {
    return other->structure == structure &&
           std::ranges::equal(other->sources, sources_, {}, &std::weak_ptr<Buffer>::lock);
  });
  if (found != known.end()) {
    prepared_ = *found;
  } else {
    prepared_ = std::make_shared<Prepared>(
        Prepared{std::move(structure), {sources_.begin(), sources_.end()}});
    for (const Value& value : values) prepared_->results.push_back(session_.allocate(value.type()));
    known.push_back(prepared_);
    if (known.size() > kMostForOneWeight) known.erase(known.begin());
  }
  for (size_t i = 0; i < values.size(); ++i) recording_.assign(prepared_->results[i], values[i]);
  return prepared_->results;
}

bool Preparation::is_steady() const {
  return std::ranges::all_of(sources_,
                             [](const auto& source) { return capstan::is_steady(*source); });
}

void Preparation::refresh() {
  std::vector<uint64_t>& changes = prepared_->changes;
  if (std::ranges::equal(changes, sources_, {}, {}, &Buffer::changes)) return;
  changes.clear();
  changes.reserve(sources_.size());
  recording_.run();
  for (const std::shared_ptr<Buffer>& source : sources_) changes.push_back(source->changes);
}

}  // namespace capstan
