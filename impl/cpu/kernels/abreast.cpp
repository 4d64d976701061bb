// Small products and depthwise convolutions, whose rows would fill a vector badly. Each index of
// the batch gets a lane instead, so an operand is transposed to a vector for each of its elements.
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/transpose.h"
#include "cpu/kernels/windows.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

constexpr Index kTogether = 8;                                // sums that are in flight at once
constexpr Index kRoom = (kMostAbreast + kTogether) * kLanes;  // reals, for one operand
constexpr Index kRooms = 3;
static_assert(kRooms * kRoom * sizeof(Real) + 2 * (kMostAbreast + kTogether) * sizeof(int32_t) <=
              kWorkspaceBytes);

HWY_INLINE V element(const Real* room, Index n) { return AllLanes::load(room + n * kLanes); }
HWY_INLINE void set_element(Real* room, Index n, V value) {
  AllLanes::store(value, room + n * kLanes);
}

// Up to a vector's worth of the batch.
struct Abreast {
  Part part;
  const int32_t* strides;
  Index first;
  Index count;

  Real* room(Index number) const { return part.workspace() + number * kRoom; }

  // A row for each element from the operand's first to its last, and a column for each lane.
  Matrix in_memory(int operand) const {
    const Matrix x = part.whole(operand);
    return {x.data + first * strides[operand], x.at(x.rows - 1, x.cols - 1) - x.data + 1, count, 1,
            strides[operand]};
  }

  const Real* load(int operand, Real* to) const {
    const Matrix x = in_memory(operand);
    copy_transposed(x, {to, x.rows, count, kLanes, 1}, true);
    return to;
  }

  void store(Real* values, Real* spare) const {
    const Matrix y = in_memory(part.call.input_count).transposed();
    if (part.merge() == Merge::kAdd)
      add_reals(load(part.call.input_count, spare), values, y.cols * kLanes);
    copy_transposed({values, count, y.cols, 1, kLanes}, y, false);
  }
};

template <class Body>
HWY_INLINE void for_each_abreast(const Part& part, Repeats repeats, Body body) {
  for (Index first = 0; first < repeats.count; first += kLanes)
    body(Abreast{part, repeats.strides, first, lesser(kLanes, repeats.count - first)});
}

// The input with its padding, in room 0. Output p's tap t is at origins[p] + taps[t].
class PaddedPlane {
 public:
  explicit PaddedPlane(const Part& part)
      : window_(*part.call.window),
        data_(part.workspace()),
        pitch_(window_.width + 2 * window_.left),
        origins_(reinterpret_cast<int32_t*>(data_ + kRooms * kRoom)),
        taps_(origins_ + kMostAbreast + kTogether) {
    list(origins_, window_.out_height, window_.stride_height, window_.out_width,
         window_.stride_width);
    list(taps_, window_.kernel_height, window_.dilation_height, window_.kernel_width,
         window_.dilation_width);
    clear();
  }

  Index outputs() const { return Index{window_.out_height} * window_.out_width; }
  Index area() const { return area_of(window_); }
  // Each list runs on for kTogether.
  const int32_t* origins() const { return origins_; }
  const int32_t* taps() const { return taps_; }
  Real* data() const { return data_; }

  void clear() const { fill_reals(data_, (window_.height + 2 * window_.top) * pitch_ * kLanes, 0); }
  void fill_from(const Real* dense) const {
    for (Index i = 0; i < window_.height; ++i)
      copy_reals(dense + i * row_reals(), row(i), row_reals());
  }
  void copy_to(Real* dense) const {
    for (Index i = 0; i < window_.height; ++i)
      copy_reals(row(i), dense + i * row_reals(), row_reals());
  }

