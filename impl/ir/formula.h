// How a scalar formula is written: once, over a value type V that a back end supplies.
//
// V converts from a literal and has arithmetic, comparisons, and the functions that its formulas
// name, such as select, fma and exp, found by argument-dependent lookup. For a float32, bits(v) is
// its uint32 pattern, with ^ & + * and shift_right<n>; signed_to_float converts that back by value.
#pragma once

#include <cstdint>

namespace capstan::formula {

enum Traits : uint8_t {
  // What it is defined for.
  kFloat32 = 1,
  kFloat64 = 2,
  kInteger = 4,  // bool too
  kComplex = 8,
  kReal = kFloat32 | kFloat64,
  kOrdered = kReal | kInteger,
  kFloating = kReal | kComplex,
  kNumber = kOrdered | kComplex,

  kSummed = 16,      // the sum primitives may use it too
  kPositional = 32,  // its first argument is not an operand but the bits of the flat index
};

template <class... Members>
struct List {};

// Unlike the hardware's min and max, these keep a NaN in x.
template <class V>
V at_least(V x, V low) {
  return select(x < low, low, x);
}

template <class V>
V at_most(V x, V high) {
  return select(x > high, high, x);
}

}  // namespace capstan::formula

// `cost` is about how many vector instructions it takes, for the scheduler.
#define CAPSTAN_FORMULA(Name, traits, cost, parameters, ...) \
  struct Name {                                              \
    static constexpr const char* kName = #Name;              \
    static constexpr unsigned kTraits = traits;              \
    static constexpr int kCost = cost;                       \
    template <class V>                                       \
    static V apply parameters {                              \
      return __VA_ARGS__;                                    \
    }                                                        \
  }
