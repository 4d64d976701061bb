// The mock's cuSPARSE, which has only the products that give the same bits on every run.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#include <cusparse.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <functional>
#include <span>

#include "plugins/mock_cuda/handle.h"
#include "plugins/mock_cuda/machine.h"

using capstan::mock::Call;
using capstan::mock::expect;
namespace mock = capstan::mock;

namespace {

constexpr size_t kWorkspaceBytes = 100;

// Row-major, or in CSR form if it has offsets.
struct Operand {
  int64_t rows;
  int64_t cols;
  void* values;
  cudaDataType type;
  int64_t entries = rows * cols;
  void* offsets = nullptr;
  void* columns = nullptr;
};

struct Descriptor : mock::Object {
  explicit Descriptor(const Operand& given) : operand(given) {}
  Operand operand;
};

template <class Opaque>
cusparseStatus_t describe(Opaque* descriptor, const Operand& operand) {
  const Call call;
  *descriptor = reinterpret_cast<Opaque>(new Descriptor(operand));
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t forget(const void* descriptor) {
  const Call call;
  delete static_cast<const Descriptor*>(descriptor);
  return CUSPARSE_STATUS_SUCCESS;
}

Operand operand_of(const void* descriptor) {
  return static_cast<const Descriptor*>(descriptor)->operand;
}

template <class T>
std::span<T> on_card(void* data, int64_t count) {
  expect(mock::is_allocated(data, count * sizeof(T)), "a product stays inside the card's memory");
  expect(reinterpret_cast<uintptr_t>(data) % 16 == 0, "cuSPARSE's arrays are aligned");
  return {static_cast<T*>(data), static_cast<size_t>(count)};
}

// It reads y even if beta is 0.
template <class T>
void multiply(T alpha, const Operand& a, const Operand& x, T beta, const Operand& y) {
  const auto offsets = on_card<int32_t>(a.offsets, a.rows + 1);
  const auto columns = on_card<int32_t>(a.columns, a.entries);
  const auto values = on_card<T>(a.values, a.entries);
  const auto from = on_card<T>(x.values, x.entries);
  const auto to = on_card<T>(y.values, y.entries);
  expect(offsets.front() == 0 && offsets.back() == a.entries && std::ranges::is_sorted(offsets),
         "the offsets share out all the entries");
  for (int64_t row = 0; row < a.rows; ++row) {
    const auto own = columns.subspan(offsets[row], offsets[row + 1] - offsets[row]);
    expect(std::ranges::adjacent_find(own, std::greater_equal()) == own.end() &&
               (own.empty() || (own.front() >= 0 && own.back() < a.cols)),
           "a row's columns are sorted, distinct and in range");
    for (int64_t col = 0; col < y.cols; ++col) {
      T sum = 0;
      for (int32_t k = offsets[row]; k < offsets[row + 1]; ++k)
        sum += values[k] * from[columns[k] * x.cols + col];
      T& result = to[row * y.cols + col];
      result = alpha * sum + beta * result;
    }
  }
}

cusparseStatus_t queue_product(cusparseHandle_t handle, const void* alpha, const Operand& a,
                               const Operand& x, const void* beta, const Operand& y,
                               cudaDataType compute, void* workspace) {
  const Call call;
  if (a.cols != x.rows || a.rows != y.rows || x.cols != y.cols)
    return CUSPARSE_STATUS_INVALID_VALUE;
  if (a.type != compute || x.type != compute || y.type != compute)
    return CUSPARSE_STATUS_NOT_SUPPORTED;
  mock::with_type(compute, [&]<class T>(T) {
    mock::stream_of(reinterpret_cast<mock::Handle*>(handle)->stream)
        .enqueue([=, scale = *static_cast<const T*>(alpha), kept = *static_cast<const T*>(beta)] {
          std::ranges::fill(on_card<uint8_t>(workspace, kWorkspaceBytes), 0xFF);
          multiply(scale, a, x, kept, y);
        });
  });
  return CUSPARSE_STATUS_SUCCESS;
}

}  // namespace

const char* cusparseGetErrorString(cusparseStatus_t /*code*/) { return "an error of the mock"; }

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) {
  return mock::create(handle, CUSPARSE_STATUS_NOT_INITIALIZED);
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  return mock::set_stream<cusparseStatus_t>(handle, stream);
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
  return mock::destroy<cusparseStatus_t>(handle);
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t* descriptor, int64_t rows, int64_t cols,
                                   int64_t entries, void* offsets, void* columns, void* values,
                                   cusparseIndexType_t offset_type, cusparseIndexType_t column_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
  expect(offset_type == CUSPARSE_INDEX_32I && column_type == CUSPARSE_INDEX_32I &&
             base == CUSPARSE_INDEX_BASE_ZERO,
         "indices are int32, from 0");
  if (entries > rows * cols) return CUSPARSE_STATUS_INVALID_VALUE;
  return describe(descriptor, {rows, cols, values, type, entries, offsets, columns});
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t* descriptor, int64_t size, void* values,
                                     cudaDataType type) {
  return describe(descriptor, {size, 1, values, type});
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* descriptor, int64_t rows, int64_t cols,
                                     int64_t stride, void* values, cudaDataType type,
                                     cusparseOrder_t order) {
  expect(order == CUSPARSE_ORDER_ROW && stride == cols, "a dense matrix is row-major");
  return describe(descriptor, {rows, cols, values, type});
}

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t a) { return forget(a); }
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t x) { return forget(x); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t x) { return forget(x); }

cusparseStatus_t cusparseSpMV_bufferSize(cusparseHandle_t, cusparseOperation_t, const void*,
                                         cusparseConstSpMatDescr_t, cusparseConstDnVecDescr_t,
                                         const void*, cusparseDnVecDescr_t, cudaDataType,
                                         cusparseSpMVAlg_t, size_t* bytes) {
  *bytes = kWorkspaceBytes;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMV(cusparseHandle_t handle, cusparseOperation_t operation,
                              const void* alpha, cusparseConstSpMatDescr_t a,
                              cusparseConstDnVecDescr_t x, const void* beta, cusparseDnVecDescr_t y,
                              cudaDataType compute, cusparseSpMVAlg_t algorithm, void* workspace) {
  expect(algorithm == CUSPARSE_SPMV_CSR_ALG2 && operation == CUSPARSE_OPERATION_NON_TRANSPOSE,
         "SpMV is deterministic");
  return queue_product(handle, alpha, operand_of(a), operand_of(x), beta, operand_of(y), compute,
                       workspace);
}

cusparseStatus_t cusparseSpMM_bufferSize(cusparseHandle_t, cusparseOperation_t, cusparseOperation_t,
                                         const void*, cusparseConstSpMatDescr_t,
                                         cusparseConstDnMatDescr_t, const void*,
                                         cusparseDnMatDescr_t, cudaDataType, cusparseSpMMAlg_t,
                                         size_t* bytes) {
  *bytes = kWorkspaceBytes;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMM(cusparseHandle_t handle, cusparseOperation_t a_operation,
                              cusparseOperation_t x_operation, const void* alpha,
                              cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t x,
                              const void* beta, cusparseDnMatDescr_t y, cudaDataType compute,
                              cusparseSpMMAlg_t algorithm, void* workspace) {
  expect(algorithm == CUSPARSE_SPMM_CSR_ALG3 && a_operation == CUSPARSE_OPERATION_NON_TRANSPOSE &&
             x_operation == a_operation,
         "SpMM is deterministic");
  return queue_product(handle, alpha, operand_of(a), operand_of(x), beta, operand_of(y), compute,
                       workspace);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
