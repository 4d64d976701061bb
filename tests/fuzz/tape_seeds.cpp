#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "fuzz/seeds.h"
#include "fuzz/tape.h"
#include "ops/cases.h"
#include "passes/scenario.h"
#include "support/op_case.h"

namespace capstan::test::fuzz {
namespace {

// Renames tensors as tape.h describes.
class SeedWriter {
 public:
  void add_tensor(const std::string& name, const Tensor& tensor) {
    const bool is_whole =
        std::ranges::all_of(tensor.values, [](float value) { return value == std::floor(value); });
    std::string described{static_cast<char>('0' + names_.size() % 200), is_whole ? 'i' : 'h'};
    for (const int32_t extent : tensor.shape) {
      if (std::ranges::count(extents_, extent) == 0) extents_.push_back(extent);
      described +=
          static_cast<char>('@' + (std::ranges::find(extents_, extent) - extents_.begin()));
    }
    names_[name] = described;
  }

  void add_instruction(Instruction instruction) {
    for (const TensorUse& use : tensor_uses(instruction))
      instruction = renamed(instruction, use.name, new_name(use.name));
    tape_.push_back(std::move(instruction));
  }

  [[nodiscard]] Bytes bytes() const {
    TapeHeader header{};
    std::copy_n(extents_.begin(), std::min(extents_.size(), header.extents.size()),
                header.extents.begin());
    Bytes seed;
    append(seed, header);
    std::ranges::copy(encode(tape_), std::back_inserter(seed));
    return seed;
  }

 private:
  [[nodiscard]] std::string new_name(const std::string& name) const {
    if (names_.contains(name)) return names_.at(name);
    return name.ends_with("_grad") ? new_name(name.substr(0, name.size() - 5)) + "_grad" : name;
  }

  std::vector<int32_t> extents_;
  std::map<std::string, std::string> names_;
  Tape tape_;
};

}  // namespace

Seeds tape_seeds() {
  constexpr uint64_t kScenarios = 40;
  Seeds seeds;
  for (const std::string& text : one_case_per_opcode()) {
    const OpCase op_case = parse_case(text);
    SeedWriter writer;
    for (const auto& [name, tensor] : op_case.tensors) writer.add_tensor(name, tensor);
    writer.add_instruction(op_case.instruction);
    seeds.push_back(writer.bytes());
  }
  // The first tapes of each are a network's forward and backward passes.
  for (uint64_t seed = 0; seed < kScenarios; ++seed) {
    SeedWriter writer;
    int tapes = 0;
    for (const Call& call : random_scenario(seed)) {
      if (call.kind == Call::Kind::kLoad) writer.add_tensor(call.name, call.tensor);
      for (const Instruction& instruction : call.tape) writer.add_instruction(instruction);
      if (call.kind == Call::Kind::kRun && ++tapes == 2) break;
    }
    seeds.push_back(writer.bytes());
  }
  return seeds;
}

}  // namespace capstan::test::fuzz
