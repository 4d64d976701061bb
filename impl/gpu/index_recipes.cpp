// The primitives whose data decide where they read or write.
#include "base/text.h"
#include "gpu/recipes.h"

namespace capstan::gpu {
namespace {

// Declares `row`, which the digits in that row of ids spell; -1 if one is not below the base.
std::string row_named(std::string_view which) {
  return text(
      "int row = 0;\n"
      "for (int place = 0; place < ids_cols && row >= 0; ++place) {{\n"
      "  const int digit = NAMED(index_below, T)(ids[{}, place], base[0]);\n"
      "  row = digit < 0 ? -1 : row * base[0] + digit;\n"
      "}}\n",
      which);
}

// Each item goes through all the rows of x in order and adds its own, so it needs no atomics.
std::string scatter(std::string_view find_row) {
  return text(
      "for (int k = 0; k < x_rows; ++k) {{\n{}"
      "if (row >= 0 && row < table_rows && (row & (classes - 1)) == i)\n"
      "  for (int part = 0; part < parts; ++part)\n"
      "    ((GLOBAL U*)&table[row, j])[part] += ((GLOBAL U*)&x[k, j])[part];\n"
      "}}\n",
      find_row);
}

// As in FaultWords.
constexpr std::string_view kCheck = R"(
const bool bad = x < lowest[0] || x >= limit[0];
y = bad ? 0 : x + (x < 0 ? limit[0] : 0);
if (bad && EXCHANGE(fault, 1) == 0) {
  fault[1] = instruction;
  fault[2] = limit[0];
  fault[3] = (int)x;
  fault[4] = (int)((i64)x >> 32);
}
)";

// An index's place in a merged run is its place in its own, plus how many of the other's go first.
constexpr std::string_view kMergeRuns = R"(
const u32 size = run[0], own = j / size * size, other = (j / size ^ 1) * size;
const T mine = x[i, from[i, j]];
u32 low = other, high = max(other, min(other + size, (u32)x_cols));
while (low < high) {
  const u32 middle = low + (high - low) / 2;
  const T theirs = x[i, from[i, middle]];
  const bool swaps = (other < own) != (descending[0] != 0);
  const T p = swaps ? mine : theirs, q = swaps ? theirs : mine;
  const bool less = p < q || (q != q && p == p);
  if (less != (other < own)) low = middle + 1; else high = middle;
}
to[i, min(own, other) + (j - own) + (low - other)] = from[i, j];
)";

// Fisher and Yates's method, inside out. It is one thread's work.
constexpr std::string_view kShuffling = R"(
if (leads) for (int k = 0; k < draws_cols; ++k) {
  const int other = min(k, (int)(draws[k] * (k + 1)));
  y[k] = other == k ? k : y[other];
  y[other] = k;
}
)";

constexpr std::string_view kSparseRow = R"(
T re = 0, im = 0, re_lost = 0, im_lost = 0;
for (int k = begins[i, 0], end = ends[i, 0]; k < end; ++k) {
  GLOBAL const T* const p = (GLOBAL const T*)&values[k];
  GLOBAL const T* const q = (GLOBAL const T*)&x[columns[k], j];
  ADD_TO(T, re, re_lost, parts == 1 ? p[0] * q[0] : p[0] * q[0] - p[parts - 1] * q[parts - 1])
  if (parts == 2) ADD_TO(T, im, im_lost, p[0] * q[parts - 1] + p[parts - 1] * q[0])
}
((T*)&y)[parts - 1] = im;
((T*)&y)[0] = re;
)";

constexpr std::string_view kSampledDot = R"(
T lost = 0;
y = 0;
for (int k = 0; k < lhs_cols; ++k) ADD_TO(T, y, lost, lhs[rows[i, 0], k] * rhs[columns[i, 0], k])
)";

}  // namespace

Recipe index_recipe(Primitive primitive) {
  using enum Primitive;
  using enum Form;
  switch (primitive) {
    case kLoadBlock:
      return {kElement, "data block y", "y = data[block[0] * y_cols + j];"};
    case kStoreBlock:
      return {kFree, "x block data", "data[block[0] * x_cols + j] += x[i, j];"};
    case kGather:
      return {kElement, "ids base table y", row_named("i") + "y = row >= 0 ? table[row, j] : 0;"};
    case kScatterAdd:
      return {kScatter, "ids base x table", scatter(row_named("k"))};
    case kCheckIndices:
      return {kElement, "x lowest limit y", std::string(kCheck), 1};
    case kTake:
      // After a bad index the run goes on with 0, which an empty table does not have.
      return {kElement, "indices table y", "y = table_rows > 0 ? table[indices[i, 0], j] : zero;"};
    case kPutAdd:
      return {kScatter, "indices x table", scatter("const int row = indices[k, 0];\n")};
    case kIota:
      return {kElement, "y", "y = j;"};
    case kShuffle:
      return {kRows, "draws y", std::string(kShuffling)};
    case kSparseProduct:
      return {kElement, "begins ends columns values x bands y", std::string(kSparseRow)};
    case kSampledProduct:
      return {kElement, "rows columns lhs rhs y", std::string(kSampledDot)};
    // These two are what simplify() makes of a sort.
    case kArgsort:
      return {kFree, "x descending run from to", std::string(kMergeRuns)};
    case kSort:
      return {kElement, "x order y", "y = x[i, order[i, j]];"};
    default:
      return {};
  }
}

}  // namespace capstan::gpu
