#include "capstan_backend.h"
#include "lapack/adaptor.h"
#include "lapack/deep_stack.h"
#include "plugin/entry.h"

namespace capstan::lapack {
namespace {

void run(void* /*context*/, const capstan_backend_node* node) {
  constexpr int64_t kSmall = 64 * 64;  // elements, for which OpenBLAS uses no threads
  const auto body = [&] { linalg::run_routine<Adaptor>(*node); };
  const auto is_small = [](const capstan_backend_operand& x) {
    return int64_t{x.rows} * x.cols < kSmall;
  };
  if (std::all_of(node->operands, node->operands + node->operand_count, is_small)) return body();
  run_on_a_deep_stack(body);
}

constexpr capstan_backend kTable{.version = CAPSTAN_BACKEND_VERSION,
                                 .name = "lapack",
                                 .last_error = plugin::last_error,
                                 .run = plugin::kChecked<run>};

}  // namespace
}  // namespace capstan::lapack

const capstan_backend* capstan_backend_table() { return &capstan::lapack::kTable; }
