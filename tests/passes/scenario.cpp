#include "passes/scenario.h"

#include <capstan.h>

#include <algorithm>
#include <set>
#include <utility>

#include "passes/architectures.h"
#include "passes/interference.h"
#include "support/text.h"

namespace capstan::test {
namespace {

using Kind = Call::Kind;

// Everything that a program depends on. Changing one part leaves what the others decide alone.
struct Recipe {
  uint64_t structure_seed;
  uint64_t scalar_seed;
  Sizes sizes;
  std::string prefix;
};

struct Program {
  std::vector<Variable> variables;
  // Adam's moments, which interference could make negative.
  std::vector<Variable> moments;
  std::vector<Tape> tapes;
};

void append(Tape& tape, const Tape& more) { tape.insert(tape.end(), more.begin(), more.end()); }

Tape zeroing_tape(const Network& network, Random& structure) {
  const int percent = structure.pick({100, 100, 80});
  Tape tape;
  for (const Variable& variable : network.variables()) {
    if (structure.percent(percent)) append(tape, parse_tape("ZERO_GRAD " + variable.grad()));
  }
  return tape;
}

Tape optimiser_tape(const Network& network, Program& program, Random& structure, Random& scalars) {
  const bool adam = structure.percent(50);
  const bool clip = structure.percent(50);
  const float rate = scalars.uniform(0, 0.004F);
  const int step = scalars.between(1, 50);
  Tape tape;
  for (const Variable& w : network.weights()) {
    if (clip) append(tape, parse_tape(fmt::format("CLIP_GRAD_VALUE {} {}", w.grad(), 500 * rate)));
    if (!adam) {
      append(tape, parse_tape(fmt::format("SGD_UPDATE {} {} {}", w.name, w.grad(), rate)));
      continue;
    }
    program.moments.push_back({w.name + "_m", w.shape, 0});
    program.moments.push_back({w.name + "_v", w.shape, 0});
    // With a tiny eps, Adam would turn the rounding noise in a zero gradient into a full step.
    append(tape,
           parse_tape(fmt::format("ADAM_UPDATE {0} {0}_grad {0}_m {0}_v {1} 0.9 0.99 0.1 {2} 0",
                                  w.name, rate, step)));
  }
  return tape;
}

Program make_program(const Recipe& recipe) {
  Random structure(recipe.structure_seed);
  Random scalars(recipe.scalar_seed);
  Network network(recipe.prefix);
  const Variable output = add_random_architecture(network, recipe.sizes, structure, scalars);
  const Variable incoming = network.input(output.shape);
  Program program{network.variables(), {}, {}};
  Interference interference(program.variables, structure, scalars);

  Tape backward = parse_tape(fmt::format("ADD_INTO {} {}", incoming.name, output.grad()));
  append(backward, network.backward());
  std::vector<Tape> phases{zeroing_tape(network, structure), network.forward(), backward};
  if (network.forward().empty()) {
    phases = {phases[0], interference.random_tape(20),
              interference.broken_chain(network.weights()[0].grad(), 16)};
  }
  const int disturbance = structure.pick({0, 2, 5, 15});
  for (Tape& phase : phases) interference.disturb(phase, disturbance);
  phases.push_back(optimiser_tape(network, program, structure, scalars));

  for (const Tape& phase : phases) {
    if (program.tapes.empty() || structure.percent(70)) program.tapes.emplace_back();
    append(program.tapes.back(), phase);
  }
  return program;
}

class ScenarioWriter {
 public:
  explicit ScenarioWriter(uint64_t seed)
      : random_(seed),
        large_(random_.percent(20)),
        recipe_{random_.next(), random_.next(), random_sizes(), "t"} {}

  Scenario write() && {
    start_afresh();
    for (int step = large_ ? 3 : 6; step > 0; --step) {
      for (const Tape& tape : program_.tapes) {
        for (int runs = random_.pick({1, 1, 1, 1, 1, 1, 0, 2}); runs > 0; --runs) {
          calls_.push_back({.kind = Kind::kRun, .tape = tape});
        }
        for (int i = random_.pick({0, 0, 1, 4}); i > 0; --i) meddle();
      }
      if (step > 1) change_recipe();
    }
    read_all();
    free_all();
    return std::move(calls_);
  }

 private:
  Sizes random_sizes() {
    if (large_)
      return {random_.between(20, 90), random_.between(40, 200), random_.between(90, 260)};
    const int hidden = random_.between(1, 40);
    const int features = random_.percent(30) ? hidden : random_.between(1, 40);
    return {random_.pick({1, 2, 5, 13, hidden}), features, hidden};
  }

  void change_recipe() {
    const int choice = random_.between(0, 9);
    recipe_.scalar_seed = random_.next();
    if (choice >= 3) {
      program_ = make_program(recipe_);
      return;
    }
    read_all();
    if (choice == 0) {
      free_all();
      recipe_.prefix = fmt::format("n{}_", calls_.size());
    }
    if (choice == 1) recipe_.sizes = random_sizes();
    start_afresh();
  }

