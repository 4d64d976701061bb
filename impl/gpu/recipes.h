// How each primitive is computed, as source for one work item.
//
// The source is the prelude's C, with the names that NodeScope defines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/program.h"

namespace capstan::gpu {

enum class Form : uint8_t {
  kNone,
  // An item is an element (i, j) of the outputs, and they are stored for it.
  kElement,    // `body` sets a variable named after each output
  kReduction,  // the formula's sum or fold over k, of its inputs at `at`
  kProduct,    // the sum over k of `factor`, which `left` and `right` each set; then `body`
  // These store their own results.
  kFree,          // an item is an element (i, j) of the first input
  kRows,          // an item is its row i, which a team shares
  kColumns,       // an item is its column j
  kMatrix,        // an item is all of it
  kSharedMatrix,  // the same, and a team shares its rows
  kScatter,       // an item is column j of those output rows that leave remainder i by `classes`
};

struct Recipe {
  Form form = Form::kNone;
  std::string_view operands;  // their names, after those of a formula's inputs: x0, x1 and so on
  std::string body;
  uint8_t in_hand = 0;     // bit n: input n is read only at (i, j), and is a variable holding that
  std::string_view depth;  // of k
  std::string_view at;
  std::string left;
  std::string right;

  bool stores_own_results() const { return form > Form::kProduct; }
};

Recipe recipe_for(const Node& node);

// In the order of the node's operands.
std::vector<std::string> operand_names(const Node& node, const Recipe& recipe);

// By family. Each gives a recipe of no form for the others' primitives.
Recipe row_recipe(Primitive primitive);
Recipe window_recipe(Primitive primitive);
Recipe index_recipe(Primitive primitive);
Recipe algebra_recipe(Primitive primitive, DType dtype);

}  // namespace capstan::gpu
