#include "cpu/kernels/gemm.h"

#include "cpu/kernels/kernels.h"

namespace capstan::cpu::CAPSTAN_TARGET {

Method method_for(const Matrix& a, const Matrix& b) {
  if (a.col_stride != 1) return multiply_tiled;
  const bool has_dots = b.row_stride == 1 && b.rows > 1;
  const bool few_columns = b.cols <= kLanes && b.rows >= 8 * kLanes;
  if (has_dots && (a.rows <= 2 || (a.rows <= 4 && b.rows >= 4 * kLanes) || few_columns)) {
    return multiply_by_dots;
  }
  if (a.rows > 1 || b.col_stride != 1) return multiply_tiled;
  return b.cols <= 2 * kLanes ? multiply_row_narrow : multiply_row;
}

void gemm(const Part& part) {
  const Product product{part[0], part[1], part[3], part.scalar(2), part.merge() == Merge::kAdd};
  method_for(part.whole(0), part.whole(1))(product, part.context.workspace);
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
