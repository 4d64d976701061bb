// The safetensors format: a header's length, the header as JSON, and then the tensors' bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "io/file.h"

namespace capstan {

inline constexpr uint64_t kMaxHeaderBytes = 100'000'000;

using Metadata = std::map<std::string, std::string>;

struct TensorRecord {
  std::string name;
  DType dtype;
  std::vector<int64_t> shape;
  uint64_t offset = 0;  // from the start of the file
};

struct SafetensorsIndex {
  std::vector<TensorRecord> tensors;  // in the file's order, filling it exactly
  Metadata metadata;
};

// Throws an Error that names whatever is wrong with the file.
SafetensorsIndex read_safetensors_index(const ByteSource& source);

// Puts the tensors in the order that they are to be written in, and returns what precedes them.
std::string lay_out_safetensors(std::vector<TensorRecord>& tensors, const Metadata& metadata);

// These throw Error on what a header cannot hold.
void check_text(std::string_view what, const std::string& value);
void check_tensor_name(const std::string& name);

}  // namespace capstan
