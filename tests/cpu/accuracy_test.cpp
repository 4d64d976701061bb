// The vectorised functions over their whole range. support/model/real.h states the bounds.
#include <bit>
#include <cfloat>
#include <cmath>

#include "support/catch.h"
#include "support/op_case.h"
#include "support/text.h"

namespace capstan::test {
namespace {

// Both signs of values spread evenly over the exponents from `low` to `high`.
Values spread(float low, float high) {
  constexpr uint32_t kSteps = 20000;
  const auto first = std::bit_cast<uint32_t>(low);
  const uint32_t step = (std::bit_cast<uint32_t>(high) - first) / kSteps;
  Values values;
  for (uint32_t i = 0; i <= kSteps; ++i) {
    values.push_back(std::bit_cast<float>(first + (i * step)));
    values.push_back(-values.back());
  }
  return values;
}

// The instruction may name x, y, g (ones) and dx (zeros).
void check_function(const std::string& text, const Values& x) {
  INFO(text);
  const Shape shape{static_cast<int32_t>(x.size())};
  const OpCase op_case{parse_instruction(text),
                       {{"x", {shape, x}},
                        {"y", filled(shape, 7)},
                        {"g", filled(shape, 1)},
                        {"dx", filled(shape, 0)}}};
  std::vector<Executor> executors = executor_per_target();
  check_against_model(op_case, executors);
}

TEST_CASE("functions are accurate from the smallest float to the largest", "[cpu]") {
  for (const char* text : {"EXP_ELEMENTWISE x y", "LOG_ELEMENTWISE x y", "SQRT_ELEMENTWISE x y",
                           "TANH x y", "SIGMOID x y", "GELU_FORWARD x y", "GELU_BACKWARD x g dx"}) {
    check_function(text, spread(FLT_MIN, FLT_MAX));
    check_function(text, spread(0.01F, 110));
  }
  check_function("LOG_ELEMENTWISE x y", spread(0.99F, 1.01F));
  check_function("EXP_ELEMENTWISE x y", spread(87, 89));
}

TEST_CASE("functions at zero, infinity and NaN", "[cpu]") {
  for (const char* text :
       {"EXP_ELEMENTWISE x y", "LOG_ELEMENTWISE x y", "SQRT_ELEMENTWISE x y", "TANH x y",
        "SIGMOID x y", "ABS_ELEMENTWISE x y", "RELU x y", "CLAMP_ELEMENTWISE x y -1 1"}) {
    check_function(text, {0, -0.F, 1, -1, INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX});
  }
  // At -inf the formula is -inf * 0, where NaN and the limit, 0, are both defensible.
  check_function("GELU_FORWARD x y", {0, -0.F, INFINITY, NAN, FLT_MAX, -FLT_MAX});
  check_function("GELU_BACKWARD x g dx", {0, -0.F, NAN, FLT_MAX, -FLT_MAX});
}

TEST_CASE("powers are accurate, and defined where C's pow is", "[cpu]") {
  for (const char* exponent : {"0", "1", "2", "3", "-1", "-2", "-3", "0.5", "-0.5", "1.7", "11"}) {
    const std::string forward = fmt::format("POW_ELEMENTWISE x y {}", exponent);
    check_function(forward, spread(1e-30F, 1e30F));
    check_function(forward, spread(0.25F, 4));
    check_function(forward, {0, 1, -1, INFINITY, NAN});
    check_function(fmt::format("POW_BACKWARD g x dx {}", exponent), spread(0.01F, 100));
  }
  check_function("POW_ELEMENTWISE x y 1e10", {0, 1, -1, 0.5F, -2});
  check_function("POW_ELEMENTWISE x y 16777215", {0, 1, -1, 0.5F, -2});
  check_function("POW_BACKWARD g x dx 1", {0, -3});
  check_function("POW_BACKWARD g x dx 2", {0, -3});
}

}  // namespace
}  // namespace capstan::test
