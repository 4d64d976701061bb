#include "array/value.h"

#include <utility>

#include "array/graph.h"

namespace capstan {

const Type& Value::type() const { return graph->type_of(id); }

Values call_many(std::string_view op, const Values& inputs, Dims ints, std::vector<double> floats) {
  return inputs[0].graph->apply(array_op(op), inputs, {std::move(ints), std::move(floats)});
}

Value call(std::string_view op, const Values& inputs, Dims ints, std::vector<double> floats) {
  return call_many(op, inputs, std::move(ints), std::move(floats))[0];
}

Dims joined(Dims first, const Dims& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

Value full(Graph& graph, const Type& type, double value) {
  return graph.apply(array_op("full"), {},
                     {joined({static_cast<int64_t>(type.dtype)}, type.shape), {value}})[0];
}

Value constant(const Value& like, double value) {
  return full(*like.graph, {like.dtype(), {}}, value);
}

Value arange(Graph& graph, int64_t count) {
  return graph.apply(array_op("iota"), {}, {{count}, {}})[0];
}

Value astype(const Value& x, DType dtype) {
  return x.dtype() == dtype ? x : call("astype", {x}, {static_cast<int64_t>(dtype)});
}

Value reshape(const Value& x, const Dims& shape) {
  return x.shape() == shape ? x : call("reshape", {x}, shape);
}

Value broadcast_to(const Value& x, const Dims& shape) {
  return x.shape() == shape ? x : call("broadcast_to", {x}, shape);
}

Value move_axis(const Value& x, int from, int to) {
  const int rank = x.rank();
  if (normal_axis(from, rank) == normal_axis(to, rank)) return x;
  return call("permute_dims", {x},
              moving_axis(rank, normal_axis(from, rank), normal_axis(to, rank)));
}

Value transpose(const Value& x) { return move_axis(x, -1, -2); }

Value narrow(const Value& x, int axis, int64_t first, int64_t count) {
  return call("narrow", {x}, {normal_axis(axis, x.rank()), first, count, 1});
}

Value where(const Value& condition, const Value& yes, const Value& no) {
  return call("where", {condition, yes, no});
}

Value sum_to(const Value& x, const Dims& shape) {
  const int added = x.rank() - static_cast<int>(shape.size());
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.extent(axis) != (axis < added ? 1 : shape[axis - added])) axes.push_back(axis);
  }
  return reshape(axes.empty() ? x : call("sum", {x}, joined({1}, axes)), shape);
}

Value operator-(const Value& x) { return call("negative", {x}); }
Value operator+(const Value& a, const Value& b) { return call("add", {a, b}); }
Value operator-(const Value& a, const Value& b) { return call("subtract", {a, b}); }
Value operator*(const Value& a, const Value& b) { return call("multiply", {a, b}); }
Value operator/(const Value& a, const Value& b) { return call("divide", {a, b}); }

}  // namespace capstan
