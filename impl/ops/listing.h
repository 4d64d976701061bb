#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/op.h"

namespace capstan {

// Decoded instructions. Tensors are numbered by first appearance and parameters are set apart, so
// two tapes of the same structure have the same `words`.
struct Listing {
  // Each instruction is its opcode and then a word an operand: an index into `names` or
  // `parameters`, the value of an integer or flag, a list's length followed by its indices, or
  // one of these.
  static constexpr int32_t kNoTensor = -1;
  static constexpr int32_t kCoefficientZero = -1;
  static constexpr int32_t kCoefficientOne = -2;

  std::vector<int32_t> words;
  std::vector<std::string_view> names;
  std::vector<int32_t> parameters;  // the bits of each
};

// Reads the instructions of a listing in order.
class InstructionReader {
 public:
  explicit InstructionReader(const Listing& listing) : words_(listing.words) {}

  // Moves to the next instruction; false when there is none.
  bool next() {
    if (words_.empty()) return false;
    op_ = find_op(take(1)[0]);
    operands_.clear();
    for (const OperandSpec& spec : op_->operands) {
      operands_.push_back(take(spec.kind == OperandKind::kTensorList ? take(1)[0] : 1));
    }
    ++index_;
    return true;
  }

  int32_t index() const { return index_; }
  const Op& op() const { return *op_; }
  // One word, or those of a list's members.
  std::span<const int32_t> operand(size_t position) const { return operands_[position]; }

 private:
  std::span<const int32_t> take(size_t count) {
    const auto taken = words_.first(count);
    words_ = words_.subspan(count);
    return taken;
  }

  std::span<const int32_t> words_;
  std::vector<std::span<const int32_t>> operands_;
  const Op* op_ = nullptr;
  int32_t index_ = -1;
};

}  // namespace capstan
