#include <type_traits>
#include <utility>

#include "cpu/formula_kernel.h"
#include "cpu/loops/loops.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// The formulas' value type for integers. Nothing on it is undefined: it wraps where it overflows.
// It divides as a `Quotient`, which vectorises if that is a real type wide enough to be exact.
template <class T, class Quotient>
struct Int {
  using Unsigned = std::make_unsigned_t<T>;
  static constexpr Unsigned kBits = 8 * sizeof(T);
  T raw;

  template <class Number>
  Int(Number value) : raw(static_cast<T>(value)) {}
  Unsigned bits() const { return static_cast<Unsigned>(raw); }
  bool negative() const { return std::is_signed_v<T> && bits() >> (kBits - 1) != 0; }

  friend Int operator+(Int a, Int b) { return a.bits() + b.bits(); }
  friend Int operator-(Int a, Int b) { return a.bits() - b.bits(); }
  friend Int operator*(Int a, Int b) { return a.bits() * b.bits(); }
  friend Int operator-(Int x) { return Int(0) - x; }
  friend Int operator&(Int a, Int b) { return a.raw & b.raw; }
  friend Int operator|(Int a, Int b) { return a.raw | b.raw; }
  friend Int operator^(Int a, Int b) { return a.raw ^ b.raw; }
  friend Int operator<<(Int a, Int b) { return b.bits() < kBits ? a.bits() << b.bits() : 0; }
  friend Int operator>>(Int a, Int b) {
    return b.bits() < kBits ? a.raw >> b.bits() : -T{a.negative()};
  }
  friend bool operator==(Int a, Int b) { return a.raw == b.raw; }
  friend bool operator<(Int a, Int b) { return a.raw < b.raw; }
  friend bool operator>(Int a, Int b) { return a.raw > b.raw; }
  friend bool operator<=(Int a, Int b) { return a.raw <= b.raw; }

  friend Int select(bool condition, Int yes, Int no) { return condition ? yes.raw : no.raw; }
  friend bool is_nan(Int /*x*/) { return false; }
  friend Int abs(Int x) { return select(x.negative(), -x, x); }
  friend Int sign(Int x) { return x.negative() ? -1 : static_cast<int>(x.raw != 0); }

  // Without a choice, which the compiler would make a branch of. It divides by 1 for 0 and -1.
  friend Int floor_divide(Int a, Int b) {
    const Int is_zero = int{b.raw == 0};
    const Int negates = int{std::is_signed_v<T> && b == Int(-1)};
    const Int divisor = b + is_zero + negates + negates;
    const Int truncated =
        static_cast<T>(static_cast<Quotient>(a.raw) / static_cast<Quotient>(divisor.raw));
    const Int rest = a - truncated * divisor;
    const Int floored = truncated - Int(int{rest.raw != 0} & int{(rest ^ b).negative()});
    return ((floored ^ -negates) + negates) & (is_zero - Int(1));
  }

  friend Int remainder(Int a, Int b) {
    return (a - floor_divide(a, b) * b) & -Int(int{b.raw != 0});
  }

  friend Int pow(Int base, Int exponent) {
    if (exponent.negative() && !(abs(base) == Int(1))) return 0;
    Int result = 1;
    for (Unsigned rest = exponent.bits(); rest != 0; rest >>= 1, base = base * base) {
      if (rest % 2 != 0) result = result * base;
    }
    return result;
  }
};

bool is_exact_in_double(const int64_t* x, Index begin, Index end) {
  uint64_t all = 0;
  for (Index i = begin; i < end; ++i) all |= static_cast<uint64_t>(x[i]) + (uint64_t{1} << 52);
  return all >> 53 == 0;
}

// On dense operands of one row.
template <class F, class T, size_t... kInput>
CAPSTAN_FLATTEN void map(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const T* const inputs[] = {address<T>(context, call.views[kInput])...};
  T* const y = address<T>(context, call.views[sizeof...(kInput)]);
  const auto sweep = [&]<class Quotient>(Quotient /*kind*/, Index first, Index last) {
    // An input is either y itself or apart from it.
    CAPSTAN_INDEPENDENT
    for (Index i = first; i < last; ++i)
      y[i] = F::apply(Int<T, Quotient>(inputs[kInput][i])...).raw;
  };
  if constexpr (sizeof(T) == 8 && kIsAmong<F, formula::FloorDivide, formula::Remainder>) {
    constexpr Index kBlock = 512;
    for (Index first = begin; first < end; first += kBlock) {
      const Index last = lesser(first + kBlock, end);
      const bool is_exact = (is_exact_in_double(inputs[kInput], first, last) && ...);
      is_exact ? sweep(double{}, first, last) : sweep(T{}, first, last);
    }
  } else {
    sweep(std::conditional_t < sizeof(T) == 1, float, double > {}, begin, end);
  }
}

template <class F, size_t... kInput>
Kernel map_of(DType dtype, std::index_sequence<kInput...> /*inputs*/) {
  if constexpr ((F::kTraits & formula::kInteger) != 0) {
    if (dtype == DType::kInt32) return map<F, int32_t, kInput...>;
    return dtype == DType::kInt64 ? map<F, int64_t, kInput...> : map<F, uint8_t, kInput...>;
  }
  return nullptr;
}

// Rows [begin, end) of a product of row-major factors.
template <class T>
void multiply(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const View a = call.views[0];
  const View b = call.views[1];
  const View c = call.views[3];
  for (Index i = begin; i < end; ++i) {
    T* __restrict const out = address<T>(context, c) + i * c.row_stride;
    for (Index j = 0; j < c.cols; ++j) out[j] = 0;
    const T* const factors = address<T>(context, a) + i * a.row_stride;
    const auto add_rows = [&]<Index... kRow>(Index k,
                                             std::integer_sequence<Index, kRow...> /*rows*/) {
      const T* const rows = address<T>(context, b) + k * b.row_stride;
      const T weights[] = {factors[k + kRow]...};
      CAPSTAN_INDEPENDENT
      for (Index j = 0; j < c.cols; ++j)
        out[j] += ((weights[kRow] * rows[kRow * b.row_stride + j]) + ...);
    };
    // Several rows of b share each store.
    constexpr Index kRows = 8;
    Index k = 0;
    for (; k + kRows <= a.cols; k += kRows) add_rows(k, std::make_integer_sequence<Index, kRows>());
    for (; k < a.cols; ++k) add_rows(k, std::make_integer_sequence<Index, 1>());
  }
}

}  // namespace

Kernel integer_map(Formula formula, DType dtype) {
  return formula_kernel(formula::All{}, formula, [dtype]<class F>(F /*formula*/, auto inputs) {
    return map_of<F>(dtype, inputs);
  });
}

Kernel integer_product(DType dtype) {
  return dtype == DType::kInt32 ? multiply<uint32_t> : multiply<uint64_t>;
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
