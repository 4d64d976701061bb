#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "base/error.h"

namespace capstan {

// The bytes that one executor's tensors and temporaries take, and the most that they may.
struct Budget {
  size_t limit = SIZE_MAX;
  std::atomic<size_t> used{0};      // held memory is given back outside the executor's turn
  std::function<void()> make_room;  // gives back what is only kept for reuse
};

// Bytes that count against a budget for as long as this lives.
class Lease {
 public:
  Lease() = default;
  Lease(std::shared_ptr<Budget> budget, size_t bytes) : budget_(std::move(budget)), bytes_(bytes) {
    if (bytes > budget_->limit - budget_->used && budget_->make_room) budget_->make_room();
    const size_t used = budget_->used.load(std::memory_order_relaxed);
    if (bytes > budget_->limit - used) {
      fail(Status::kOutOfMemory,
           "{} more bytes would pass the executor's memory limit of {}, with {} in use", bytes,
           budget_->limit, used);
    }
    budget_->used.fetch_add(bytes, std::memory_order_relaxed);
  }
  Lease(Lease&&) noexcept = default;
  Lease& operator=(Lease&& other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Lease() {
    if (budget_) budget_->used.fetch_sub(bytes_, std::memory_order_relaxed);
  }

 private:
  std::shared_ptr<Budget> budget_;
  size_t bytes_ = 0;
};

}  // namespace capstan
