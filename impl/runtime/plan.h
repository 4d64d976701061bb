#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "ops/lower.h"

namespace capstan {

// A compiled program. It knows tensors only as slots, so it serves every tape of its structure.
struct Plan {
  size_t tensor_count;
  std::vector<Slot> slots;
  std::vector<int32_t> scalars;
  std::unique_ptr<Executable> executable;
  std::vector<std::string_view> op_names;  // by instruction

  // Only for a tape of bytes: the plan's key, and the bounds on its parameters.
  std::vector<int32_t> words;
  std::vector<Binding> bindings;
  std::vector<Guard> guards;

  bool is_eager = false;  // so the caller knows of no instructions

  bool admits(std::span<const int32_t> parameters) const;
  size_t approximate_bytes() const;
};

// A plan with the buffers that it is to run on.
class BoundPlan {
 public:
  explicit BoundPlan(std::shared_ptr<const Plan> plan);

  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  // Null for an absent gradient.
  void bind(size_t tensor, Buffer* buffer);
  // The parameters come first.
  std::span<int32_t> scalars() { return scalars_; }

  void place() { plan_->executable->place(buffers_); }
  void reserve() { plan_->executable->reserve(buffers_); }
  // Throws Error if it stops at a fault.
  void run(bool poison, std::span<int64_t> kernel_times);

 private:
  void prepare(size_t slot);
  // Stores them where the caller can see the memory, and with `poison` stores NaN elsewhere.
  void fill_known_zeros(bool poison);
  std::shared_ptr<const Plan> plan_;
  std::vector<int32_t> scalars_;
  // Each by slot.
  std::vector<Buffer*> buffers_;
  std::vector<void*> addresses_;
  std::vector<uint8_t> known_zero_;
};

}  // namespace capstan
