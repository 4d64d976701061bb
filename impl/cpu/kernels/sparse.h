#pragma once

#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

// A long row is summed in runs of this many entries, so that rounding errors do not pile up.
constexpr Index kSummedRun = 2048;
constexpr Index kEntriesAhead = 512;  // how far prefetching reaches

template <class T = int32_t>
HWY_INLINE const T* indices_of(const Part& part, int operand) {
  const View& view = part.call.views[operand];
  return static_cast<const T*>(part.context.slots[view.slot]) + view.offset;
}

// It may be past the array's end, so it is not reached by a pointer's arithmetic.
template <class T>
HWY_INLINE void prefetch(const T* array, Index element) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  CAPSTAN_PREFETCH(reinterpret_cast<void*>(reinterpret_cast<Index>(array) + element * sizeof(T)));
}

// Of complex numbers, each in two lanes.
template <class Tag>
HWY_INLINE hn::Vec<Tag> times_i(Tag tag, hn::Vec<Tag> z) {
  const auto swapped = hn::Reverse2(tag, z);
  return hn::OddEven(swapped, hn::Neg(swapped));
}

// The operands of kSparseProduct, as reals. `kParts` is 2 for complex numbers.
template <int kParts>
struct SparseOperands {
  HWY_INLINE explicit SparseOperands(const Part& part)
      : begins(indices_of(part, 0)),
        ends(indices_of(part, 1)),
        columns(indices_of(part, 2)),
        values(reals(part, 3)),
        x(reals(part, 4)),
        bands(indices_of<uint8_t>(part, 5)),
        y(reals(part, 6)),
        entries(part.call.views[2].cols),
        width(Index{part.call.views[6].cols} * kParts) {}

  static HWY_INLINE Real* reals(const Part& part, int operand) {
    const View& view = part.call.views[operand];
    return static_cast<Real*>(part.context.slots[view.slot]) + Index{view.offset} * kParts;
  }

  // The processor's own prefetching falls behind loops as short as a row.
  HWY_INLINE void look_ahead(Index entry) const {
    prefetch(values, (entry + kEntriesAhead) * kParts);
    prefetch(columns, entry + kEntriesAhead);
  }

  const int32_t* begins;
  const int32_t* ends;
  const int32_t* columns;
  const Real* values;
  const Real* x;
  // The bands[i] rows from row i on are of one length, and each has its entries one column on from
  // those of the row above.
  const uint8_t* bands;
  Real* y;
  Index entries;
  Index width;  // of a row of x or y
};

// For an x of one column.
void sparse_times_vector(const SparseOperands<1>& operands, Index first, Index last);
void sparse_times_vector(const SparseOperands<2>& operands, Index first, Index last);

// It also takes complex numbers of this precision.
void sparse_product(const Part& part);
void sampled_product(const Part& part);

}  // namespace capstan::cpu::CAPSTAN_TARGET
