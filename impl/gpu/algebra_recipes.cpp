// What linear algebra needs besides products and a provider's factorisations.
#include <initializer_list>

#include "base/text.h"
#include "gpu/dialect.h"
#include "gpu/formulas.h"
#include "gpu/recipes.h"

namespace capstan::gpu {
namespace {

using formula::Add, formula::Divide, formula::Multiply, formula::MultiplyAdd, formula::Negate,
    formula::Subtract;

// As in FaultWords.
constexpr std::string_view kRequirement = R"(
u32 first = flags_cols;
EACH(k, first) if (flags[0, k] != 0) first = k;
MERGE_BEGIN(u32, first) a = min(a, b); MERGE_END(first)
if (leads && first < (u32)flags_cols) {
  fault[0] = cause[0] + 1;
  fault[1] = instruction;
  fault[2] = flags_cols > 1 ? (int)first : -1;
  fault[3] = flags[0, first];
  fault[4] = flags[0, first] < 0 ? -1 : 0;
}
)";

// Barriers do not order global memory, so in these two element k of a vector that is being solved
// for is written and read only by lane k % team.
constexpr std::string_view kSubstitution = R"(
for (u32 done = 0; done < (u32)x_cols; ++done) {{
  const u32 row = lower[0] ? done : x_cols - 1 - done, from = lower[0] ? 0 : row + 1;
  {V} sum = zero;
  for (u32 k = from + (lane - from) % team; live && k < from + done; k += team) {{
    const {V} weight = triangle[row, k], known = x[i, k];
    {add_term}
  }}
  MERGE_BEGIN({V}, sum) {merge} MERGE_END(sum)
  if (live && row % team == lane) {{
    {V} rest = x[i, row];
    {take_sum}
    if (!unit[0]) {{
      const {V} pivot = triangle[row, row];
      {divide}
    }}
    x[i, row] = rest;
  }}
}}
)";

// The test of cpu/generic/pivots.cpp. There may be no float64, so it squares nothing.
constexpr std::string_view kPivotTest = R"(
u32 first = lu_rows, weakest = 0;
T own_loss = 1 / sqrt({epsilon});
EACH(k, first) {{
  const T pivot = SIZE(lu[k, k]);
  T loss = 0;
  for (u32 t = 0; t < k; ++t) loss += SIZE(lu[k, t]) * SIZE(lu[t, k]) / pivot;
  if (!isfinite(pivot) || pivot == 0 || {roundings} * {epsilon} * loss >= 1) first = k;
  if (loss > own_loss) {{ own_loss = loss; weakest = k; }}
}}
MERGE_BEGIN(u32, first) a = min(a, b); MERGE_END(first)
T most_loss = own_loss;
TEAM_MAX(T, most_loss)
if (own_loss < most_loss || first < (u32)lu_rows) weakest = 0;
MERGE_BEGIN(u32, weakest) a = max(a, b); MERGE_END(weakest)

/* All the teams of a group must meet the same barriers. */
u32 rounds = weakest;
if (team > 1) {{
  const u32 team = GROUP, lane = THREAD_ID;
  MERGE_BEGIN(u32, rounds) a = max(a, b); MERGE_END(rounds)
}}
const T weak = weakest > 0 ? SIZE(lu[weakest, weakest]) : 1;
T error = 1;
if (weakest > 0 && weakest % team == lane) room[0, weakest] = room[1, weakest] = {one};
for (u32 from = rounds; from > 0; --from) {{
  const u32 row = from - 1;
  {V} along = zero, down = zero;
  T along_length = 0, down_length = 0;
  for (u32 k = from + (lane - from) % team; k <= weakest; k += team) {{
    const {V} u = lu[row, k], x = room[0, k], l = lu[k, row], y = room[1, k];
    {V} ux, ly;
    {add_terms}
    along_length = hypot(along_length, SIZE(ux) / weak);
    down_length = hypot(down_length, SIZE(ly));
  }}
  MERGE_BEGIN({V}, along) {merge} MERGE_END(along)
  MERGE_BEGIN({V}, down) {merge} MERGE_END(down)
  MERGE_BEGIN(T, along_length) a = hypot(a, b); MERGE_END(along_length)
  MERGE_BEGIN(T, down_length) a = hypot(a, b); MERGE_END(down_length)
  error = hypot(error, hypot(along_length, SIZE(along) / weak) * hypot(down_length, SIZE(down)));
  if (row < weakest && row % team == lane) {{
    const {V} pivot = lu[row, row];
    {solve}
    room[0, row] = along;
    room[1, row] = down;
  }}
}}
if (weakest > 0 && ({roundings} + sqrt((T)(weakest + 1)) / 2) * {epsilon} * error >= 1)
  first = weakest;
if (leads) info[0] = first == (u32)lu_rows ? 0 : isfinite(SIZE(lu[first, first])) ? (int)first + 1 : -1;
)";

