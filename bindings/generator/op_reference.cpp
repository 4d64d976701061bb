// Prints docs/opcodes.md from the op table.
#include <cstdio>
#include <string>
#include <string_view>

#include "base/text.h"
#include "ops/op.h"

namespace capstan {
namespace {

constexpr std::string_view kIntroduction = R"(# Opcodes

<!-- Generated from the op table by capstan_op_reference. Change impl/ops, not this page. -->

[The C API](c-api.md) says how a tape is encoded. Operands are listed in tape order.

| written as | operand |
|---|---|
| `x` | a tensor that is read |
| `=y`, `+y`, `~y` | a tensor that is overwritten, added to, or read and rewritten |
| `xs[]` | a list of tensors |
| `w?` | a tensor that may be left out, with an empty name |
| `n:int`, `t:flag` | an int32 or a one-byte flag; another value makes another plan |
| `s:float`, `n:counter` | a float32 or an int32 that may change between runs at no cost |
| `s:coefficient` | a float32 that may change at no cost, except to or from 0 or 1 |

A formula without indices applies to each element, and its tensors need equal sizes, not equal
shapes. A row is a run along the last axis. `g` is the gradient that comes in.

| code | name | operands | effect |
|---|---|---|---|
)";

std::string reference() {
  std::string page(kIntroduction);
  for (const Op& op : all_ops()) {
    page += text("| {} | {} | `{}` | {} |\n", op.code, op.name, op.signature, op.doc);
  }
  return page;
}

}  // namespace
}  // namespace capstan

int main() { return std::fputs(capstan::reference().c_str(), stdout) < 0 ? 1 : 0; }
