#include <algorithm>
#include <cmath>

#include "array/graph.h"
#include "array/ops/families.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

void expect_representable(DType dtype, double value) {
  if (kind_of(dtype) != Kind::kInteger) return;
  const double limit = std::ldexp(1.0, 8 * static_cast<int>(element_bytes(dtype)) - 1);
  const double centred = dtype == DType::kUint8 ? value - limit : value;
  if (centred >= -limit && centred < limit && std::trunc(value) == value) return;
  fail(Status::kOutOfRange, "{} cannot be held in {}", value, name_of(dtype));
}

Arrays lower_full(Builder& builder, const ArrayUse& use) {
  const DType dtype = dtype_numbered(use.ints[0]);
  expect_representable(dtype, use.floats[0]);
  count_elements(use.list(1));
  return {builder.constant(dtype, use.floats[0]).broadcast_to(use.list(1))};
}

Arrays lower_iota(Builder& builder, const ArrayUse& use) {
  const Array y = builder.temporary({DType::kInt32, {use.ints[0]}});
  builder.emit(Primitive::kIota, {y.dtype}, {y.expanded(0)});
  return {y};
}

Values expand_arange(Graph& graph, const ValueUse& use) {
  const DType dtype = expect_kind(dtype_numbered(use.ints[0]), kOrdered);
  const double start = use.floats[0];
  const double step = use.floats[2];
  const double count = std::ceil((use.floats[1] - start) / step);
  if (!std::isfinite(count)) fail(Status::kOutOfRange, "step is 0, or a bound is not finite");
  const auto length = static_cast<int64_t>(std::clamp(count, 0.0, 0x1p62));
  const DType wide = kind_of(dtype) == Kind::kReal ? DType::kFloat64 : DType::kInt64;
  if (length > 0) expect_representable(dtype, start);
  if (length > 0) expect_representable(dtype, start + step * (count - 1));
  const Value places = arange(graph, length);
  if (start == 0 && step == 1) return {astype(places, dtype)};
  return {astype(places * full(graph, {wide, {}}, step) + start, dtype)};
}

// Diagonals further out all look alike, and this keeps the sums within int32.
int64_t nearest_diagonal(int64_t k, int64_t rows, int64_t cols) {
  return std::clamp(within("k", k, -INT32_MAX), -rows, cols);
}

Arrays lower_eye(Builder& builder, const ArrayUse& use) {
  const int64_t rows = use.ints[1];
  const int64_t cols = use.ints[2];
  const int64_t count = count_elements(Dims{rows, cols});
  const int64_t k = nearest_diagonal(use.ints[3], rows, cols);
  const int64_t top = std::max<int64_t>(-k, 0);
  const int64_t left = top + k;
  const Array y = builder.filled({dtype_numbered(use.ints[0]), {count}}, 0);
  builder.copy_into(builder.constant(y.dtype, 1),
                    y.narrowed(0, top * cols + left, std::min(rows - top, cols - left), cols + 1));
  return {builder.reshape(y, {rows, cols})};
}

template <bool kLower>
Values expand_triangle(Graph& graph, const ValueUse& use) {
  const Value& x = use.in[0];
  if (x.rank() < 2) expect_rank("x", x.type(), 2);
  const int64_t rows = x.extent(-2);
  const int64_t cols = x.extent(-1);
  const Value edge = reshape(arange(graph, rows), {rows, 1}) +
                     static_cast<double>(nearest_diagonal(use.ints[0], rows, cols));
  const Value kept = call(kLower ? "less_equal" : "greater_equal", {arange(graph, cols), edge});
  return {where(kept, x, constant(x, 0))};
}

Arrays lower_astype(Builder& builder, const ArrayUse& use) {
  const DType dtype = dtype_numbered(use.ints[0]);
  if (kind_of(use.in[0].dtype) == Kind::kComplex && kind_of(dtype) != Kind::kComplex &&
      dtype != DType::kBool) {
    fail(Status::kWrongDType, "{} to {} would drop the imaginary part: use real or abs",
         name_of(use.in[0].dtype), name_of(dtype));
  }
  return {builder.cast(use.in[0], dtype)};
}

Value passed_on(const Backward& use, size_t /*input*/) { return use.g(); }

}  // namespace

std::vector<ArrayOp> creation() {
  return {
      {3000, "full", "dtype:dtype shape:ints value:float=0", "A tensor with one value throughout",
       lower_full, no_gradient},
      {3001, "arange", "dtype:dtype start:float stop:float step:float=1",
       "start, start + step and so on, short of stop", expand_arange},
      {3002, "eye", "dtype:dtype rows:int cols:int k:int=0", "Ones on diagonal k, zeros elsewhere",
       lower_eye, no_gradient},
      {3003, "astype", "x dtype:dtype",
       "Converts. Floats are rounded to nearest, or truncated and saturated to an integer with NaN "
       "as 0; integers wrap",
       lower_astype, passed_on},
      {3004, "stop_gradient", "x", "x, as a constant when differentiating", first_input,
       no_gradient},
      {3005, "tril", "x k:int=0", "Zeroes each matrix above diagonal k", expand_triangle<true>},
      {3006, "triu", "x k:int=0", "Zeroes each matrix below diagonal k", expand_triangle<false>},
      {ArrayOp::kInternal, "contiguous", "x", "x, laid out once for the many ops that will read it",
       [](Builder& builder, const ArrayUse& use) -> Arrays {
         return {builder.contiguous(use.in[0])};
       },
       passed_on},
      {ArrayOp::kInternal, "alias", "x number:int", "", first_input, passed_on},
      {ArrayOp::kInternal, "iota", "count:int", "0, 1, 2... as int32", lower_iota, no_gradient},
  };
}

}  // namespace capstan::array_ops
