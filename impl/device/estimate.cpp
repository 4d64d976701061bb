#include "device/estimate.h"

#include <algorithm>
#include <cstdint>

namespace capstan::device {
namespace {

// A few cores, against a GPU at about half its peak on a PCIe bus.
constexpr double kCpuFlopsPerNs = 150;
constexpr double kCpuBytesPerNs = 40;
constexpr double kCpuKernelNs = 50;
constexpr double kUnitFlopsPerNs = 64;  // of each compute unit
constexpr double kUnitBytesPerNs = 8;
constexpr double kFloat64Slowdown = 16;  // on all but the GPUs of servers
constexpr double kLaunchNs = 4000;
constexpr double kWaitNs = 10000;
constexpr double kBusBytesPerNs = 10;
// A routine takes a matrix's columns one after another, however many units could share the work.
constexpr double kColumnNs = 2000;
constexpr double kIteratedColumnNs = 30000;  // for singular values and eigenvalues

struct Effort {
  double flops = 0;
  double bytes = 0;
};

// The one that is factorised, or the triangle.
const View& matrix_of(const Node& routine) {
  return routine.primitive == Primitive::kTriangularSolve ? routine.views[1] : routine.output();
}

// The textbook counts, for reals.
double routine_flops(const Node& node) {
  const View& a = matrix_of(node);
  const double k = std::min(a.rows, a.cols);
  const double cube = k * k * k;
  const double elimination = k * static_cast<double>(a.elements()) - cube / 3;
  const auto vectors = [&] { return static_cast<double>(node.views[2].elements()); };
  switch (node.primitive) {
    case Primitive::kLu:
      return elimination;
    case Primitive::kCholesky:
      return cube / 3;
    case Primitive::kSvd:
      return 4 * elimination + 18 * k * vectors();
    case Primitive::kHermitianEigen:
      return 4 * cube;
    case Primitive::kEigen:
      return 10 * cube + 15 * k * vectors();
    case Primitive::kTriangularSolve:
      return k * static_cast<double>(node.output().elements());
    default:
      return 2 * elimination;
  }
}

double routine_latency(const KernelInfo& kernel) {
  using enum Primitive;
  const Primitive routine = kernel.node.primitive;
  const View& a = matrix_of(kernel.node);
  const bool iterates = routine == kSvd || routine == kHermitianEigen || routine == kEigen;
  const double calls = kernel.place == Place::kServed ? kernel.repeats : 1;
  return calls * std::min(a.rows, a.cols) * (iterates ? kIteratedColumnNs : kColumnNs);
}

double flops_of(const Node& node) {
  if (traits_of(node.primitive).is_routine)
    return routine_flops(node) * (kind_of(node.dtype) == Kind::kComplex ? 4 : 1);
  const auto product = [&](int matrix, int depth) {
    return 2 * static_cast<double>(node.views[matrix].elements()) * node.views[depth].cols;
  };
  constexpr int kUsualCost = 10;
  switch (node.primitive) {
    case Primitive::kGemm:
    case Primitive::kLayeredGemm:
      return product(node.input_count, 0);
    case Primitive::kSolveSmall:
      return product(0, 0) / 3 + product(node.input_count, 0);
    case Primitive::kConvolve:
      return product(node.input_count, 1);
    case Primitive::kConvolveInputGradient:
      return product(0, 1);
    case Primitive::kConvolveKernelGradient:
      return product(1, node.input_count);
    case Primitive::kSparseProduct:
      return product(2, node.input_count);
    case Primitive::kSampledProduct:
      return product(0, 2);
    default:
      return static_cast<double>(std::max(node.views[0].elements(), node.output().elements())) *
             (node.primitive == Primitive::kMap ? cost_of(node.formula) : kUsualCost);
  }
}

Effort effort_of(const Node& node, int32_t repeats) {
  size_t bytes = 0;
  for (const View& view : node.operands())
    bytes += std::min(view.elements(), view.end() - view.offset) * element_bytes(view.dtype);
  return {flops_of(node) * repeats, static_cast<double>(bytes) * repeats};
}

double cpu_time(const Node& node, int32_t repeats) {
  const auto [flops, bytes] = effort_of(node, repeats);
  const double slowdown = is_double_precision(node.dtype) ? 2 : 1;
  return kCpuKernelNs + std::max(flops * slowdown / kCpuFlopsPerNs, bytes / kCpuBytesPerNs);
}

double device_time(const Node& node, int32_t repeats, const gpu::Target& target) {
  const auto [flops, bytes] = effort_of(node, repeats);
  const double slowdown = is_double_precision(node.dtype) ? kFloat64Slowdown : 1;
  return std::max(flops * slowdown / kUnitFlopsPerNs, bytes / kUnitBytesPerNs) /
         target.compute_units;
}

}  // namespace

double time_on_cpu(const Program& program) {
  double time = 0;
  for (const Node& node : program.nodes) time += cpu_time(node, program.repeats(node));
  return time;
}

double least_time_on_device(const Program& program, const gpu::Target& target) {
  double time = kLaunchNs;
  for (const Node& node : program.nodes) time += device_time(node, program.repeats(node), target);
  return time;
}

double time_on_device(std::span<const KernelInfo> kernels, const gpu::Target& target) {
  double time = 0;
  int32_t group = -1;
  for (const KernelInfo& kernel : kernels) {
    const Node& node = kernel.node;
    if (kernel.place == Place::kCpu) {
      const auto bytes = static_cast<size_t>(effort_of(node, kernel.repeats).bytes);
      time += cpu_time(node, kernel.repeats) + time_to_copy(bytes);
      continue;
    }
    if (std::exchange(group, kernel.group) != kernel.group) time += kLaunchNs;
    time += device_time(node, kernel.repeats, target);
    if (traits_of(node.primitive).is_routine) time += routine_latency(kernel);
    if (traits_of(node.primitive).checks) time += kWaitNs;
  }
  return time;
}

double time_to_copy(size_t bytes) { return kWaitNs + static_cast<double>(bytes) / kBusBytesPerNs; }

}  // namespace capstan::device
