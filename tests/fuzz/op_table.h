// What capstan_describe_ops() says of each typed op, so that a new one is fuzzed at once.
#pragma once

#include <cstdint>
#include <vector>

namespace capstan::test::fuzz {

struct Arity {
  int least = 0;
  int most = 0;
};

struct TypedOp {
  int32_t code = 0;
  Arity inputs;
  Arity ints;
  Arity floats;
  Arity results;
};

const std::vector<TypedOp>& typed_ops();

}  // namespace capstan::test::fuzz
