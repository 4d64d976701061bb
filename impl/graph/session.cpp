#include "graph/session.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace capstan {
namespace {

// The most that is kept for reuse: of results, and again of scratch.
constexpr size_t kKeptBytes = 128 << 20;
constexpr size_t kSmallestKept = 128 << 10;

Program lower_with_draws(Graph& graph, std::vector<Assignment> assignments) {
  const Graph::Generator& generator = graph.generator();
  if (generator.start.present()) assignments.push_back({generator.start, generator.now});
  return lower_graph(graph, assignments);
}

bool only_copies(const Program& program) {
  if (program.nodes.size() != 1 || program.first_temporary() != Program::kFirstTensorSlot + 2)
    return false;
  const Node& node = program.nodes[0];
  const View& x = node.views[0];
  return node.is_copy() && node.batch < 0 && x.slot == Program::kFirstTensorSlot &&
         node.output().slot == x.slot + 1 && x.dtype == node.output().dtype &&
         program.covers_slot(x) && program.covers_slot(node.output());
}

bool is_spare(const std::shared_ptr<Buffer>& result) {
  return result.use_count() == 1 && !result->is_exposed() && !result->has_twin();
}

}  // namespace

void expect_result_count(const ArrayOp& op, size_t actual, size_t expected) {
  if (actual != expected)
    fail(Status::kInvalidArgument, "{} has {} result(s), but there is room for {}", op.name, actual,
         expected);
}

void expect_assignable(const Type& target, const Type& source) {
  if (source == target) return;
  fail(source.dtype != target.dtype ? Status::kWrongDType : Status::kShapeMismatch,
       "the target is {} but the source is {}", target.to_string(), source.to_string());
}

void tidy_booleans(std::span<uint8_t> bytes) {
  for (uint8_t& byte : bytes) byte = byte != 0 ? 1 : 0;
}

void write_from_outside(const TypedTensor& tensor, const void* data) {
  const auto* const bytes = static_cast<const uint8_t*>(data);
  const auto is_tidy = [&] {
    return std::accumulate(bytes, bytes + tensor.type.bytes(), uint8_t{0},
                           std::bit_or<uint8_t>()) <= 1;
  };
  if (tensor.type.dtype != DType::kBool || is_tidy()) return tensor.buffer->write(data);
  std::vector<uint8_t> tidied(bytes, bytes + tensor.type.bytes());
  tidy_booleans(tidied);
  tensor.buffer->write(tidied.data());
}

Session::Session(Executor& executor)
    : executor_(executor), generator_(zeros({DType::kInt64, {2}})) {
  executor_.backend().budget().make_room = [this] { recent_results_.clear(); };
}

Session::~Session() { executor_.backend().budget().make_room = nullptr; }

TypedTensor Session::allocate(const Type& type) {
  check_limits(type.shape);
  return {type, executor_.allocate(type.bytes())};
}

// The system takes several times as long to hand over fresh pages as an op takes to fill them.
TypedTensor Session::allocate_result(const Type& type) {
  check_limits(type.shape);
  const size_t bytes = type.bytes();
  if (bytes < kSmallestKept) return allocate(type);
  const auto fits = [&](const std::shared_ptr<Buffer>& buffer) {
    return buffer->bytes() == bytes && is_spare(buffer) && !buffer->frozen;
  };
  // The newest is the likeliest to be in the cache.
  const auto newest = std::find_if(recent_results_.rbegin(), recent_results_.rend(), fits);
  if (newest == recent_results_.rend()) return remembered(allocate(type));
  std::rotate(newest.base() - 1, newest.base(), recent_results_.end());
  return {type, recent_results_.back()};
}

