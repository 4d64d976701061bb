#include "fuzz/tape.h"

#include <capstan.h>

#include <bit>
#include <cmath>

#include "fuzz/targets.h"
#include "support/executor.h"
#include "support/process.h"

namespace capstan::test::fuzz {
namespace {

constexpr double kMostElements = 1 << 17;  // of all tensors together, to keep runs short

float value_of_style(uint8_t style, Random& random) {
  switch (style % 8) {
    case 1:
      return static_cast<float>(random.between(-1, 6));
    case 2:
      return random.pick({NAN, INFINITY, -INFINITY, 0.F, -0.F, 0x1p31F, -0x1p31F, 3e38F, 1e-40F});
    case 3:
      return std::bit_cast<float>(static_cast<uint32_t>(random.next()));
    default:
      return random.uniform(-1, 1);
  }
}

// As far as the tape can be read.
std::vector<std::string> names_in_tape(Input bytes) {
  std::vector<std::string> names;
  for (Reader reader(bytes); !reader.rest().empty();) {
    const auto opcode = std::ranges::find(all_opcodes(), reader.read<int32_t>(), &Opcode::code);
    if (opcode == all_opcodes().end()) break;
    for (const Parameter& parameter : opcode->parameters) {
      int32_t count = parameter.type == OperandType::kTensor ? 1 : 0;
      if (parameter.type == OperandType::kTensorList) {
        count = reader.read<int32_t>();
      } else if (count == 0) {
        reader.take(parameter.type == OperandType::kFlag ? 1 : 4);
      }
      for (; count > 0 && !reader.rest().empty(); --count) {
        const Input name = reader.take(reader.read<uint16_t>());
        names.emplace_back(name.begin(), name.end());
      }
    }
  }
  return names;
}

// Gradients are left out, as flutter_ml leaves out those that it does not want.
Tensors tensors_of(const TapeHeader& header, Input bytes) {
  Tensors tensors;
  double room = kMostElements;
  for (const std::string& name : names_in_tape(bytes)) {
    if (name.size() < 2 || name.size() > 2 + CAPSTAN_MAX_RANK || name.ends_with("_grad") ||
        name.find('\0') != std::string::npos || tensors.contains(name)) {
      continue;
    }
    Shape shape;
    double span = 1;
    for (const uint8_t pick : name.substr(2)) {
      shape.push_back(header.extents[pick % header.extents.size()] & INT32_MAX);
      span *= std::max(shape.back(), 1);
    }
    if (span > CAPSTAN_MAX_ELEMENTS || static_cast<double>(element_count(shape)) > room) continue;
    room -= static_cast<double>(element_count(shape));
    Random random(static_cast<uint8_t>(name[0]));
    for (float& value : (tensors[name] = filled(shape, 0)).values)
      value = value_of_style(name[1], random);
  }
  return tensors;
}

// NaNs differ with the order of an addition's operands.
bool same_results(const Executor& a, const Executor& b, const Tensors& tensors) {
  return std::ranges::all_of(tensors, [&](const auto& entry) {
    return std::ranges::equal(a.read(entry.first), b.read(entry.first), [](float x, float y) {
      return x == y || (std::isnan(x) && std::isnan(y));
    });
  });
}

bool runs_or_changes_nothing(Executor& executor, const Bytes& bytes, const Tensors& tensors) {
  executor.load(tensors);
  const bool ran = succeeded(executor.try_run(bytes));
  ensure(ran || executor.holds(tensors), "a refused tape changes nothing");
  return ran;
}

}  // namespace

void tape(Input input) {
  Reader reader(input);
  const auto header = reader.read<TapeHeader>();
  Bytes bytes(reader.rest().begin(), reader.rest().end());
  const Tensors tensors = tensors_of(header, bytes);

  char* text = nullptr;
  if (succeeded(capstan_disassemble(bytes.data(), length_of(bytes), &text))) take_string(text);
  Executor warm({.threads = header.threads > 240 ? 3 : 1, .poison = false});
  if (!runs_or_changes_nothing(warm, bytes, tensors) || bytes.empty()) return;
  require_ok(capstan_describe_plan(warm.handle(), bytes.data(), length_of(bytes), &text));
  take_string(text);

  bytes[header.patch_offset % bytes.size()] ^= header.patch_bits;
  Executor fresh({.threads = 1, .poison = true});
  ensure(runs_or_changes_nothing(warm, bytes, tensors) ==
                 runs_or_changes_nothing(fresh, bytes, tensors) &&
             same_results(warm, fresh, tensors),
         "results depend on neither caches, threads nor stale memory");
}

}  // namespace capstan::test::fuzz
