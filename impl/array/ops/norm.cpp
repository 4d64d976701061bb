#include "array/graph.h"
#include "array/ops/families.h"
#include "array/ops/pointwise.h"
#include "array/reduce.h"
#include "base/error.h"

namespace capstan::array_ops {
namespace {

namespace f = formula;

DType common_dtype(const Values& inputs) {
  DType dtype = floating(inputs[0].dtype());
  for (const Value& x : inputs) {
    if (x.present()) dtype = promote(dtype, x.dtype());
  }
  return expect_kind(dtype, kReals);
}

// One number for each channel, or `fallback` for all.
Value per_channel(std::string_view name, const Value& given, const Value& x, int64_t channels,
                  double fallback) {
  if (!given.present()) return full(*x.graph, {x.dtype(), {channels}}, fallback);
  expect_shape(name, given.type(), {channels});
  return astype(given, x.dtype());
}

// x, gain, and if kCentred shift -> y, rstd, and if kCentred mean.
template <bool kCentred>
Arrays normalize_rows(Builder& builder, const ArrayUse& use) {
  const Array& x = use.in[0];
  Arrays operands{builder.rows(x, x.dtype), builder.rows(use.in[1], x.dtype),
                  builder.scalar(x.dtype, use.floats[0])};
  if (kCentred) operands.push_back(builder.rows(use.in[2], x.dtype));
  Type statistic = x.type();
  statistic.shape.back() = 1;
  Arrays results{builder.temporary(x), builder.temporary(statistic)};
  if (kCentred) results.push_back(builder.temporary(statistic));
  for (const Array& result : results) operands.push_back(builder.rows(result, x.dtype));
  builder.emit(kCentred ? Primitive::kLayerNorm : Primitive::kRmsNorm, {x.dtype}, operands);
  return results;
}

Arrays rows_gradient(Builder& builder, const ArrayUse& use) {
  const Array dx = builder.temporary(use.in[0]);
  Arrays operands;
  for (const Array& x : use.in) {
    if (x.present()) operands.push_back(builder.rows(x, dx.dtype));
  }
  operands.push_back(builder.rows(dx, dx.dtype));
  builder.emit(use.in[4].present() ? Primitive::kLayerNormGradient : Primitive::kRmsNormGradient,
               {dx.dtype}, operands);
  return {dx};
}

// The sum of g * (x - mean) * rstd, down to a shape of the same rank.
Arrays gain_gradient(Builder& builder, const ArrayUse& use) {
  std::vector<bool> axes;
  for (const int64_t extent : use.ints) axes.push_back(extent == 1);
  return {sum_of(builder, kFormula<f::GainGradient>, use.in, axes)};
}

Value normalize_rows_gradient(const Backward& use, size_t input) {
  const Value mean = use.out.size() > 2 ? use.out[2] : Value();
  if (input == 0)
    return call("norm_rows_gradient", {use.g(), use.x(), use.in[1], use.out[1], mean});
  if (input == 2) return use.g();
  return call("gain_gradient",
              {use.g(), use.x(), mean.present() ? mean : constant(use.x(), 0), use.out[1]},
              joined(Dims(use.x().rank() - 1, 1), use.in[1].shape()));
}

template <bool kCentred>
Values row_norm(Graph& /*graph*/, const ValueUse& use) {
  const Value x = astype(use.in[0], common_dtype(use.in));
  if (x.rank() == 0) expect_rank("x", x.type(), 1);
  const Value gain = per_channel("weight", use.in[1], x, x.extent(-1), 1);
  if (!kCentred) return {call("rms_norm_rows", {x, gain}, {}, use.floats)};
  return {call("layer_norm_rows", {x, gain, per_channel("bias", use.in[2], x, x.extent(-1), 0)}, {},
               use.floats)};
}

// Of (x - mean) * rstd * gain + shift.
Value normalize_gradient(const Backward& use, size_t input) {
  const Value& rstd = use.in[2];
  const Value& gain = use.in[3];
  if (input == 0) return use.g() * (rstd * gain);
  if (input == 1) return -(sum_to(use.g(), gain.shape()) * rstd * gain);
  if (input == 4) return use.g();
  const Value spread =
      call("gain_gradient", {use.g(), use.x(), use.in[1], constant(gain, 1)}, gain.shape());
  return spread * (input == 2 ? gain : rstd);
}

Values batch_norm(Graph& /*graph*/, const ValueUse& use) {
  const Value x = astype(use.in[0], common_dtype(use.in));
  if (x.rank() < 2) expect_rank("x", x.type(), 2);
  const int64_t channels = x.extent(1);
  Dims per_plane(x.rank(), 1);
  per_plane[1] = channels;
  const auto given = [&](std::string_view name, size_t input, double fallback) {
    return reshape(per_channel(name, use.in[input], x, channels, fallback), per_plane);
  };
  if (use.in[3].present() != use.in[4].present())
    fail(Status::kInvalidArgument, "give both mean and var, or neither");
  Dims along = joined({1}, natural_order(x.rank()));
  along.erase(along.begin() + 2);
  const Value mean = use.in[3].present() ? given("mean", 3, 0) : call("mean", {x}, along);
  const Value variance = use.in[4].present() ? given("var", 4, 1) : call("var", {x}, along);
  const Value rstd = call("reciprocal", {call("sqrt", {variance + use.floats[0]})});
  return {call("normalize", {x, mean, rstd, given("weight", 1, 1), given("bias", 2, 0)}),
          reshape(mean, {channels}), reshape(variance, {channels})};
}

}  // namespace

std::vector<ArrayOp> norm() {
  constexpr int32_t kInternal = ArrayOp::kInternal;
  return {
      {3520, "batch_norm", "x weight? bias? mean? var? eps:float=1e-5 -> y mean var",
       "Normalises each channel (axis 1) by the given mean and var, or else by its own mean and "
       "biased variance, and returns those that it used",
       batch_norm},
      {3521, "layer_norm", "x weight? bias? eps:float=1e-5",
       "Normalises along the last axis by its mean and biased variance", row_norm<true>},
      {3522, "rms_norm", "x weight? eps:float=1e-6",
       "`x / sqrt(mean(x^2) + eps) * weight` along the last axis", row_norm<false>},
      {kInternal, "normalize", "x mean rstd gain shift", "", pointwise<f::Normalize, kReals>,
       normalize_gradient},
      {kInternal, "layer_norm_rows", "x gain shift eps:float -> y rstd mean", "",
       normalize_rows<true>, normalize_rows_gradient},
      {kInternal, "rms_norm_rows", "x gain eps:float -> y rstd", "", normalize_rows<false>,
       normalize_rows_gradient},
      {kInternal, "norm_rows_gradient", "g x gain rstd mean?", "", rows_gradient, nullptr},
      {kInternal, "gain_gradient", "g x mean rstd shape:ints", "", gain_gradient, nullptr},
  };
}

}  // namespace capstan::array_ops