TypedTensor Session::remembered(TypedTensor result) {
  constexpr size_t kMostBuffers = 16;
  const size_t most_bytes = executor_.keepable(kKeptBytes);
  if (result.type.bytes() < kSmallestKept || result.type.bytes() > most_bytes) return result;
  recent_results_.push_back(result.buffer);
  size_t total = 0;
  for (const std::shared_ptr<Buffer>& buffer : recent_results_) total += buffer->bytes();
  while (total > most_bytes || recent_results_.size() > kMostBuffers) {
    total -= recent_results_.front()->bytes();
    recent_results_.erase(recent_results_.begin());
  }
  return result;
}

void Session::forget_freed_twins() noexcept {
  std::erase_if(recent_results_, [](const std::shared_ptr<Buffer>& buffer) {
    return buffer.use_count() == 1 && buffer->has_twin();
  });
}

size_t Session::bytes_in_use() const {
  size_t bytes = executor_.backend().budget().used;
  for (const std::shared_ptr<Buffer>& buffer : recent_results_) {
    if (is_spare(buffer)) bytes -= buffer->bytes();
  }
  return bytes;
}

TypedTensor Session::zeros(const Type& type) {
  TypedTensor result = allocate(type);
  result.buffer->known_zero = true;
  return result;
}

TypedTensor Session::tensor(const Type& type, const void* data) {
  TypedTensor result = allocate_result(type);
  write_from_outside(result, data);
  return result;
}

TypedTensor Session::copy(const TypedTensor& x, DType dtype) {
  return apply(array_op("astype"), std::array{&x}, {{static_cast<int64_t>(dtype)}, {}})[0];
}

TypedTensor Session::snapshot(const TypedTensor& x) {
  std::shared_ptr<Buffer> twin = x.buffer->twin();
  return twin ? TypedTensor{x.type, std::move(twin)} : tensor(x.type, x.buffer->host_contents());
}

void Session::set_seed(int64_t seed) {
  generator_.buffer->write(std::array<int64_t, 2>{seed, 0}.data());
}

void Session::draw_all_or_nothing(const std::function<void()>& body) {
  std::array<int64_t, 2> before{};
  generator_.buffer->read(&before);
  // Not an AtExit, because writing to a device can throw.
  try {
    body();
  } catch (...) {
    generator_.buffer->write(&before);
    throw;
  }
}

TypedTensor Session::make(std::string_view op, const Attributes& attributes) {
  return apply(array_op(op), {}, attributes)[0];
}

std::vector<TypedTensor> Session::apply(const ArrayOp& op,
                                        std::span<const TypedTensor* const> inputs,
                                        const Attributes& attributes, size_t result_count) {
  EagerOp& known = bind_inputs(op, inputs, attributes);
  expect_result_count(op, known.results.size(), result_count);
  if (std::shared_ptr<Buffer> twin = known.only_copies ? inputs[0]->buffer->twin() : nullptr)
    return {remembered({known.results[0], std::move(twin)})};
  size_t slot = known.bound.plan()->tensor_count - result_count;
  std::vector<TypedTensor> results;
  for (const Type& type : known.results)
    known.bound.bind(slot++, results.emplace_back(allocate_result(type)).buffer.get());
  executor_.run(known.bound);
  return results;
}

void Session::assign(const TypedTensor& target, const TypedTensor& source) {
  expect_assignable(target.type, source.type);
  if (target.buffer == source.buffer || target.buffer->become_twin_of(*source.buffer)) return;
  EagerOp& known = bind_inputs(array_op("astype"), std::array{&source},
                               {{static_cast<int64_t>(source.type.dtype)}, {}});
  known.bound.bind(1, target.buffer.get());
  executor_.run(known.bound);
}

void Session::update(const ArrayOp& op, const TypedTensor& target, const TypedTensor& operand) {
  // A plan takes its slots to be apart.
  if (target.buffer == operand.buffer)
    return assign(target, apply(op, std::array{&target, &operand}, {})[0]);
  executor_.run(bind_inputs(op, std::array{&target, &operand}, {}, Results::kOverFirstInput).bound);
}

