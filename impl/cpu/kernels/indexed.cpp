// Kernels that move rows or blocks chosen at run time.
#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {
namespace {

// The row that the digits in ids[i] spell, or -1 if one of them is not below `base`.
HWY_INLINE Index row_named(const Matrix& ids, Index i, Index base) {
  Index row = 0;
  for (Index place = 0; place < ids.cols; ++place) {
    const Index digit = index_below(*ids.at(i, place), base);
    if (digit < 0) return -1;
    row = row * base + digit;
  }
  return row;
}

}  // namespace

HWY_FLATTEN void load_block(const Part& part) {
  const Index start = part.integer(1) * part.whole(2).cols + part.first_col();
  copy_reals(part.whole(0).data + start, part[2].data, part[2].cols);
}

HWY_FLATTEN void store_block(const Part& part) {
  const Matrix x = part.whole(0);
  add_reals(x.data, part.whole(2).data + part.integer(1) * x.cols, x.cols);
}

HWY_FLATTEN void gather(const Part& part) {
  const Matrix ids = part[0];
  const Index base = part.integer(1);
  const Matrix table = part.whole(2);
  const Matrix y = part[3];
  for (Index i = 0; i < y.rows; ++i) {
    const Index row = row_named(ids, i, base);
    if (row >= 0) {
      copy_reals(table.row(row), y.row(i), y.cols);
    } else {
      fill_reals(y.row(i), y.cols, 0);
    }
  }
}

HWY_FLATTEN void scatter_add(const Part& part) {
  const Matrix ids = part.whole(0);
  const Index base = part.integer(1);
  const Matrix x = part[2];
  const Matrix table = part[3];
  for (Index i = 0; i < x.rows; ++i) {
    const Index row = row_named(ids, i, base);
    if (row < 0) continue;
    if (x.cols == 1) {
      *table.row(row) += *x.row(i);
    } else {
      add_reals(x.row(i), table.row(row), x.cols);
    }
  }
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
