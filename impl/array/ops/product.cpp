#include <utility>

#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/linalg.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

namespace f = formula;

// The kernels need a stride of 1 along one axis of each matrix.
Array as_factor(Builder& builder, const Array& given, DType dtype) {
  const Array x = builder.cast(given, dtype);
  const View m = x.matrix();
  const bool upright = m.col_stride == 1 && m.row_stride > 0;
  const bool turned = m.row_stride == 1 && m.col_stride > 0 && kind_of(dtype) == Kind::kReal;
  return upright || turned ? x : builder.copy(x, dtype);
}

Array multiply(Builder& builder, const Array& left, const Array& right, DType dtype);

Array multiply_complex(Builder& builder, const Array& a, const Array& b, DType dtype) {
  const DType part = real_part(dtype);
  const auto imag = [&](const Array& x) {
    return builder.map(kFormula<f::Imag>, dtype, {x}, part);
  };
  const auto real_product = [&](const Array& x, const Array& y) {
    return multiply(builder, x, y, part);
  };
  const Arrays left{builder.cast(a, part), imag(a)};
  const Arrays right{builder.cast(b, part), imag(b)};
  const Arrays parts{builder.map(kFormula<f::Subtract>, {real_product(left[0], right[0]),
                                                         real_product(left[1], right[1])}),
                     builder.map(kFormula<f::Add>, {real_product(left[0], right[1]),
                                                    real_product(left[1], right[0])})};
  return builder.map(kFormula<f::MakeComplex>, dtype, parts, dtype);
}

Array multiply(Builder& builder, const Array& left, const Array& right, DType dtype) {
  if (kind_of(dtype) == Kind::kComplex) return multiply_complex(builder, left, right, dtype);
  const Type type{dtype, joined(broadcast(batch_of(left), batch_of(right)),
                                {left.extent(-2), right.extent(-1)})};
  if (left.extent(-1) == 0) return builder.filled(type, 0);
  Array a = left;
  Array b = right;
  const Array y = builder.temporary(type);
  Array c = y;
  if (b.rank() == 2 && a.rank() > 2 && y.elements() > 0) {
    a = builder.reshape(a, {y.elements() / b.shape[1], b.shape[0]});
    c = builder.reshape(y, {a.shape[0], b.shape[1]});
  }
  if (c.extent(-1) == 1 && kind_of(dtype) == Kind::kReal) {
    // A matrix times a vector is run as a vector times a matrix.
    a = std::exchange(b, a.transposed()).transposed();
    c = c.transposed();
  }
  builder.emit(
      Primitive::kGemm, {dtype},
      {as_factor(builder, a, dtype), as_factor(builder, b, dtype), builder.scalar(dtype, 1), c});
  return y;
}

Arrays matrix_product(Builder& builder, const ArrayUse& use) {
  const DType dtype = expect_kind(promote(use.in[0].dtype, use.in[1].dtype), kNumbers);
  // uint8 wraps the same in any wider integer.
  const DType compute = dtype == DType::kUint8 ? DType::kInt32 : dtype;
  const bool turns = use.ints[0] != 0;
  return {builder.cast(
      multiply(builder, use.in[0], turns ? use.in[1].transposed() : use.in[1], compute), dtype)};
}

Value times(const Value& a, const Value& b, bool turn_b = false) {
  return call("matrix_product", {a, b}, {turn_b ? 1 : 0});
}

Value all_rows(const Value& x) {
  return reshape(x, {count_elements(std::span(x.shape()).first(x.rank() - 1)), x.extent(-1)});
}

// b's gradient comes out in b's own layout, and in one product if the whole batch shares b.
Value product_gradient(const Backward& use, size_t input) {
  const bool turned = use.ints[0] != 0;
  if (input == 0) return times(use.g(), use.in[1], !turned);
  const bool shared = use.in[1].rank() == 2;
  const Value a = shared ? all_rows(use.x()) : use.x();
  const Value g = shared ? all_rows(use.g()) : use.g();
  return turned ? times(transpose(g), a) : times(transpose(a), g);
}

Values general_product(Graph& /*graph*/, const ValueUse& use) {
  const Value& a = use.in[0];
  const Value& b = use.in[1];
  if (a.rank() == 0 || b.rank() == 0 || a.extent(-1) != b.extent(b.rank() == 1 ? -1 : -2)) {
    fail(Status::kShapeMismatch, "{} cannot be multiplied by {}", a.type().to_string(),
         b.type().to_string());
  }
  // Taking both vectors apart would cost more than their product.
  const bool is_complex =
      kind_of(a.dtype()) == Kind::kComplex && kind_of(b.dtype()) == Kind::kComplex;
  if (is_complex && a.rank() == 1 && b.rank() == 1) return {call("dot", {a, b})};
  Value y = times(a.rank() == 1 ? call("expand_dims", {a}, {0}) : a,
                  b.rank() == 1 ? call("expand_dims", {b}, {1}) : b);
  if (a.rank() == 1) y = call("squeeze", {y}, {-2});
  return {b.rank() == 1 ? call("squeeze", {y}, {-1}) : y};
}

Values linear(Graph& /*graph*/, const ValueUse& use) {
  const Value& x = use.in[0];
  const Value& weight = use.in[1];
  expect_rank("weight", weight.type(), 2);
  if (x.rank() == 0 || x.extent(-1) != weight.extent(1)) {
    fail(Status::kShapeMismatch, "x is {} but weight is {}", x.type().to_string(),
         weight.type().to_string());
  }
  Dims shape = x.shape();
  shape.back() = weight.extent(0);
  const Value y = reshape(times(all_rows(x), weight, true), shape);
  if (!use.in[2].present()) return {y};
  expect_shape("bias", use.in[2].type(), {weight.extent(0)});
  return {y + use.in[2]};
}

}  // namespace

std::vector<ArrayOp> product() {
  return {
      {3400, "matmul", "a b",
       "Matrix products on the last two axes; the others broadcast. A vector is a row on the left "
       "and a column on the right",
       general_product},
      {3401, "linear", "x weight bias?", "`x weight^T + bias`, for a weight of [outputs, inputs]",
       linear},
      {ArrayOp::kInternal, "matrix_product", "a b turn_b:flag", "", matrix_product,
       product_gradient},
  };
}

}  // namespace capstan::array_ops
