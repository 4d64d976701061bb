#include "runtime/tensor_store.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace capstan {

void TensorStore::load(std::string_view name, const Shape& shape, const float* data) {
  const int32_t elements = shape.elements();
  if (data == nullptr && elements > 0) fail(Status::kInvalidArgument, "data is null");
  if (const StoredTensor* const old = find(name); old != nullptr && old->shape == shape)
    return old->buffer->write(data);
  // The old tensor stays until nothing more can fail, and a device takes its memory on writing.
  StoredTensor fresh{shape, backend_.allocate(elements * element_bytes(DType::kFloat32))};
  fresh.buffer->write(data);
  tensors_.insert_or_assign(std::string(name), std::move(fresh));
  ++epoch_;
}

void TensorStore::retrieve(std::string_view name, float* out) const {
  const StoredTensor& tensor = at(name);
  const int32_t elements = tensor.shape.elements();
  if (elements == 0) return;
  if (out == nullptr) fail(Status::kInvalidArgument, "out is null for tensor {}", quote(name));
  tensor.buffer->read(out);
}

void TensorStore::free(std::string_view name) {
  const auto entry = tensors_.find(name);
  if (entry == tensors_.end()) return;
  tensors_.erase(entry);
  ++epoch_;
}

std::vector<std::string_view> TensorStore::sorted_names() const {
  std::vector<std::string_view> names;
  names.reserve(tensors_.size());
  for (const auto& [name, tensor] : tensors_) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

const StoredTensor* TensorStore::find(std::string_view name) const {
  const auto entry = tensors_.find(name);
  return entry == tensors_.end() ? nullptr : &entry->second;
}

const StoredTensor& TensorStore::at(std::string_view name) const {
  const StoredTensor* tensor = find(name);
  if (tensor == nullptr) fail(Status::kUnknownTensor, "unknown tensor {}", quote(name));
  return *tensor;
}

TensorStore::Resolved TensorStore::resolve(std::string_view name) const {
  if (const StoredTensor* tensor = find(name)) {
    return {{Binding::State::kLoaded, tensor->shape}, tensor->buffer.get()};
  }
  constexpr std::string_view kGradient = "_grad";
  if (!name.ends_with(kGradient)) return {};
  const StoredTensor* owner = find(name.substr(0, name.size() - kGradient.size()));
  if (owner == nullptr) return {};
  return {{Binding::State::kAbsentGradient, owner->shape}, nullptr};
}

}  // namespace capstan
