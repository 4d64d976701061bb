#include "cuda/sparse.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/dtype.h"
#include "base/error.h"
#include "cuda/numbers.h"
#include "linalg/routines.h"

namespace capstan::cuda {
namespace {

enum Operand : uint8_t { kBegins, kEnds, kColumns, kValues, kX, kBands, kY };

// Below this a product takes about as long as a launch, and a generated one can be recorded.
constexpr int64_t kFewestMultiplyAdds = 1 << 16;
// cuSPARSE 12 loads and stores this many bytes at once.
constexpr int64_t kAlignment = 16;

void check_sparse(cusparseStatus_t code, const char* action) {
  if (code == CUSPARSE_STATUS_SUCCESS) return;
  cudaGetLastError();
  fail(code == CUSPARSE_STATUS_ALLOC_FAILED ? Status::kOutOfMemory : Status::kDevice,
       "cuSPARSE could not {}: {}", action, cusparseGetErrorString(code));
}

bool is_dense_and_aligned(const capstan_backend_operand& x) {
  const auto bytes = static_cast<int64_t>(element_bytes(static_cast<DType>(x.dtype)));
  return (x.cols == 1 || x.col_stride == 1) && (x.rows == 1 || x.row_stride == x.cols) &&
         x.offset * bytes % kAlignment == 0 && x.batch_stride * bytes % kAlignment == 0;
}

// A descriptor only borrows its arrays, and is not needed once a call has returned.
template <auto kDestroy, class Handle, class... Parameters, class... Arguments>
Owned<Handle, kDestroy> describe(cusparseStatus_t (*create)(Handle*, Parameters...),
                                 Arguments... arguments) {
  Handle created = nullptr;
  check_sparse(create(&created, arguments...), "describe an operand");
  return Owned<Handle, kDestroy>(created);
}

template <class T>
struct Multiplier {
  static constexpr cudaDataType kType = kDataType<T>;

  cusparseHandle_t handle;
  cudaStream_t stream;
  Memory& memory;

  // The two algorithms are those that give the same bits on every run.
  void multiply(const capstan_backend_node& node, int64_t index) const {
    constexpr cusparseOperation_t kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
    const linalg::Operands operands(node, index);
    const int64_t rows = node.operands[kY].rows;
    const int64_t cols = node.operands[kY].cols;
    const int64_t depth = node.operands[kX].rows;
    T* const from = operands.start<T>(kX);
    T* const to = operands.start<T>(kY);
    const auto a = describe<cusparseDestroySpMat>(
        cusparseCreateCsr, rows, depth, node.operands[kColumns].cols,
        operands.start<int32_t>(kBegins), operands.start<int32_t>(kColumns),
        operands.start<T>(kValues), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
        CUSPARSE_INDEX_BASE_ZERO, kType);
    const Native<T> alpha{1};
    const Native<T> beta{};
    // It does not promise that a beta of 0 hides NaN.
    check(cudaMemsetAsync(to, 0, rows * cols * sizeof(T), stream), "fill memory");
    if (cols == 1) {
      const auto x = describe<cusparseDestroyDnVec>(cusparseCreateDnVec, depth, from, kType);
      const auto y = describe<cusparseDestroyDnVec>(cusparseCreateDnVec, rows, to, kType);
      return ask_then_call(cusparseSpMV_bufferSize, cusparseSpMV, kAsItIs, &alpha, a.get(), x.get(),
                           &beta, y.get(), kType, CUSPARSE_SPMV_CSR_ALG2);
    }
    const auto x = describe<cusparseDestroyDnMat>(cusparseCreateDnMat, depth, cols, cols, from,
                                                  kType, CUSPARSE_ORDER_ROW);
    const auto y = describe<cusparseDestroyDnMat>(cusparseCreateDnMat, rows, cols, cols, to, kType,
                                                  CUSPARSE_ORDER_ROW);
    ask_then_call(cusparseSpMM_bufferSize, cusparseSpMM, kAsItIs, kAsItIs, &alpha, a.get(), x.get(),
                  &beta, y.get(), kType, CUSPARSE_SPMM_CSR_ALG3);
  }

  template <class Ask, class Call, class... Arguments>
  void ask_then_call(Ask ask, Call call, Arguments... arguments) const {
    size_t bytes = 0;
    check_sparse(ask(handle, arguments..., &bytes), "size a product");
    const Workspace work(memory, bytes);
    check_sparse(call(handle, arguments..., work.as<void>()), "multiply");
  }
};

}  // namespace

SparseHandle make_sparse_handle(cudaStream_t stream) {
  cusparseHandle_t created = nullptr;
  check_sparse(cusparseCreate(&created), "start");
  SparseHandle handle(created);
  check_sparse(cusparseSetStream(created, stream), "take a stream");
  return handle;
}

bool is_large_sparse_product(const capstan_backend_node& node) {
  if (std::string_view(node.primitive) != "SparseProduct") return false;
  const capstan_backend_operand* const x = node.operands;
  // The deterministic algorithm has been wrong for a single row or column.
  if (x[kY].rows < 2 || x[kX].rows < 2) return false;
  return int64_t{x[kColumns].cols} * x[kY].cols >= kFewestMultiplyAdds &&
         x[kEnds].offset == x[kBegins].offset + 1 && is_dense_and_aligned(x[kBegins]) &&
         std::all_of(x + kColumns, x + node.operand_count, is_dense_and_aligned);
}

void Sparse::multiply(const capstan_backend_node& node, Memory& memory) {
  linalg::with_dtype(node.dtype, [&]<class T>(T /*zero*/) {
    const Multiplier<T> multiplier{handle_.get(), stream_, memory};
    for (int64_t index = 0; index < node.batch; ++index) multiplier.multiply(node, index);
  });
}

}  // namespace capstan::cuda
