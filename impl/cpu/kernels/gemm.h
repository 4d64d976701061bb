#pragma once

#include "cpu/kernels/operands.h"

namespace capstan::cpu::CAPSTAN_TARGET {

// The register tile: as many accumulators as leave room for a row of b and an element of a.
// AVX-512 and NEON have 32 registers, and the others 16.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kIsAvx512 || kIsNeon ? 4 : 2;
constexpr int kTileCols = kTileVectors * kLanes;

// The elements at the start of the workspace that a product uses.
constexpr Index kProductWorkspace = (656 << 10) / sizeof(Real);

// c = alpha a b, or c += it.
struct Product {
  Matrix a;
  Matrix b;
  Matrix c;
  Real alpha;
  bool adds;
};

// Each method adds up in its own order, so the parts of one product must all use the one chosen
// for the whole.
using Method = void (*)(const Product& product, Real* workspace);
Method method_for(const Matrix& a, const Matrix& b);

// Register tiles over packed panels of b.
void multiply_tiled(const Product& product, Real* workspace);
// Computes the transpose of c, so that a is packed rather than a larger, transposed b.
void multiply_turned(const Product& product, Real* workspace);
// Dot products of a's rows with b's columns, where both are contiguous.
void multiply_by_dots(const Product& product, Real* workspace);
// A single row of a weights the contiguous rows of b.
void multiply_row(const Product& product, Real* workspace);
// The same, for a b of up to three vectors' width.
void multiply_short_row(const Product& product, Real* workspace);
// A column times a contiguous row.
void multiply_outer(const Product& product, Real* workspace);

// Stores alpha * sum, added to the old value or to zero.
template <class Lanes>
HWY_INLINE void finish(Lanes lanes, V sum, V alpha, bool adds, Real* to) {
  lanes.store(fma(alpha, sum, adds ? lanes.load(to) : V(0.0F)), to);
}

}  // namespace capstan::cpu::CAPSTAN_TARGET
