#include "opencl/clblast.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace capstan::opencl {
namespace {

// CLBlast's lead comes from register tiles tuned for each GPU. It has to repay a build of several
// seconds, padding launches and the loss of fusion, which a thin or small product cannot.
constexpr int32_t kShortestSide = 128;
constexpr double kFewestMultiplyAdds = 512.0 * 512 * 512;

// From clblast_c.h, which a build does not need.
constexpr int kRowMajor = 101;
constexpr int kNotTransposed = 111;
constexpr int kTransposed = 112;
template <class Real>
using Gemm = int (*)(int layout, int a_transpose, int b_transpose, size_t m, size_t n, size_t k,
                     Real alpha, cl_mem a, size_t a_offset, size_t a_leading, cl_mem b,
                     size_t b_offset, size_t b_leading, Real beta, cl_mem c, size_t c_offset,
                     size_t c_leading, cl_command_queue* queue, cl_event* event);

struct Routines {
  Gemm<float> float32 = nullptr;
  Gemm<double> float64 = nullptr;
};

Routines load_routines() {
#ifdef _WIN32
  constexpr const char* kName = "clblast.dll";
#else
  constexpr const char* kName = "libclblast.so.1";
#endif
  try {
    void* const library = open_library(kName);
    return {reinterpret_cast<Gemm<float>>(find_symbol(library, "CLBlastSgemm")),
            reinterpret_cast<Gemm<double>>(find_symbol(library, "CLBlastDgemm"))};
  } catch (const Error&) {
    return {};
  }
}

const Routines& routines() {
  static const Routines loaded = load_routines();
  return loaded;
}

// Each product fills the device, so a batch needs no routine of its own, and no second build.
template <class Real>
void multiply(Gemm<Real> gemm, cl_command_queue queue, const plugin::Product& product) {
  const auto& [a, b, c, m, n, k, batch, alpha, beta, is_float64] = product;
  for (int64_t index = 0; index < batch; ++index) {
    const int code =
        gemm(kRowMajor, a.is_transposed ? kTransposed : kNotTransposed,
             b.is_transposed ? kTransposed : kNotTransposed, m, n, k, static_cast<Real>(alpha),
             static_cast<cl_mem>(a.memory), a.offset + index * a.batch_stride, a.leading,
             static_cast<cl_mem>(b.memory), b.offset + index * b.batch_stride, b.leading,
             static_cast<Real>(beta), static_cast<cl_mem>(c.memory),
             c.offset + index * c.batch_stride, c.leading, &queue, nullptr);
    check(code, "multiply with CLBlast (CAPSTAN_CLBLAST=0 avoids it)");
  }
}

}  // namespace

bool prefers_clblast(const capstan_backend_device& device) {
  const std::string setting = environment_variable("CAPSTAN_CLBLAST");
  if (setting.empty()) return device.kind == CAPSTAN_DEVICE_GPU;
  if (setting != "0" && setting != "1")
    fail(Status::kInvalidArgument, "CAPSTAN_CLBLAST is {} but must be 0 or 1", quote(setting));
  return setting == "1";
}

bool suits_clblast(const plugin::Product& product) {
  return std::min({product.m, product.n, product.k}) >= kShortestSide &&
         product.multiply_adds() >= kFewestMultiplyAdds && routines().float32 != nullptr &&
         routines().float64 != nullptr;
}

void multiply_with_clblast(cl_command_queue queue, const plugin::Product& product) {
  if (product.is_float64) {
    multiply(routines().float64, queue, product);
  } else {
    multiply(routines().float32, queue, product);
  }
}

}  // namespace capstan::opencl
