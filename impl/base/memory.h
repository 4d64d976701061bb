#pragma once

#include <cstddef>

namespace capstan {

// Uninitialised host memory that starts on a cache line.
class HostMemory {
 public:
  HostMemory() = default;
  explicit HostMemory(size_t bytes);  // throws Error when the system refuses
  HostMemory(HostMemory&& other) noexcept;
  HostMemory& operator=(HostMemory&& other) noexcept;
  ~HostMemory();

  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }

 private:
  void* block_ = nullptr;
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace capstan