// After a failed check the swaps may be anything.
constexpr std::string_view kOrdering = R"(
for (int k = 0; k < order_cols; ++k) order[k] = k;
for (int k = 0; k < swaps_cols; ++k) {
  const int other = (u32)swaps[k] < (u32)order_cols ? swaps[k] : k, moved = order[other];
  order[other] = order[k];
  order[k] = moved;
}
)";

// With partial pivoting. A matrix that is not finite gets a first pivot that is not.
constexpr std::string_view kElimination = R"(
const int side = x_rows;
bool is_finite = true;
for (int row = 0; row < side; ++row) {{
  order[row, 0] = row;
  for (int col = 0; col < side; ++col) {{
    lu[row, col] = x[row, col];
    is_finite = is_finite && isfinite(SIZE(x[row, col]));
  }}
}}
for (int k = 0; k < side; ++k) {{
  int best = k;
  for (int row = k + 1; row < side; ++row)
    if (SIZE(lu[row, k]) > SIZE(lu[best, k])) best = row;
  const int moved = order[best, 0];
  order[best, 0] = order[k, 0];
  order[k, 0] = moved;
  for (int col = 0; col < side; ++col) {{
    const {V} raised = lu[best, col];
    lu[best, col] = lu[k, col];
    lu[k, col] = raised;
  }}
  const {V} pivot = lu[k, k];
  for (int row = k + 1; row < side; ++row) {{
    {V} factor = lu[row, k], opposite;
    {find_factor}
    lu[row, k] = factor;
    for (int col = k + 1; col < side; ++col) {{
      {V} above = lu[k, col], rest = lu[row, col];
      {update}
      lu[row, col] = rest;
    }}
  }}
}}
if (!is_finite) lu[0, 0] = {nan};
)";

// SIZE is cheaper than the modulus, and what LAPACK chooses pivots by.
std::string with_size(DType dtype, std::string_view source) {
  const bool is_complex = kind_of(dtype) == Kind::kComplex;
  return text("#define SIZE(z) {}\n{}#undef SIZE\n",
              is_complex ? "(fabs((z).re) + fabs((z).im))" : "fabs(z)", source);
}

template <class F>
std::string assign(std::string_view result, DType dtype, std::initializer_list<std::string> from) {
  return assign_formula(result, kFormula<F>, dtype, from);
}

std::string substitution(DType dtype) {
  return text(kSubstitution, fmt::arg("V", type_of(dtype)),
              fmt::arg("add_term", assign<MultiplyAdd>("sum", dtype, {"weight", "known", "sum"})),
              fmt::arg("merge", assign<Add>("a", dtype, {"a", "b"})),
              fmt::arg("take_sum", assign<Subtract>("rest", dtype, {"rest", "sum"})),
              fmt::arg("divide", assign<Divide>("rest", dtype, {"rest", "pivot"})));
}

std::string pivot_test(DType dtype) {
  const std::string add_terms =
      assign<Multiply>("ux", dtype, {"u", "x"}) + assign<Add>("along", dtype, {"along", "ux"}) +
      assign<Multiply>("ly", dtype, {"l", "y"}) + assign<Add>("down", dtype, {"down", "ly"});
  const std::string solve = assign<Divide>("along", dtype, {"along", "pivot"}) +
                            assign<Negate>("along", dtype, {"along"}) +
                            assign<Negate>("down", dtype, {"down"});
  return with_size(
      dtype,
      text(kPivotTest, fmt::arg("V", type_of(dtype)),
           fmt::arg("epsilon", is_double_precision(dtype) ? "0x1p-52" : "0x1p-23f"),
           fmt::arg("roundings", kLostPivotRoundings),
           fmt::arg("one", converted("1", DType::kInt32, dtype)), fmt::arg("add_terms", add_terms),
           fmt::arg("solve", solve), fmt::arg("merge", assign<Add>("a", dtype, {"a", "b"}))));
}

std::string elimination(DType dtype) {
  const std::string find_factor = assign<Divide>("factor", dtype, {"factor", "pivot"}) +
                                  assign<Negate>("opposite", dtype, {"factor"});
  return with_size(
      dtype,
      text(kElimination, fmt::arg("V", type_of(dtype)), fmt::arg("find_factor", find_factor),
           fmt::arg("update", assign<MultiplyAdd>("rest", dtype, {"opposite", "above", "rest"})),
           fmt::arg("nan", converted("NOT_A_NUMBER", DType::kFloat32, dtype))));
}

}  // namespace

Recipe algebra_recipe(Primitive primitive, DType dtype) {
  using enum Primitive;
  using enum Form;
  switch (primitive) {
    case kRequireZero:
      return {kRows, "flags cause y", std::string(kRequirement)};
    case kTriangularSolve:
      return {kRows, "given triangle lower unit x", substitution(dtype)};
    case kFindLostPivot:
      return {kSharedMatrix, "lu info room", pivot_test(dtype)};
    case kOrderRows:
      return {kMatrix, "swaps order", std::string(kOrdering)};
    // The first step of what simplify() makes of it.
    case kSolveSmall:
      return {kMatrix, "x lu order", elimination(dtype)};
    default:
      return {};
  }
}

}  // namespace capstan::gpu
