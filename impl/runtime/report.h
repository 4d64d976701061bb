// Plans and profiles as text.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/plan.h"

namespace capstan {

// Without names, tensors are numbered t0, t1 and so on.
std::string describe_plan(BoundPlan& bound, std::span<const std::string_view> names);
// Who does its first routine, or if it has none whether a plug-in does any of it.
std::string_view main_provider(BoundPlan& bound);

// Times, added up by plan.
class Profile {
 public:
  struct Entry {
    std::shared_ptr<const Plan> plan;
    std::vector<std::string> names;  // of its first run's tensors
    std::vector<int64_t> kernel_ns;
    std::chrono::nanoseconds total{};
    int64_t runs = 0;
  };

  // Null once the profile is full.
  Entry* entry_for(const std::shared_ptr<const Plan>& plan,
                   std::span<const std::string_view> names);
  std::string describe() const;

 private:
  std::vector<Entry> entries_;
  int64_t untimed_runs_ = 0;
};

}  // namespace capstan
