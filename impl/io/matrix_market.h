// The Matrix Market format: a banner, a line of sizes, and then an entry a line.
#pragma once

#include <cstdint>
#include <string>

#include "base/dtype.h"
#include "base/memory.h"
#include "io/file.h"

namespace capstan {

enum class MarketFormat : uint8_t { kCoordinate, kArray };
enum class MarketField : uint8_t { kReal, kInteger, kComplex, kPattern };
enum class MarketSymmetry : uint8_t { kGeneral, kSymmetric, kSkewSymmetric, kHermitian };

struct MarketBanner {
  MarketFormat format = MarketFormat::kCoordinate;
  MarketField field = MarketField::kReal;
  MarketSymmetry symmetry = MarketSymmetry::kGeneral;
};

// A whole matrix, with both triangles whatever the banner says: `count` triplets with indices from
// 0, or for kArray no indices and all the values, row by row.
struct MarketMatrix {
  MarketBanner banner;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t count = 0;  // like the sizes, at most kMaxElements
  const int32_t* row_indices = nullptr;
  const int32_t* column_indices = nullptr;
  DType dtype = DType::kFloat64;
  const void* values = nullptr;
};

struct MarketContents {
  MarketMatrix matrix;  // points into the rest
  HostMemory row_indices;
  HostMemory column_indices;
  HostMemory values;
};

// The dtype is complex128 for a complex file and otherwise float64; a pattern's values are 1.
// Triplets are in range and in the file's order, followed by their mirror images. They may repeat
// a position, and are then to be summed. Large files are parsed on up to `threads` threads.
// Memory is bounded by the size of the source, but `rows` and `columns` of triplets are not.
// Throws kMalformedFile or kLimitExceeded, with the line and the cause but not the path.
MarketContents read_matrix_market(const ByteSource& source, int threads);

// Throws kLimitExceeded if making it dense would let a few bytes claim gigabytes.
void check_may_be_dense(const MarketMatrix& matrix);

// Replaces the file in one step. The dtype is real or complex, in either precision. Triplets are
// sorted by row and then column, with no position twice. Throws kInvalidArgument, naming an
// element, if the matrix does not have the banner's field or symmetry.
void write_matrix_market(const std::string& path, const MarketMatrix& matrix);

}  // namespace capstan
