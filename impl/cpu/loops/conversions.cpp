#include <cmath>
#include <type_traits>

#include "cpu/loops/loops.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// Each storage type has a `value()` that is a C++ number, and an `of(number)`.

template <class T>
struct Real {
  T raw;
  T value() const { return raw; }
  template <class Number>
  static Real of(Number number) {
#ifdef __aarch64__
    // Clang's vectors go by way of a double. Rounding to odd first keeps them from rounding twice.
    if constexpr (std::is_same_v<Number, int64_t> && std::is_same_v<T, float>) {
      constexpr int64_t kExact = int64_t{1} << 53;
      constexpr int64_t kLost = 0x7FF;
      const int64_t odd = (number | ((number & kLost) + kLost)) & ~kLost;
      if (number > kExact || number < -kExact) number = odd;
    }
#endif
    return {static_cast<T>(number)};
  }
};

template <class T>
struct Complex {
  T real;
  T imag;
  T value() const { return real; }
  template <class Number>
  static Complex of(Number number) {
    return {Real<T>::of(number).raw, 0};
  }
};

template <class T, T kLowest, T kHighest>
struct Integer {
  T raw;
  T value() const { return raw; }
  template <class Number>
  static Integer of(Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      const bool high = number >= static_cast<Number>(kHighest);
      const bool fits = number > static_cast<Number>(kLowest) && !high;
      const T outside = high ? kHighest : (number < 0 ? kLowest : T{0});
      return {static_cast<T>(static_cast<T>(fits ? number : 0) | (fits ? T{0} : outside))};
    } else {
      return {static_cast<T>(number)};
    }
  }
};

struct Bool {
  uint8_t raw;
  uint8_t value() const { return (raw + 255) >> 8; }  // a test for 0 would become a branch
  template <class Number>
  static Bool of(Number number) {
    return {static_cast<uint8_t>(number != 0)};
  }
};

uint32_t bits_of(float value) { return __builtin_bit_cast(uint32_t, value); }
float float_of(uint32_t bits) { return __builtin_bit_cast(float, bits); }

// The bits of a float32 with the last one set if anything was lost, so that rounding it again
// gives what rounding the number once would.
template <class Number>
uint32_t rounded_to_odd(Number number) {
  const auto nearest = static_cast<float>(number);
  if constexpr (std::is_same_v<Number, float> || sizeof(Number) == 1) return bits_of(nearest);
  const double kept = std::fabs(double{nearest});
  const double wanted = std::fabs(static_cast<double>(number));
  return (bits_of(nearest) - (kept > wanted ? 1 : 0)) | (kept < wanted || kept > wanted ? 1 : 0);
}

constexpr uint32_t kFloatInfinity = 0x7F800000;

struct Bfloat16 {
  uint16_t raw;
  float value() const { return float_of(uint32_t{raw} << 16); }
  template <class Number>
  static Bfloat16 of(Number number) {
    const uint32_t bits = rounded_to_odd(number);
    const bool is_nan = (bits & INT32_MAX) > kFloatInfinity;
    return {
        static_cast<uint16_t>((is_nan ? bits | 0x400000 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16)};
  }
};

// Neither direction makes or reads a denormal float32, so flushing them changes nothing.
struct Float16 {
  static constexpr uint32_t kRebias = (127 - 15) << 23;
  uint16_t raw;

  float value() const {
    const uint32_t magnitude = raw & 0x7FFFU;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 * kRebias : kRebias);
    const uint32_t tiny = bits_of(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    return float_of((magnitude < 0x400 ? tiny : normal) | (raw & 0x8000U) << 16);
  }

  template <class Number>
  static Float16 of(Number number) {
    const uint32_t bits = rounded_to_odd(number);
    const uint32_t magnitude = bits & INT32_MAX;
    const uint32_t normal = (magnitude - kRebias + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    // The last place of 0.5 is 2^-24, so adding it does the rounding.
    const uint32_t tiny = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);
    const uint32_t huge = magnitude > kFloatInfinity ? 0x7E00 : 0x7C00;
    const uint32_t finite = magnitude < bits_of(0x1p-14F) ? tiny : normal;
    return {static_cast<uint16_t>((magnitude >= bits_of(65536.0F) ? huge : finite) |
                                  (bits >> 16 & 0x8000))};
  }
};

template <class To, class From>
To converted(From x) {
  if constexpr (requires { x.imag; }) {
    if constexpr (std::is_same_v<To, Bool>) return Bool::of(x.real != 0 || x.imag != 0);
    if constexpr (requires { To::imag; }) return {To::of(x.real).real, To::of(x.imag).real};
  }
  return To::of(x.value());
}

template <class From, class To>
void convert(const void* __restrict from, void* __restrict to, Index count) {
  for (Index i = 0; i < count; ++i)
    static_cast<To*>(to)[i] = converted<To>(static_cast<const From*>(from)[i]);
}

#ifdef __AVX2__
// The last few use the CPU's instruction too, so that a NaN's bits do not depend on its place.
CAPSTAN_WITH_F16C void to_float16(const void* from, void* to, Index count) {
  const auto* const x = static_cast<const float*>(from);
  auto* const y = static_cast<Float16*>(to);
  Index i = 0;
  for (; i + 8 <= count; i += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(y + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(x + i), _MM_FROUND_TO_NEAREST_INT));
  }
  for (; i < count; ++i) y[i].raw = _cvtss_sh(x[i], _MM_FROUND_TO_NEAREST_INT);
}

// By way of float32, rounded to odd. What that cannot hold is far outside float16's range too.
void doubles_to_float16(const void* from, void* to, Index count) {
  constexpr Index kBlock = 256;
  constexpr uint64_t kLost = (uint64_t{1} << 29) - 1;
  float block[kBlock];
  for (Index first = 0; first < count; first += kBlock) {
    const Index length = lesser(kBlock, count - first);
    for (Index i = 0; i < length; ++i) {
      const auto bits = __builtin_bit_cast(uint64_t, static_cast<const double*>(from)[first + i]);
      block[i] = static_cast<float>(
          __builtin_bit_cast(double, (bits | ((bits & kLost) + kLost)) & ~kLost));
    }
    to_float16(block, static_cast<Float16*>(to) + first, length);
  }
}

CAPSTAN_WITH_F16C void from_float16(const void* from, void* to, Index count) {
  const auto* const x = static_cast<const Float16*>(from);
  auto* const y = static_cast<float*>(to);
  Index i = 0;
  for (; i + 8 <= count; i += 8)
    _mm256_storeu_ps(y + i,
                     _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(x + i))));
  for (; i < count; ++i) y[i] = _cvtsh_ss(x[i].raw);
}
#endif

template <class... Types>
struct Table {
  template <class From>
  static constexpr Conversion kFrom[] = {convert<From, Types>...};
  static constexpr const Conversion* kRows[] = {kFrom<Types>...};
};

}  // namespace

Conversion conversion(DType from, DType to) {
#ifdef __AVX2__
  if (from == DType::kFloat32 && to == DType::kFloat16) return to_float16;
  if (from == DType::kFloat64 && to == DType::kFloat16) return doubles_to_float16;
  if (from == DType::kFloat16 && to == DType::kFloat32) return from_float16;
#endif
  using ByNumber =
      Table<Real<float>, Real<double>, Complex<float>, Complex<double>,
            Integer<int32_t, INT32_MIN, INT32_MAX>, Integer<int64_t, INT64_MIN, INT64_MAX>,
            Integer<uint8_t, 0, UINT8_MAX>, Bool, Float16, Bfloat16>;
  return ByNumber::kRows[static_cast<size_t>(from)][static_cast<size_t>(to)];
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
