// Ops on the arrays of a sparse matrix. They trust its indices, so only graph/ may record them.
#include "array/graph.h"
#include "array/ops/families.h"

namespace capstan::array_ops {
namespace {

// Both products end their inputs with these. All but the first three are only for gradients.
enum Structure : uint8_t {
  kOffsets = 2,
  kColumns,
  kBands,
  kTurnedOffsets,
  kTurnedColumns,
  kTurnedBands,
  kRows,
  kOrder
};

Array as_matrix(Builder& builder, const Array& x, DType dtype) {
  const Array dense = builder.contiguous(x, dtype);
  return x.rank() == 1 ? dense.expanded(-1) : dense;
}

Array reordered(Builder& builder, const Array& values, const Array& order) {
  const Array y = builder.temporary(values);
  builder.emit(Primitive::kTake, {y.dtype},
               {order.expanded(-1), values.expanded(-1), y.expanded(-1)});
  return y;
}

// The values are a vector, or one for each matrix of x.
Arrays sparse_product(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[1];
  const DType dtype = expect_kind(promote(use.in[0].dtype, x.dtype), kFloating);
  const bool turned = use.ints[0] != 0;
  const Array& offsets = use.in[turned ? kTurnedOffsets : kOffsets];
  const int64_t rows = offsets.elements() - 1;
  Type type{dtype, x.shape};
  type.shape[x.rank() == 1 ? 0 : x.rank() - 2] = rows;
  if (use.in[0].elements() == 0) return {builder.filled(type, 0)};
  const Array values = builder.contiguous(use.in[0], dtype);
  const Array y = builder.temporary(type);
  builder.emit(
      Primitive::kSparseProduct, {dtype},
      {offsets.narrowed(0, 0, rows).expanded(-1), offsets.narrowed(0, 1, rows).expanded(-1),
       use.in[turned ? kTurnedColumns : kColumns].expanded(0),
       (turned ? reordered(builder, values, use.in[kOrder]) : values).expanded(-2),
       as_matrix(builder, x, dtype), use.in[turned ? kTurnedBands : kBands].expanded(-1),
       as_matrix(builder, y, dtype)});
  return {y};
}

// The elements of a b^T where the matrix has entries.
Arrays sampled_product(Builder& builder, const ArrayUse& use) {
  const DType dtype = expect_kind(promote(use.in[0].dtype, use.in[1].dtype), kReals);
  const Array a = as_matrix(builder, use.in[0], dtype);
  const Dims batch(a.shape.begin(), a.shape.end() - 2);
  const Array y = builder.temporary({dtype, joined(batch, use.in[kRows].shape)});
  builder.emit(Primitive::kSampledProduct, {dtype},
               {use.in[kRows].expanded(-1), use.in[kColumns].expanded(-1), a,
                as_matrix(builder, use.in[1], dtype), y.expanded(-1)});
  return {y};
}

Value on_structure(const Backward& use, std::string_view op, const Value& first,
                   const Value& second, const Dims& ints = {}) {
  Values inputs = use.in;
  inputs[0] = first;
  inputs[1] = second;
  return call(op, inputs, ints);
}

Value sparse_gradient(const Backward& use, size_t input) {
  const bool turned = use.ints[0] != 0;
  const Value& x = use.in[1];
  if (input == 1) return on_structure(use, "sparse_product", use.in[0], use.g(), {turned ? 0 : 1});
  return on_structure(use, "sampled_product", turned ? x : use.g(), turned ? use.g() : x);
}

Value sampled_gradient(const Backward& use, size_t input) {
  return on_structure(use, "sparse_product", use.g(), use.in[1 - input], {input == 0 ? 0 : 1});
}

}  // namespace

std::vector<ArrayOp> sparse() {
  return {
      {ArrayOp::kInternal, "sparse_product",
       "values x offsets columns bands turned_offsets? turned_columns? turned_bands? rows? order? "
       "turned:flag=0",
       "", sparse_product, sparse_gradient},
      {ArrayOp::kInternal, "sampled_product",
       "a b offsets columns bands turned_offsets turned_columns turned_bands rows order", "",
       sampled_product, sampled_gradient},
  };
}

}  // namespace capstan::array_ops