  void start_afresh() {
    program_ = make_program(recipe_);
    const int percent_missing = random_.pick({0, 0, 3, 15});
    for (const Variable& variable : program_.variables) {
      load(variable.name, variable);
      if (random_.percent(percent_missing)) {
        free(variable.grad());
      } else {
        load(variable.grad(), variable);
      }
    }
    for (const Variable& variable : program_.moments) load(variable.name, variable);
  }

  // Something that a client may do between any two tapes.
  void meddle() {
    const Variable& variable = random_.pick(program_.variables);
    const std::string name = random_.percent(60) ? variable.grad() : variable.name;
    const int choice = random_.between(0, 9);
    if (choice == 0) {
      free(variable.grad());
    } else if (choice == 1) {
      free(name);
      load(name, variable);
    } else if (choice <= 3 || !loaded_.contains(name)) {
      load(name, variable);
    } else {
      calls_.push_back({.kind = choice == 4 ? Kind::kRandomize : Kind::kRead, .name = name});
    }
  }

  void load(const std::string& name, const Variable& like) {
    calls_.push_back({Kind::kLoad, name, uniform(like.shape, random_, -like.scale, like.scale)});
    loaded_.insert(name);
  }

  void free(const std::string& name) {
    calls_.push_back({Kind::kFree, name});
    loaded_.erase(name);
  }

  void read_all() {
    for (const std::string& name : loaded_) calls_.push_back({Kind::kRead, name});
  }

  void free_all() {
    for (const std::string& name : std::exchange(loaded_, {}))
      calls_.push_back({Kind::kFree, name});
  }

  Random random_;
  // Large enough to be split across threads.
  bool large_;
  Recipe recipe_;
  Program program_;
  std::set<std::string> loaded_;
  Scenario calls_;
};

std::string describe(const Call& call) {
  std::vector<std::string> parts;
  switch (call.kind) {
    case Kind::kLoad:
      for (const int32_t extent : call.tensor.shape) parts.push_back(std::to_string(extent));
      return fmt::format("load {} [{}]", call.name, join(parts, ","));
    case Kind::kRandomize:
      return "randomize " + call.name;
    case Kind::kFree:
      return "free " + call.name;
    case Kind::kRead:
      return "read " + call.name;
    case Kind::kRun:
      break;
  }
  for (const Instruction& instruction : call.tape) parts.push_back(to_text(instruction));
  return "run " + join(parts, "; ");
}

Tensor jittered(Tensor tensor, float jitter, Random& random) {
  for (float& value : tensor.values) value *= 1 + random.uniform(-jitter, jitter);
  return tensor;
}

void run(const Tape& tape, const Executor& executor, bool one_instruction_at_a_time) {
  if (!one_instruction_at_a_time) {
    executor.run(encode(tape));
    return;
  }
  for (const Instruction& instruction : tape) executor.run(encode({instruction}));
}

}  // namespace

Scenario random_scenario(uint64_t seed) { return ScenarioWriter(seed).write(); }

std::string describe(const Scenario& scenario, size_t last_read) {
  std::string text;
  size_t reads = 0;
  for (const Call& call : scenario) {
    text += describe(call) + "\n";
    if (call.kind == Kind::kRead && reads++ == last_read) break;
  }
  return text;
}

std::vector<Values> play(const Scenario& scenario, Executor& executor, Playback playback) {
  Random random(1);
  std::vector<Values> reads;
  for (const Call& call : scenario) {
    switch (call.kind) {
      case Kind::kLoad:
        if (playback.jitter == 0) {
          executor.load(call.name, call.tensor);
        } else {
          executor.load(call.name, jittered(call.tensor, playback.jitter, random));
        }
        break;
      case Kind::kRandomize:
        require_ok(init_random_uniform(executor.handle(), call.name.c_str(), 0.125F, 7));
        break;
      case Kind::kFree:
        executor.free(call.name);
        break;
      case Kind::kRead:
        reads.push_back(executor.read(call.name));
        break;
      case Kind::kRun:
        run(call.tape, executor, playback.one_instruction_at_a_time);
        break;
    }
  }
  return reads;
}

std::string plans_of(const Scenario& scenario, Executor& executor) {
  std::string plans;
  for (const Call& call : scenario) {
    if (call.kind == Kind::kLoad) executor.load(call.name, call.tensor);
    if (call.kind == Kind::kFree) executor.free(call.name);
    if (call.kind != Kind::kRun) continue;
    const Bytes tape = encode(call.tape);
    char* text = nullptr;
    require_ok(capstan_describe_plan(executor.handle(), tape.data(), length_of(tape), &text));
    plans += take_string(text);
  }
  return plans;
}

}  // namespace capstan::test
