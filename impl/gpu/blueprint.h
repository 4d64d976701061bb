// A program as kernels in source and their launches, for a device to compile and run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backend/temporaries.h"
#include "ir/program.h"

namespace capstan::gpu {

enum class Language : uint8_t { kOpenCl, kCuda };

// Vendors' libraries are fastest on memory that starts at a multiple of this.
inline constexpr int64_t kTemporaryAlignment = 256;

struct Target {
  Language language = Language::kOpenCl;
  bool has_float64 = false;
  int32_t group_size = 1;  // of every launch: 1, 16, 64 or 256
  int32_t compute_units = 1;
  bool fuse = true;
};

// A generated kernel takes the control block, the temporaries' block (the control block again if
// that is empty), the memory of each of `tensors`, and `first_number` as an int32.
struct Launch {
  static constexpr int32_t kServed = -1;  // it is one node, which the plug-in runs itself

  int32_t kernel = kServed;      // into Blueprint::kernels
  std::vector<int32_t> nodes;    // into Blueprint::program
  std::vector<int32_t> tensors;  // slots
  int32_t first_number = 0;
  int64_t groups = 0;
};

// What a check leaves in the control block if it fails: the members of a RunFault.
struct FaultWords {
  int32_t raised;  // one more than the Failure
  int32_t instruction;
  int32_t bound;
  uint32_t value_low;
  int32_t value_high;
};

inline constexpr size_t kFaultWordCount = sizeof(FaultWords) / sizeof(int32_t);

struct Blueprint {
  // The one that was given, perhaps with more nodes, constants and temporaries.
  Program program;
  std::vector<std::string> kernels;  // each without the prelude, and named by kernel_name()
  std::vector<Launch> launches;      // in order
  TemporaryLayout temporaries;

  // The control block, as it must be in the device's memory when a run starts. The run's own
  // scalars replace its first words, so it is the memory of the scalar slot too.
  std::vector<int32_t> control;
  // From `first_zero_flag`, a word for each of these slots: 1 if it starts as a known zero.
  std::vector<int32_t> zero_flags;
  size_t first_zero_flag = 0;
  // From `first_fault_word`, FaultWords for each of these nodes. A run goes on past one that fails,
  // harmlessly, and does not keep to their order.
  std::vector<int32_t> checks;
  size_t first_fault_word = 0;
};

bool can_generate(const Node& node, const Target& target);

// Each node must be served, or one that can be generated.
Blueprint draw_up(Program program, const Target& target,
                  const std::function<bool(const Node&)>& is_served);

// It depends only on the kernel's text.
std::string kernel_name(const std::string& kernel);

// The prelude, and then the kernels: one unit for a compiler.
std::string module_source(std::span<const std::string* const> kernels, const Target& target);

}  // namespace capstan::gpu
