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

struct Effort {
  double flops = 0;
  double bytes = 0;
};

double flops_of(const Node& node) {
  const auto product = [&](int matrix, int depth) {
    return 2 * static_cast<double>(node.views[matrix].elements()) * node.views[depth].cols;
  };
  constexpr int kUsualCost = 10;
  switch (node.primitive) {
    case Primitive::kGemm:
    case Primitive::kLayeredGemm:
      return product(node.input_count, 0);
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
  }
  return time;
}

double time_to_copy(size_t bytes) { return kWaitNs + static_cast<double>(bytes) / kBusBytesPerNs; }

}  // namespace capstan::device
