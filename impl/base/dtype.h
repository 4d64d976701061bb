#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace capstan {

// The numbers are part of the ABI: see capstan_tensor.h.
enum class DType : uint8_t {
  kFloat32 = 0,
  kFloat64 = 1,
  kComplex64 = 2,
  kComplex128 = 3,
  kInt32 = 4,
  kInt64 = 5,
  kUint8 = 6,
  kBool = 7,
  kFloat16 = 8,
  kBfloat16 = 9,
};

// In the order in which they win a promotion. The last is for storage only.
enum class Kind : uint8_t { kBool, kInteger, kReal, kComplex, kHalf };

struct DTypeFacts {
  std::string_view name;
  size_t bytes;
  Kind kind;
};

inline constexpr std::array<DTypeFacts, 10> kDTypes{{
    {"float32", 4, Kind::kReal},
    {"float64", 8, Kind::kReal},
    {"complex64", 8, Kind::kComplex},
    {"complex128", 16, Kind::kComplex},
    {"int32", 4, Kind::kInteger},
    {"int64", 8, Kind::kInteger},
    {"uint8", 1, Kind::kInteger},
    {"bool", 1, Kind::kBool},
    {"float16", 2, Kind::kHalf},
    {"bfloat16", 2, Kind::kHalf},
}};

constexpr std::string_view name_of(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].name; }
constexpr size_t element_bytes(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].bytes; }
constexpr Kind kind_of(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].kind; }

constexpr bool is_double_precision(DType dtype) {
  return dtype == DType::kFloat64 || dtype == DType::kComplex128;
}

}  // namespace capstan
