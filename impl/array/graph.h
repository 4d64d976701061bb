#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "array/array_op.h"
#include "array/value.h"

namespace capstan {

// Appends what identifies a type, or a use of an op, to a key.
void append_key(Dims& key, const Type& type);
void append_key(Dims& key, const ArrayOp& op, const Attributes& attributes);

// Ops on values, each value made once and never changed. Values point to it, so it cannot move.
class Graph {
 public:
  // A use of an op that is lowered. The others are expanded as they are recorded.
  struct Step {
    const ArrayOp* op;
    const ArrayOp* origin;  // the one that the caller applied
    Attributes attributes;
    Values inputs;
    Values outputs;
  };

  // The random generator's state, int64 [seed, rounds used]: as a run starts, and as it is now.
  struct Generator {
    Value start;
    Value now;
  };

  // Small systems have a kernel of Capstan's own, unless the caller has ruled that provider out.
  explicit Graph(bool solves_small_systems = true) : solves_small_systems_(solves_small_systems) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // A value that comes from outside.
  Value add_leaf(const Type& type);
  // Checks the use and records it, unless the same has been recorded already.
  Values apply(const ArrayOp& op, Values inputs, Attributes attributes);
  // The same value under a new number, so that it has a gradient of its own even if an equal one
  // has been recorded.
  Value distinct(const Value& value);
  // The generator's state, which then moves on by so many rounds.
  Value draw(int64_t rounds);

  const Type& type_of(int32_t value) const { return types_[value]; }
  size_t value_count() const { return types_.size(); }
  const std::deque<Step>& steps() const { return steps_; }
  // Steps to lower in place of those at some indices, with the same results to within rounding.
  std::map<size_t, Step>& substitutes() { return substitutes_; }
  const Step& step_to_lower(size_t index) const {
    const auto found = substitutes_.find(index);
    return found != substitutes_.end() ? found->second : steps_[index];
  }
  std::span<const Value> leaves() const { return leaves_; }
  Generator& generator() { return generator_; }
  bool solves_small_systems() const { return solves_small_systems_; }

 private:
  Value add_value(const Type& type);
  Values record(const ArrayOp& op, Values inputs, Attributes attributes);

  bool solves_small_systems_;
  std::deque<Type> types_;
  std::deque<Step> steps_;
  std::map<size_t, Step> substitutes_;
  Values leaves_;
  std::map<Dims, size_t> known_steps_;
  Generator generator_;
  const ArrayOp* outermost_ = nullptr;  // the op that is being expanded
};

}  // namespace capstan
