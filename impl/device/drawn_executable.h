#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "device/machine.h"
#include "device/recordings.h"
#include "gpu/blueprint.h"

namespace capstan::device {

// A program that runs wholly on the device, from the generator's blueprint. A frame's tensor slots
// hold the device's memory.
class DrawnExecutable final : public Executable {
 public:
  DrawnExecutable(Machine& machine, Program program);

  // Draws it up again. Only before adopt().
  void draw(const gpu::Target& target);
  std::span<const std::string> sources() const { return blueprint_.kernels; }
  // Takes a kernel for each of sources(), which it needs to run.
  void adopt(std::span<const Kernel> kernels);

  void reserve(std::span<Buffer* const> buffers) override;
  std::optional<RunFault> run(const Frame& frame) override;

  size_t kernel_count() const override;
  std::vector<KernelInfo> kernels() const override;
  int threads() const override { return 1; }

 private:
  void update_control(const Frame& frame);
  void run_timed(const Frame& frame);
  void issue(const gpu::Launch& launch, const Frame& frame);
  void issue_served(const Node& node, const Frame& frame) const;
  void* scratch() const;
  const RunKey& key_of(const Frame& frame);
  std::optional<RunFault> take_fault() const;

  Machine& machine_;
  std::optional<Program> undrawn_;
  gpu::Blueprint blueprint_;  // its control block is what the device's holds
  int32_t group_size_ = 1;
  std::vector<Kernel> kernels_;
  Owned control_;
  Recordings recordings_;
  // Kept for their memory.
  std::vector<capstan_backend_argument> arguments_;
  RunKey key_;
};

}  // namespace capstan::device
