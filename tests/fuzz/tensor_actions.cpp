// Records that call capstan_tensor.h.
#include <capstan_device.h>
#include <capstan_ops.h>

#include <bit>
#include <cmath>

#include "fuzz/op_table.h"
#include "fuzz/script.h"

namespace capstan::test::fuzz {
namespace {

double value_of_style(uint8_t style, int64_t index, int64_t width, Random& random) {
  switch (style % 8) {
    case 1:  // indices
      return random.between(0, 2);
    case 2:  // positive definite, if it is square
      return index / width % width == index % width ? static_cast<double>(width) : 0.5;
    case 3:
      return random.pick<double>(
          {NAN, HUGE_VAL, -HUGE_VAL, 0, -0., -1, 0x1p31, -0x1p63, 1e-40, 1e300});
    case 4:
      return std::bit_cast<double>(random.next());
    case 5:
      return static_cast<double>(index);
    default:
      return random.uniform(-1, 1);
  }
}

// One too large to fill holds zeros, if it can be had at all.
int32_t make_tensor(Script& s) {
  constexpr double kMostFilled = 1 << 13;
  const auto rank = static_cast<int32_t>(s.record.counts[0] % (CAPSTAN_MAX_RANK + 2));
  const std::vector<int64_t> shape = s.integers(rank);
  const int64_t dtype = s.record.op % (CAPSTAN_BFLOAT16 + 2);
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(extent);
  if (count <= 0 || count > kMostFilled)
    return s.make(s.operands, capstan_tensor_create, dtype, shape.data(), rank, nullptr, 0);

  std::vector<double> values(static_cast<size_t>(count));
  Random random(s.record.reals[1]);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = value_of_style(s.record.reals[0], i, rank > 0 ? shape.back() : 1, random);
  Handles wide;
  const int32_t status = s.make(wide, capstan_tensor_create, CAPSTAN_FLOAT64, shape.data(), rank,
                                values.data(), std::ssize(values) * 8);
  if (status != CAPSTAN_OK) return status;
  Handles made{0};
  return s.adopt(capstan_apply(s.e, CAPSTAN_NOW, CAPSTAN_OP_ASTYPE, wide.data(), 1, &dtype, 1,
                               nullptr, 0, made.data(), 1),
                 made, s.operands);
}

int32_t start_tape(Script& s) {
  const int32_t status =
      s.make(s.tapes, s.flag(0) ? capstan_tape_create_once : capstan_tape_create);
  s.tape = s.tapes.back();
  return status;
}

int32_t record_gradients(Script& s, int64_t value, size_t count) {
  Handles loss{0};
  const int32_t status =
      capstan_apply(s.e, s.tape, CAPSTAN_OP_SUM, &value, 1, nullptr, 0, nullptr, 0, loss.data(), 1);
  if (status != CAPSTAN_OK) return status;
  Handles gradients(count);
  return s.adopt(capstan_tape_gradients(s.e, s.tape, loss[0], s.picks(s.operands, count).data(),
                                        static_cast<int32_t>(count), gradients.data()),
                 gradients, s.operands);
}

int32_t run_tape_and_read(Script& s) {
  const int32_t status = capstan_tape_run(s.e, s.tape);
  if (!succeeded(status)) return status;
  for (const int64_t operand : s.operands) s.note(operand);
  return status;
}

// Keeps the newest value and its gradients, and runs the tape.
int32_t differentiate(Script& s) {
  if (s.operands.empty()) return CAPSTAN_OK;
  const size_t first = s.operands.size() - 1;
  succeeded(record_gradients(s, s.operands.back(), 1 + (s.record.counts[0] % 3)));
  for (const int64_t value :
       Handles(s.operands.begin() + static_cast<ptrdiff_t>(first), s.operands.end()))
    s.make(s.operands, capstan_tape_keep, s.tape, value);
  return run_tape_and_read(s);
}

int32_t write_through_hold(Script& s) {
  void* data = nullptr;
  int64_t bytes = 0;
  int64_t hold = 0;
  const int32_t status = capstan_tensor_hold_memory(s.e, s.operand(), &data, &bytes, &hold);
  if (status != CAPSTAN_OK) return status;
  if (s.flag(0)) require_ok(capstan_free(s.e, s.operand()));
  std::fill_n(static_cast<uint8_t*>(data), bytes, s.flag(1) ? 1 : 0);
  succeeded(capstan_tensor_write(s.e, s.operand(1), data, bytes));
  return capstan_release_memory(hold);
}

int32_t make_literal(Script& s) {
  const std::array<int64_t, 2> bits{s.flag(0) ? s.integer(0) : std::bit_cast<int64_t>(s.real(0)),
                                    std::bit_cast<int64_t>(s.real(1))};
  return s.make(s.operands, capstan_tensor_literal, s.operand(), s.narrow(1), bits.data());
}

int32_t free_any(Script& s) {
  const std::array kinds{&s.operands, &s.tapes, &s.layers, &s.optimizers, &s.archives, &s.matrices};
  return capstan_free(s.e, s.pick(*kinds[s.record.op % kinds.size()]));
}

// Mostly a count that the op takes, and sometimes one too many.
size_t count_within(const Arity& arity, uint8_t byte) {
  return byte == UINT8_MAX ? arity.most + 1 : arity.least + (byte % (arity.most - arity.least + 1));
}

}  // namespace

int32_t apply_op(Script& s) {
  const TypedOp& op = typed_ops()[s.record.op % typed_ops().size()];
  const auto& counts = s.record.counts;
  const Handles inputs = s.picks(s.operands, count_within(op.inputs, counts[0]));
  const std::vector<int64_t> ints = s.integers(count_within(op.ints, counts[1]));
  const std::vector<double> floats = s.reals(count_within(op.floats, counts[2]));
  Handles results(count_within(op.results, counts[3]));
  const auto size = [](const auto& list) { return static_cast<int32_t>(list.size()); };
  return s.adopt(
      capstan_apply(s.e, s.tape, op.code, inputs.data(), size(inputs), ints.data(), size(ints),
                    floats.data(), size(floats), results.data(), size(results)),
      results, s.operands);
}

Actions tensor_actions() {
  return {
      make_tensor,
      start_tape,
      differentiate,
      run_tape_and_read,
      write_through_hold,
      make_literal,
      free_any,
      [](Script& s) { return record_gradients(s, s.operand(5), s.record.counts[0] % 4); },
      [](Script& s) { return s.make(s.operands, capstan_tape_keep, s.tape, s.operand()); },
      [](Script& s) { return capstan_assign(s.e, s.tape, s.operand(0), s.operand(1)); },
      [](Script& s) {
        return capstan_update(s.e, typed_ops()[s.record.op % typed_ops().size()].code, s.operand(0),
                              s.operand(1));
      },
      [](Script& s) { return capstan_set_seed(s.e, s.integer(0)); },
      [](Script& s) { return capstan_set_profiling(s.e, s.flag(0)); },
      [](Script& s) { return s.note_text(capstan_tape_describe, s.tape); },
      [](Script& s) {
        return s.note_text(capstan_describe_provider,
                           typed_ops()[s.record.op % typed_ops().size()].code,
                           s.picks(s.operands, 3).data(), s.record.counts[0] % 4);
      },
      [](Script& s) {
        s.tape = s.flag(0) ? s.pick(s.tapes) : CAPSTAN_NOW;
        return capstan_synchronize(s.e);
      },
  };
}

}  // namespace capstan::test::fuzz
