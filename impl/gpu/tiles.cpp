#include "gpu/tiles.h"

#include "base/text.h"
#include "gpu/dialect.h"

namespace capstan::gpu {
namespace {

constexpr int32_t kBandDepth = 16;

// A band's rows are one longer than the tile, so that its columns fall in different banks.
int32_t band_stride(const Target& target) { return tile_side(target) + 1; }

// Copies one factor's band to shared memory, with zeros beyond its edges.
std::string load_band(std::string_view band, char index, const std::string& source,
                      bool along_depth, const Target& target) {
  return text(
      "for (u32 at = THREAD_ID; at < {0} * side; at += GROUP) {{\n"
      "const u32 layer = {1}, offset = {2};\n"
      "const u32 k = done + layer, {3} = tile_{3} + offset;\n"
      "U factor = 0;\n"
      "if (k < depth && {3} < {3}_count) {{ {4} }}\n"
      "{5}[layer * {6} + offset] = factor;\n"
      "}}\n",
      kBandDepth, along_depth ? text("at % {}", kBandDepth) : "at / side",
      along_depth ? text("at / {}", kBandDepth) : "at % side", index, source, band,
      band_stride(target));
}

}  // namespace

size_t tile_scratch_bytes(const Node& node, const Target& target) {
  return element_bytes(node.dtype) * 2 * kBandDepth * band_stride(target);
}

std::string multiply_add(const Node& node, std::string_view a, std::string_view b,
                         std::string_view c) {
  return kind_of(node.dtype) == Kind::kReal ? text("fma({}, {}, {})", a, b, c)
                                            : text("{} * {} + {}", a, b, c);
}

std::string tile_totals(const Node& node) {
  return text("{0} totals[{1}] = {{0}}, finished[{1}];\n", arithmetic_type_of(node.dtype),
              kBlock * kBlock);
}

// Each band is summed apart, so that rounding errors do not pile up in a deep product.
std::string tile_products(const Node& node, const Recipe& recipe, const Target& target) {
  const bool left_along_depth = node.primitive != Primitive::kGemm || node.views[0].col_stride == 1;
  return text(
      "LOCAL U* const lefts = (LOCAL U*)scratch;\n"
      "LOCAL U* const rights = lefts + {0} * {1};\n"
      "const u32 depth = {2};\n"
      "for (u32 done = 0; done < depth; done += {0}) {{\n{3}{4}"
      "BARRIER;\n"
      "U partials[{5} * {5}] = {{0}};\n"
      "for (u32 layer = 0; layer < {0}; ++layer) {{\n"
      "#pragma unroll\n"
      "for (u32 held = 0; held < {5} * {5}; ++held)\n"
      "partials[held] = {6};\n"
      "}}\n"
      "#pragma unroll\n"
      "for (u32 held = 0; held < {5} * {5}; ++held) totals[held] += partials[held];\n"
      "BARRIER;\n"
      "}}",
      kBandDepth, band_stride(target), recipe.depth,
      load_band("lefts", 'i', recipe.left, left_along_depth, target),
      load_band("rights", 'j', recipe.right, right_runs_along_depth(node), target), kBlock,
      multiply_add(
          node,
          text("lefts[layer * {} + thread_i + held / {} * threads]", band_stride(target), kBlock),
          text("rights[layer * {} + thread_j + held % {} * threads]", band_stride(target), kBlock),
          "partials[held]"));
}

// The totals are copied so that they can stay in registers without `each` being unrolled.
std::string tile_loop(Arguments& arguments, const Work& work, const Target& target,
                      const std::string& products, const std::string& each) {
  const std::string rows = arguments.number(work.rows);
  return text(
      "const u32 side = {0}, threads = side / {1}, i_count = {2}, j_count = {3};\n"
      "const u32 tiles_i = (i_count + side - 1) / side, tiles_j = (j_count + side - 1) / side;\n"
      "const u32 tile_i = group / tiles_j % tiles_i * side, tile_j = group % tiles_j * side;\n"
      "const u32 thread_i = THREAD_ID / threads, thread_j = THREAD_ID % threads;\n"
      "const int outer = group / tiles_j / tiles_i;\n{4}"
      "#pragma unroll\n"
      "for (u32 held = 0; held < {1} * {1}; ++held) finished[held] = totals[held];\n"
      "#pragma unroll 1\n"
      "for (u32 held = 0; held < {1} * {1}; ++held) {{\n"
      "const u32 own_i = tile_i + thread_i + held / {1} * threads;\n"
      "const u32 own_j = tile_j + thread_j + held % {1} * threads;\n"
      "const u32 e = (outer * i_count + own_i) * j_count + own_j;\n"
      "if (own_i < i_count && own_j < j_count) {{\n{5}}}\n"
      "}}\n",
      tile_side(target), kBlock, rows, arguments.number(work.cols), products, each);
}

}  // namespace capstan::gpu
