#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <variant>  // IWYU pragma: export
#include <vector>

#include "array/type.h"
#include "array/value.h"
#include "backend/backend.h"
#include "graph/archive.h"
#include "graph/fit.h"
#include "graph/layer.h"
#include "graph/optimizer.h"
#include "graph/recording.h"
#include "graph/session.h"
#include "graph/sparse_structure.h"
#include "ir/user_launch.h"
#include "runtime/executor.h"

namespace capstan {

// A handle ends in the number of its executor's seat, so that it can be finalised without one.
inline constexpr size_t kNoSeat = 0xFFFF;
inline constexpr int64_t kObjectBit = int64_t{1} << 62;

// Never 0, and not the same twice in years, so a stale or foreign one finds nothing.
int64_t new_handle(size_t seat);
[[noreturn]] void refuse_handle(int64_t handle, const char* wanted);

// A recording, and the handles to its values, which go when it does.
struct Tape {
  std::unique_ptr<Recording> recording;
  std::vector<int64_t> values;
};

// A sparse matrix, whose values are a tensor or else a value of a tape.
struct HeldSparse {
  std::shared_ptr<SparseStructure> structure;
  TypedTensor values;
  int64_t recorded = 0;  // a handle to that value, which goes when the tape does
};

inline HeldSparse held(SparseStructure::Filled matrix) {
  return {std::move(matrix.structure), std::move(matrix.values)};
}

// An executor, with the objects that its caller has handles to.
class Client {
 public:
  using Object =
      std::variant<std::monostate, TypedTensor, Value, Tape, std::shared_ptr<Layer>,
                   std::shared_ptr<Optimizer>, Archive, std::unique_ptr<Fit>,
                   std::unique_ptr<UserModule>, std::shared_ptr<const UserKernel>, HeldSparse>;

  Client(std::unique_ptr<Executor> executor, int threads)
      : executor_(std::move(executor)), session_(*executor_), threads_(threads) {}

  Executor& executor() { return *executor_; }
  Session& session() { return session_; }
  // How many it may use on the host.
  int threads() const { return threads_; }

  int64_t add(Object object);
  // False if there is no such object.
  bool free(int64_t handle) noexcept;

  size_t seat = kNoSeat;

  // These throw Error unless the handle is one of this executor's, and of that kind.
  TypedTensor& tensor(int64_t handle);
  Tape& tape(int64_t handle);
  std::shared_ptr<Layer>& layer(int64_t handle) {
    return get<std::shared_ptr<Layer>>(handle, "a layer");
  }
  std::shared_ptr<Optimizer>& optimizer(int64_t handle) {
    return get<std::shared_ptr<Optimizer>>(handle, "an optimiser");
  }
  HeldSparse& sparse(int64_t handle) { return get<HeldSparse>(handle, "a sparse matrix"); }
  // Only one whose values are a tensor.
  SparseStructure::Filled resident_sparse(int64_t handle);
  Archive& archive(int64_t handle) { return get<Archive>(handle, "an archive"); }
  Fit& fit(int64_t handle) { return *get<std::unique_ptr<Fit>>(handle, "a fit"); }
  UserModule& module(int64_t handle) {
    return *get<std::unique_ptr<UserModule>>(handle, "a module");
  }
  std::shared_ptr<const UserKernel>& kernel(int64_t handle) {
    return get<std::shared_ptr<const UserKernel>>(handle, "a kernel");
  }

  // Of a tensor or a value.
  const Type& type(int64_t handle);
  // For a value, a second handle that lasts as long as its tape. Otherwise 0.
  int64_t share_value(int64_t handle);
  // Null unless the handle is a value, which must then be the recording's.
  const Value* value_of(Recording& recording, int64_t handle);
  // A value of the recording, or what a tensor holds at this point of it.
  Value operand(Recording& recording, int64_t handle);
  // The same, but 0 is an input that is left out.
  Values operands(Recording& recording, std::span<const int64_t> handles);
  // Null for each handle of 0.
  std::vector<const TypedTensor*> tensors(std::span<const int64_t> handles);

  // Fills `handles` with new ones, for all of the objects that make() lists or for none. The room
  // for them is found first, so that nothing can fail once make() has had its effects.
  template <class Make>
  void hand_out(std::span<int64_t> handles, Make make) {
    std::vector<std::pair<const int64_t, Object>*> added;
    added.reserve(handles.size());
    try {
      while (added.size() < handles.size())
        added.push_back(&*objects_.try_emplace(new_handle(seat)).first);
      auto made = make();
      for (size_t i = 0; i < added.size(); ++i) {
        added[i]->second = std::move(made[i]);
        handles[i] = added[i]->first;
      }
    } catch (...) {
      for (const auto* entry : added) objects_.erase(int64_t{entry->first});
      throw;
    }
  }
  void hand_out(Tape& tape, const Values& values, std::span<int64_t> handles);

 private:
  template <class T>
  T* find(int64_t handle) {
    const auto entry = objects_.find(handle);
    return entry != objects_.end() ? std::get_if<T>(&entry->second) : nullptr;
  }

  template <class T>
  T& get(int64_t handle, const char* wanted) {
    T* const object = find<T>(handle);
    if (object == nullptr) refuse_handle(handle, wanted);
    return *object;
  }

  // In this order, since objects hold plans that need the executor.
  std::unique_ptr<Executor> executor_;
  Session session_;
  int threads_;
  std::unordered_map<int64_t, Object> objects_;
};

}  // namespace capstan