  // sums[m] = start + the sum over n of factors[n] times the element at outer[m] + inner[n].
  HWY_INLINE void correlate(const int32_t* outer, Index count, const int32_t* inner, Index depth,
                            const Real* factors, V start, Real* sums) const {
    for (Index m = 0; m < count; m += kTogether) {
      V totals[kTogether];
      const Real* from[kTogether];
      CAPSTAN_UNROLL
      for (Index k = 0; k < kTogether; ++k) totals[k] = start, from[k] = data_ + outer[m + k];
      for (Index n = 0; n < depth; ++n) {
        const V factor = element(factors, n);
        CAPSTAN_UNROLL
        for (Index k = 0; k < kTogether; ++k)
          totals[k] = fma(factor, AllLanes::load(from[k] + inner[n]), totals[k]);
      }
      CAPSTAN_UNROLL
      for (Index k = 0; k < kTogether; ++k) set_element(sums, m + k, totals[k]);
    }
  }

 private:
  Index row_reals() const { return Index{window_.width} * kLanes; }
  Real* row(Index i) const { return data_ + ((window_.top + i) * pitch_ + window_.left) * kLanes; }

  void list(int32_t* offsets, Index rows, Index down, Index cols, Index across) const {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; ++j)
        *offsets++ = static_cast<int32_t>((i * down * pitch_ + j * across) * kLanes);
    }
    for (Index n = 0; n < kTogether; ++n) offsets[n] = 0;
  }

  const Window window_;
  Real* data_;
  Index pitch_;
  int32_t* origins_;
  int32_t* taps_;
};

}  // namespace

void multiply_abreast(const Call& call, const Context& context, Repeats repeats) {
  const Part part{call, context, 0, 0};
  const Matrix a = part.whole(0);
  const Matrix b = part.whole(1);
  const Matrix c = part.whole(3);
  const V alpha = part.scalar(2);
  for_each_abreast(part, repeats, [&](const Abreast& some) {
    const Real* const left = some.load(0, some.room(0));
    const Real* const right = some.load(1, some.room(1));
    for (Index i = 0; i < c.rows; ++i) {
      for (Index j = 0; j < c.cols; ++j) {
        V sum = 0;
        for (Index k = 0; k < a.cols; ++k) {
          sum = fma(element(left, i * a.row_stride + k * a.col_stride),
                    element(right, k * b.row_stride + j * b.col_stride), sum);
        }
        finish(AllLanes(), sum, alpha, false, some.room(2) + (i * c.cols + j) * kLanes);
      }
    }
    some.store(some.room(2), some.room(0));
  });
}

void convolve_abreast(const Call& call, const Context& context, Repeats repeats) {
  const Part part{call, context, 0, 0};
  const PaddedPlane x(part);
  for_each_abreast(part, repeats, [&](const Abreast& some) {
    x.fill_from(some.load(0, some.room(1)));
    const V bias = element(some.load(2, some.room(1)), 0);
    x.correlate(x.origins(), x.outputs(), x.taps(), x.area(), some.load(1, some.room(2)), bias,
                some.room(1));
    some.store(some.room(1), some.room(2));
  });
}

void input_gradient_abreast(const Call& call, const Context& context, Repeats repeats) {
  const Part part{call, context, 0, 0};
  const PaddedPlane dx(part);
  for_each_abreast(part, repeats, [&](const Abreast& some) {
    const Real* const g = some.load(0, some.room(1));
    const Real* const weights = some.load(1, some.room(2));
    if (some.first > 0) dx.clear();
    const int32_t* const origins = dx.origins();
    for (Index tap = 0; tap < dx.area(); ++tap) {
      const V weight = element(weights, tap);
      Real* const to = dx.data() + dx.taps()[tap];
      for (Index p = 0, count = dx.outputs(); p < count; ++p)
        AllLanes::store(fma(weight, element(g, p), AllLanes::load(to + origins[p])),
                        to + origins[p]);
    }
    dx.copy_to(some.room(1));
    some.store(some.room(1), some.room(2));
  });
}

void kernel_gradient_abreast(const Call& call, const Context& context, Repeats repeats) {
  const Part part{call, context, 0, 0};
  const PaddedPlane x(part);
  for_each_abreast(part, repeats, [&](const Abreast& some) {
    x.fill_from(some.load(0, some.room(1)));
    x.correlate(x.taps(), x.area(), x.origins(), x.outputs(), some.load(1, some.room(2)), 0,
                some.room(1));
    some.store(some.room(1), some.room(2));
  });
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
