#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "array/graph.h"
#include "array/lower_graph.h"
#include "runtime/executor.h"
#include "runtime/recent.h"

namespace capstan {

// Copies of one share its memory.
struct TypedTensor {
  Type type;
  std::shared_ptr<Buffer> buffer;  // null for an optional input that is left out
};

// Typed work on one executor.
class Session {
 public:
  explicit Session(Executor& executor);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Executor& executor() { return executor_; }
  Graph new_graph() { return Graph(executor_.backend().providers().allows(Providers::kOwn)); }

  // Its contents are unspecified.
  TypedTensor allocate(const Type& type);
  // The same, but perhaps in the memory of an earlier result that has been freed.
  TypedTensor allocate_result(const Type& type);
  // Leaves out what is only kept for that.
  size_t bytes_in_use() const;
  // A freed result that is kept for reuse would make its twin copy itself before a change.
  void forget_freed_twins() noexcept;
  TypedTensor zeros(const Type& type);
  TypedTensor tensor(const Type& type, const void* data);
  TypedTensor copy(const TypedTensor& x, DType dtype);

  // A copy that costs nothing until one of the two is changed, where the back end can do that.
  TypedTensor snapshot(const TypedTensor& x);

  // The random generator's state.
  const TypedTensor& generator() const { return generator_; }
  void set_seed(int64_t seed);
  // Runs `body`, and if it throws puts the generator back as it was.
  void draw_all_or_nothing(const std::function<void()>& body);

  // Runs one op now.
  std::vector<TypedTensor> apply(const ArrayOp& op, std::span<const TypedTensor* const> inputs,
                                 const Attributes& attributes, size_t result_count = 1);
  // The same for an op with no inputs.
  TypedTensor make(std::string_view op, const Attributes& attributes);
  void assign(const TypedTensor& target, const TypedTensor& source);
  // target = op(target, operand), in place where it can be.
  void update(const ArrayOp& op, const TypedTensor& target, const TypedTensor& operand);
  // Who would do the op's main work, with its default attributes.
  std::string_view provider_of(const ArrayOp& op, std::span<const TypedTensor* const> inputs);

  // Adds the generator's own assignment. A plan that is not to be replayed is cached instead.
  std::shared_ptr<const Plan> compile(Graph& graph, std::vector<Assignment> assignments,
                                      bool replayed);

 private:
  enum class Results : uint8_t { kNew, kOverFirstInput };

  struct EagerOp {
    Dims key;
    BoundPlan bound;  // on the inputs that are present, the generator if it draws, and the results
    bool draws;
    bool only_copies;  // its one input, whole and in order
    std::vector<Type> results;
  };

  struct KnownGraph {
    Dims key;
    std::shared_ptr<const Plan> plan;
  };

  TypedTensor remembered(TypedTensor result);
  EagerOp& bind_inputs(const ArrayOp& op, std::span<const TypedTensor* const> inputs,
                       const Attributes& attributes, Results results = Results::kNew);
  EagerOp& compile_eager(const ArrayOp& op, std::span<const TypedTensor* const> inputs,
                         const Attributes& attributes, Results results);
  std::shared_ptr<const Plan> compile_afresh(const Graph& graph, Program program, bool replayed);

  Executor& executor_;
  std::vector<std::shared_ptr<Buffer>> recent_results_;  // the one used longest ago first
  TypedTensor generator_;
  Recent<EagerOp> eager_ops_;
  Recent<KnownGraph> graphs_;
  Dims key_;  // kept for its memory
};

void expect_result_count(const ArrayOp& op, size_t actual, size_t expected);
void expect_assignable(const Type& target, const Type& source);

// Makes each byte 0 or 1.
void tidy_booleans(std::span<uint8_t> bytes);
// Overwrites the tensor with data whose booleans may be untidy.
void write_from_outside(const TypedTensor& tensor, const void* data);

}  // namespace capstan
