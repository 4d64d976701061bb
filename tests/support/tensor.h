#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/random.h"

namespace capstan::test {

using Shape = std::vector<int32_t>;
using Values = std::vector<float>;

struct Tensor {
  Shape shape;
  Values values;
};

using Tensors = std::map<std::string, Tensor>;

size_t element_count(const Shape& shape);
Tensor filled(const Shape& shape, float value);
Tensor uniform(const Shape& shape, Random& random, float low = -1, float high = 1);
bool same_bits(const Values& a, const Values& b);

}  // namespace capstan::test