std::string_view Session::provider_of(const ArrayOp& op,
                                      std::span<const TypedTensor* const> inputs) {
  EagerOp& known = bind_inputs(op, inputs, {});
  size_t slot = known.bound.plan()->tensor_count - known.results.size();
  std::vector<TypedTensor> results;
  for (const Type& type : known.results)
    known.bound.bind(slot++, results.emplace_back(allocate(type)).buffer.get());
  return main_provider(known.bound);
}

Session::EagerOp& Session::bind_inputs(const ArrayOp& op,
                                       std::span<const TypedTensor* const> inputs,
                                       const Attributes& attributes, Results results) {
  key_.assign({0, static_cast<int64_t>(results)});
  append_key(key_, op, attributes);
  for (const TypedTensor* input : inputs) {
    key_.push_back(input != nullptr ? 1 : 0);
    if (input != nullptr) append_key(key_, input->type);
  }
  // A digest comes first, so that most entries differ at once.
  key_[0] = static_cast<int64_t>(std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key_.data()), key_.size() * sizeof(int64_t)}));
  EagerOp* known = eager_ops_.find(
      [&](const EagerOp& seen) { return seen.key[0] == key_[0] && seen.key == key_; });
  if (known == nullptr) known = &compile_eager(op, inputs, attributes, results);

  size_t slot = 0;
  for (const TypedTensor* input : inputs) {
    if (input != nullptr) known->bound.bind(slot++, input->buffer.get());
  }
  if (known->draws) known->bound.bind(slot, generator_.buffer.get());
  return *known;
}

Session::EagerOp& Session::compile_eager(const ArrayOp& op,
                                         std::span<const TypedTensor* const> inputs,
                                         const Attributes& attributes, Results results) {
  Graph graph = new_graph();
  Values values;
  for (const TypedTensor* input : inputs)
    values.push_back(input != nullptr ? graph.add_leaf(input->type) : Value());
  std::vector<Type> types;
  std::vector<Assignment> assignments;
  const Values made = graph.apply(op, values, attributes);
  if (results == Results::kOverFirstInput) {
    expect_result_count(op, made.size(), 1);
    expect_assignable(values[0].type(), made[0].type());
  }
  for (const Value& result : made) {
    in_context([&] { return op.name; }, [&] { check_limits(result.shape()); });
    types.push_back(result.type());
    assignments.push_back(
        {results == Results::kNew ? graph.add_leaf(types.back()) : values[0], result});
  }
  Program program = lower_with_draws(graph, std::move(assignments));
  const bool copies = only_copies(program);
  const std::shared_ptr<const Plan> plan = compile_afresh(graph, std::move(program), false);
  return eager_ops_.add(
      {key_, BoundPlan(plan), graph.generator().start.present(), copies, std::move(types)},
      plan->approximate_bytes() + key_.size() * sizeof(int64_t));
}

std::shared_ptr<const Plan> Session::compile(Graph& graph, std::vector<Assignment> assignments,
                                             bool replayed) {
  if (replayed) return compile_afresh(graph, lower_with_draws(graph, std::move(assignments)), true);
  Dims key = structure_of(graph, assignments);
  if (const KnownGraph* known =
          graphs_.find([&](const KnownGraph& seen) { return seen.key == key; }))
    return known->plan;
  const std::shared_ptr<const Plan> plan =
      compile_afresh(graph, lower_with_draws(graph, std::move(assignments)), false);
  const size_t bytes = plan->approximate_bytes() + key.size() * sizeof(int64_t);
  return graphs_.add({std::move(key), plan}, bytes).plan;
}

std::shared_ptr<const Plan> Session::compile_afresh(const Graph& graph, Program program,
                                                    bool replayed) {
  program.is_replayed = replayed;
  program.is_eager = !replayed;
  program.kept_bytes = kKeptBytes;
  std::vector<std::string_view> op_names;
  for (const Graph::Step& step : graph.steps()) op_names.push_back(step.origin->name);
  op_names.emplace_back("assign");
  return executor_.compile(std::move(program), std::move(op_names));
}

}  // namespace capstan
