#include "cpu/eigen/provider.h"

#include <new>

#include "cpu/eigen/balance.h"

namespace capstan::cpu::eigen {
namespace {

int32_t run(void* /*context*/, const capstan_backend_node* node) {
  try {
    linalg::run_routine<BalancingAdaptor>(*node);
    return CAPSTAN_OK;
  } catch (const std::bad_alloc&) {
    return CAPSTAN_ERROR_OUT_OF_MEMORY;
  } catch (...) {
    return CAPSTAN_ERROR_INTERNAL;
  }
}

constexpr capstan_backend kTable{.version = CAPSTAN_BACKEND_VERSION, .name = "eigen", .run = run};

}  // namespace

const capstan_backend& provider() { return kTable; }

}  // namespace capstan::cpu::eigen
