#include "support/tensor.h"

#include <cstring>

namespace capstan::test {

size_t element_count(const Shape& shape) {
  size_t count = 1;
  for (const int32_t extent : shape) count *= static_cast<size_t>(extent);
  return count;
}

Tensor filled(const Shape& shape, float value) {
  return {shape, Values(element_count(shape), value)};
}

Tensor uniform(const Shape& shape, Random& random, float low, float high) {
  Tensor tensor = filled(shape, 0);
  for (float& value : tensor.values) value = random.uniform(low, high);
  return tensor;
}

bool same_bits(const Values& a, const Values& b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0);
}

}  // namespace capstan::test
