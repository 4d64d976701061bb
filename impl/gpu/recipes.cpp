#include "gpu/recipes.h"

#include "base/text.h"

namespace capstan::gpu {
namespace {

constexpr std::string_view kRotation = R"(
const int step = i % cosines_rows, pair = j % cosines_cols, head = j - j % (2 * cosines_cols);
const T cosine = cosines[step, pair], sine = sines[step, pair] * turn[0];
const T low = x[i, head + pair], high = x[i, head + cosines_cols + pair];
y = j - head == pair ? fma(low, cosine, -(high * sine)) : fma(high, cosine, low * sine);
)";

// The Box-Muller transform of each pair.
constexpr std::string_view kNormal = R"(
const T radius = sqrt(-2 * log(NAMED(uniform, T)(state[0], state[1], j & ~1)));
const T angle = 2 * NAMED(uniform, T)(state[0], state[1], j | 1);
y = radius * (j % 2 == 0 ? sinpi(angle) : cospi(angle));
)";

Recipe arithmetic_recipe(Primitive primitive) {
  using enum Primitive;
  using enum Form;
  switch (primitive) {
    case kMap:
      return {.form = kElement, .operands = "y", .in_hand = UINT8_MAX};
    case kSumRows:
      return {kReduction, "divisor y", "y = total / divisor[0];", 0, "x0_cols", "[i, k]"};
    case kSumColumns:
      return {kReduction, "divisor y", "y = total / divisor[0];", 0, "x0_rows", "[k, j]"};
    case kFoldRows:
      return {kReduction, "y", "y = total;", 0, "x0_cols", "[i, k]"};
    case kFoldColumns:
      return {kReduction, "y", "y = total;", 0, "x0_rows", "[k, j]"};
    case kGemm:
      return {.form = kProduct,
              .operands = "lhs rhs alpha y",
              .body = "y = total * alpha[0];",
              .depth = "lhs_cols",
              .left = "factor = lhs[i, k];",
              .right = "factor = rhs[k, j];"};
    case kLowerTriangle:
      return {kElement, "x above y", "y = j <= i % y_cols ? x : above[0];", 1};
    case kReverseRows:
      return {kElement, "x y", "y = x[i, y_cols - 1 - j];"};
    case kReverseColumns:
      return {kElement, "x y", "y = x[y_rows - 1 - i, j];"};
    case kRotate:
      return {kElement, "x cosines sines turn y", std::string(kRotation)};
    case kAdam:
    case kAdamW:
      return {.form = kElement, .operands = "g rates step decay w m v", .in_hand = 1};
    case kRandomUniform:
      return {kElement, "state y", "y = NAMED(uniform, T)(state[0], state[1], j);"};
    case kRandomNormal:
      return {kElement, "state y", std::string(kNormal)};
    default:
      return {};
  }
}

}  // namespace

Recipe recipe_for(const Node& node) {
  for (const auto family : {arithmetic_recipe, row_recipe, window_recipe, index_recipe}) {
    Recipe recipe = family(node.primitive);
    if (recipe.form != Form::kNone) return recipe;
  }
  return algebra_recipe(node.primitive, node.dtype);
}

std::vector<std::string> operand_names(const Node& node, const Recipe& recipe) {
  const std::vector<std::string_view> named = split(recipe.operands, ' ');
  std::vector<std::string> names;
  while (names.size() + named.size() < node.operand_count)
    names.push_back(text("x{}", names.size()));
  names.insert(names.end(), named.begin(), named.end());
  return names;
}

}  // namespace capstan::gpu
