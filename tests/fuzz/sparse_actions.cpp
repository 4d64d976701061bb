// Records that call capstan_sparse.h.
#include <capstan_sparse.h>

#include "fuzz/script.h"

namespace capstan::test::fuzz {
namespace {

constexpr int32_t kLayouts = 4;  // one too many

int32_t take_apart(Script& s) {
  Handles arrays(3);
  return s.adopt(capstan_sparse_arrays(s.e, s.pick(s.matrices), s.record.op % kLayouts,
                                       arrays.data(), &arrays[1], &arrays[2]),
                 arrays, s.operands);
}

int32_t solve(Script& s) {
  constexpr int64_t kMostIterations = 30;
  const capstan_solve_options options{.size = sizeof options,
                                      .solver = s.record.counts[0] % 4,
                                      .preconditioner = s.record.counts[1] % 3,
                                      .restart = s.narrow(0),
                                      .guess = s.flag(0) ? s.operand(2) : 0,
                                      .max_iterations = s.integer(1) % kMostIterations,
                                      .rtol = s.real(0),
                                      .atol = s.real(1),
                                      .allow_unconverged = s.flag(1) ? 1 : 0};
  capstan_solve_report report{.size = sizeof report};
  return s.make(s.operands, capstan_sparse_solve, s.pick(s.matrices, 1), s.operand(), &options,
                &report);
}

}  // namespace

Actions sparse_actions() {
  return {
      [](Script& s) { return s.make(s.matrices, capstan_sparse_from_dense, s.operand()); },
      take_apart,
      [](Script& s) {
        return s.make(s.matrices, capstan_sparse_create, s.record.op % kLayouts, s.integer(0),
                      s.integer(1), s.operand(0), s.operand(1), s.operand(2));
      },
      [](Script& s) { return s.make(s.operands, capstan_sparse_values, s.pick(s.matrices)); },
      [](Script& s) {
        return s.make(s.matrices, capstan_sparse_with_values, s.pick(s.matrices, 1), s.operand());
      },
      [](Script& s) {
        return s.make(s.matrices, capstan_sparse_transpose, s.tape, s.pick(s.matrices), s.flag(0));
      },
      [](Script& s) {
        return s.make(s.operands, capstan_sparse_to_dense, s.tape, s.pick(s.matrices));
      },
      solve,
      [](Script& s) {
        return s.make(s.operands, capstan_sparse_multiply, s.tape, s.pick(s.matrices, 1),
                      s.operand());
      },
  };
}

}  // namespace capstan::test::fuzz
