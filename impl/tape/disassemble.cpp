#include "tape/disassemble.h"

#include <bit>

#include "base/text.h"

namespace capstan {
namespace {

std::string operand_text(const Listing& listing, OperandKind kind, std::span<const int32_t> words) {
  switch (kind) {
    case OperandKind::kTensor:
    case OperandKind::kOptionalTensor:
      return quote(words[0] == Listing::kNoTensor ? "" : listing.names[words[0]]);
    case OperandKind::kTensorList: {
      std::string members;
      for (const int32_t word : words) {
        members += text("{}{}", members.empty() ? "" : ",", quote(listing.names[word]));
      }
      return text("[{}]", members);
    }
    case OperandKind::kInteger:
      return text("{}", words[0]);
    case OperandKind::kFlag:
      return text("{}", words[0] != 0);
    case OperandKind::kCounter:
      return text("{}", listing.parameters[words[0]]);
    case OperandKind::kFloat:
    case OperandKind::kCoefficient:
      break;
  }
  if (words[0] < 0) return words[0] == Listing::kCoefficientOne ? "1" : "0";
  return text("{}", std::bit_cast<float>(listing.parameters[words[0]]));
}

}  // namespace

std::vector<std::string> disassemble(const Listing& listing) {
  std::vector<std::string> lines;
  InstructionReader reader(listing);
  while (reader.next()) {
    std::string line = text("{}: {}", reader.index(), reader.op().name);
    for (size_t position = 0; position < reader.op().operands.size(); ++position) {
      const OperandSpec& spec = reader.op().operands[position];
      line += text(" {}={}", spec.name, operand_text(listing, spec.kind, reader.operand(position)));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace capstan
