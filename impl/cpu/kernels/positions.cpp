// Kernels whose effect depends on the position in a sequence.
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {

HWY_FLATTEN void lower_triangle(const Part& part) {
  const Matrix x = part[0];
  const V above = part.scalar(1);
  const Matrix y = part[2];
  const Merge merge = part.merge();
  for (Index i = 0; i < y.rows; ++i) {
    const Index kept = (part.first_row() + i) % y.cols + 1;
    for_each_vector(y.cols, [&](auto lanes, Index j) {
      const V value = select(first_lanes(kept - j), lanes.load(x.row(i) + j), above);
      merge_into(merge, lanes, value, y.row(i) + j);
    });
  }
}

HWY_FLATTEN void rotate(const Part& part) {
  const Matrix x = part[0];
  const Matrix cosines = part.whole(1);
  const Matrix sines = part.whole(2);
  const V sign = part.scalar(3);
  const Matrix y = part[4];
  const Merge merge = part.merge();
  const Index half = cosines.cols;
  for (Index i = 0; i < y.rows; ++i) {
    const Index position = (part.first_row() + i) % cosines.rows;
    for (Index head = 0; head < y.cols; head += 2 * half) {
      for_each_vector(half, [&](auto lanes, Index j) {
        const V cos = lanes.load(cosines.row(position) + j);
        const V sin = lanes.load(sines.row(position) + j) * sign;
        const V low = lanes.load(x.row(i) + head + j);
        const V high = lanes.load(x.row(i) + head + half + j);
        merge_into(merge, lanes, fma(low, cos, -(high * sin)), y.row(i) + head + j);
        merge_into(merge, lanes, fma(high, cos, low * sin), y.row(i) + head + half + j);
      });
    }
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
