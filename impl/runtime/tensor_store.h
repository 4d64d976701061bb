#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "backend/backend.h"
#include "ir/shape.h"
#include "ops/lower.h"

namespace capstan {

struct StoredTensor {
  Shape shape;
  std::shared_ptr<Buffer> buffer;
};

// An executor's tensors, by name.
class TensorStore {
 public:
  struct Resolved {
    Binding binding;
    Buffer* buffer = nullptr;  // null unless it is loaded
  };

  explicit TensorStore(Backend& backend) : backend_(backend) {}

  void load(std::string_view name, const Shape& shape, const float* data);
  void retrieve(std::string_view name, float* out) const;
  void free(std::string_view name);
  std::vector<std::string_view> sorted_names() const;

  // Throws Error if there is none.
  const StoredTensor& at(std::string_view name) const;
  // What the name means in a tape.
  Resolved resolve(std::string_view name) const;

  // Changes whenever a name may have come to resolve differently.
  uint64_t epoch() const { return epoch_; }

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const StoredTensor* find(std::string_view name) const;

  Backend& backend_;
  std::unordered_map<std::string, StoredTensor, NameHash, std::equal_to<>> tensors_;
  uint64_t epoch_ = 0;
};

}  // namespace capstan
