#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/session.h"

namespace capstan {

// A graph whose leaves are tensors. A run reads them all, computes, and then assigns.
class Recording {
 public:
  // One that is not `replayed` shares its plan with others of the same structure.
  explicit Recording(Session& session, bool replayed = true)
      : session_(session), replayed_(replayed), graph_(session.new_graph()) {}

  Graph& graph() { return graph_; }

  bool uses(const TypedTensor& tensor) const { return places_.contains(tensor.buffer.get()); }
  // What the tensor holds at this point of the recording.
  Value read(const TypedTensor& tensor);
  // What it held when it was last read, which is what a gradient is taken with respect to.
  Value last_read(const TypedTensor& tensor);
  void assign(const TypedTensor& tensor, const Value& value);
  // A new tensor that each run fills with the value.
  TypedTensor keep(const Value& value);

  // Runs `body`, and if it throws takes back its assignments and its random draws.
  template <class Body>
  auto all_or_nothing(Body body) {
    const Value generator = graph_.generator().now;
    undo_.clear();
    try {
      return body();
    } catch (...) {
      roll_back(generator);
      throw;
    }
  }

  void run();
  // Later runs use `other`, which has the same type, in place of a tensor that was recorded. That
  // holds until the recording changes.
  void substitute(const TypedTensor& recorded, const TypedTensor& other);
  std::string describe();

 private:
  struct Captured {
    TypedTensor tensor;
    Value leaf;
    Value now;
    Value last_read;
  };

  Captured& capture(const TypedTensor& tensor);
  void roll_back(const Value& generator) noexcept;
  BoundPlan& bound();

  Session& session_;
  bool replayed_;
  Graph graph_;
  std::vector<Captured> captured_;
  std::unordered_map<const Buffer*, size_t> places_;  // in captured_
  std::vector<std::pair<size_t, Value>> undo_;
  std::optional<BoundPlan> bound_;
  std::vector<std::shared_ptr<class Preparation>> preparations_;  // that it reads
  Value bound_generator_;  // its state when the plan was compiled
};

}  // namespace capstan
