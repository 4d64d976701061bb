#include "client.h"

#include <algorithm>
#include <atomic>

#include "array/graph.h"
#include "base/error.h"

namespace capstan {

int64_t new_handle(size_t seat) {
  static std::atomic<uint64_t> count{0};
  const uint64_t number = count.fetch_add(1, std::memory_order_relaxed) * (kNoSeat + 1) + seat;
  return kObjectBit | static_cast<int64_t>(number % kObjectBit);
}

void refuse_handle(int64_t handle, const char* wanted) {
  fail(Status::kInvalidHandle,
       "invalid handle {}: it is not {}, has been freed, or is another executor's", handle, wanted);
}

int64_t Client::add(Object object) {
  return objects_.emplace(new_handle(seat), std::move(object)).first->first;
}

bool Client::free(int64_t handle) noexcept {
  if (const Tape* const freed = find<Tape>(handle)) {
    for (const int64_t value : freed->values) objects_.erase(value);
  }
  const bool found = objects_.erase(handle) != 0;
  session_.forget_freed_twins();
  return found;
}

TypedTensor& Client::tensor(int64_t handle) {
  if (TypedTensor* const found = find<TypedTensor>(handle)) return *found;
  if (find<Value>(handle) == nullptr) refuse_handle(handle, "a tensor");
  fail(Status::kInvalidHandle,
       "invalid handle {}: it is a value of a tape, which has no memory; keep it "
       "(capstan_tape_keep) and run the tape to get a tensor",
       handle);
}

Tape& Client::tape(int64_t handle) {
  if (handle == 0)
    fail(Status::kInvalidHandle,
         "invalid handle 0: this call needs a tape, and cannot run at once");
  return get<Tape>(handle, "a tape");
}

SparseStructure::Filled Client::resident_sparse(int64_t handle) {
  const HeldSparse& matrix = sparse(handle);
  if (matrix.recorded == 0) return {matrix.structure, matrix.values};
  fail(Status::kInvalidHandle,
       "invalid handle {}: its values are a tape's, so only that tape can use it", handle);
}

const Type& Client::type(int64_t handle) {
  const Value* const value = find<Value>(handle);
  return value != nullptr ? value->type() : tensor(handle).type;
}

int64_t Client::share_value(int64_t handle) {
  const Value* const value = find<Value>(handle);
  if (value == nullptr) return 0;
  for (auto& [number, object] : objects_) {
    Tape* const owner = std::get_if<Tape>(&object);
    if (owner == nullptr || &owner->recording->graph() != value->graph) continue;
    int64_t& shared = owner->values.emplace_back(0);
    return shared = add(*value);
  }
  refuse_handle(handle, "a value");
}

const Value* Client::value_of(Recording& recording, int64_t handle) {
  const Value* const value = find<Value>(handle);
  if (value != nullptr && value->graph != &recording.graph()) {
    fail(Status::kInvalidHandle,
         "invalid handle {}: it is a value of another tape; keep it to get a tensor", handle);
  }
  return value;
}

Value Client::operand(Recording& recording, int64_t handle) {
  const Value* const value = value_of(recording, handle);
  return value != nullptr ? *value : recording.read(tensor(handle));
}

std::vector<const TypedTensor*> Client::tensors(std::span<const int64_t> handles) {
  std::vector<const TypedTensor*> found;
  for (const int64_t handle : handles) found.push_back(handle != 0 ? &tensor(handle) : nullptr);
  return found;
}

Values Client::operands(Recording& recording, std::span<const int64_t> handles) {
  Values values;
  for (const int64_t handle : handles)
    values.push_back(handle != 0 ? operand(recording, handle) : Value());
  return values;
}

void Client::hand_out(Tape& tape, const Values& values, std::span<int64_t> handles) {
  const size_t first = tape.values.size();
  tape.values.resize(first + handles.size());
  hand_out(handles, [&] {
    Values distinct;
    for (const Value& value : values) {
      check_limits(value.shape());
      distinct.push_back(value.graph->distinct(value));
    }
    return distinct;
  });
  std::ranges::copy(handles, tape.values.begin() + static_cast<ptrdiff_t>(first));
}

}  // namespace capstan
