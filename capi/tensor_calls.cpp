// The entry points for typed tensors.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "array/literal.h"
#include "array/type.h"
#include "backend/backend.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"
#include "boundary.h"
#include "capstan_tensor.h"
#include "client.h"
#include "entry.h"
#include "graph/session.h"
#include "ir/shape.h"
#include "registry.h"
#include "runtime/executor.h"
#include "runtime/tensor_store.h"

namespace capstan {
namespace {

static_assert(static_cast<int>(DType::kFloat32) == CAPSTAN_FLOAT32 &&
              static_cast<int>(DType::kFloat64) == CAPSTAN_FLOAT64 &&
              static_cast<int>(DType::kComplex64) == CAPSTAN_COMPLEX64 &&
              static_cast<int>(DType::kComplex128) == CAPSTAN_COMPLEX128 &&
              static_cast<int>(DType::kInt32) == CAPSTAN_INT32 &&
              static_cast<int>(DType::kInt64) == CAPSTAN_INT64 &&
              static_cast<int>(DType::kUint8) == CAPSTAN_UINT8 &&
              static_cast<int>(DType::kBool) == CAPSTAN_BOOL &&
              static_cast<int>(DType::kFloat16) == CAPSTAN_FLOAT16 &&
              static_cast<int>(DType::kBfloat16) == CAPSTAN_BFLOAT16);

void expect_bytes(const Type& type, const void* data, int64_t bytes) {
  if (std::cmp_not_equal(bytes, type.bytes())) {
    fail(bytes < 0 ? Status::kInvalidArgument : Status::kShapeMismatch,
         "{} takes {} bytes, but {} are given", type.to_string(), type.bytes(), bytes);
  }
  if (bytes > 0) expect_pointer(data, "the data");
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_tensor_create(int64_t executor, int32_t dtype, const int64_t* shape, int32_t rank,
                              const void* data, int64_t bytes, int64_t* tensor) {
  return create("capstan_tensor_create", executor, tensor, [&](Client& client) {
    expect_count(rank, kMaxRank, "rank");
    const auto extents = checked_array(shape, rank, "shape");
    const Type type{dtype_numbered(dtype), {extents.begin(), extents.end()}};
    check_limits(type.shape);
    if (data == nullptr && bytes == 0) return client.session().zeros(type);
    expect_bytes(type, data, bytes);
    return client.session().tensor(type, data);
  });
}

int32_t capstan_tensor_literal(int64_t executor, int64_t beside, int32_t dtype, const void* value,
                               int64_t* tensor) {
  return create("capstan_tensor_literal", executor, tensor, [&](Client& client) {
    expect_pointer(value, "value");
    const Literal literal = literal_beside(beside != 0 ? client.type(beside).dtype : DType::kBool,
                                           dtype_numbered(dtype), value);
    return client.session().tensor({literal.dtype, {}}, literal.bytes.data());
  });
}

int32_t capstan_tensor_named(int64_t executor, const char* name, int64_t* tensor) {
  return create("capstan_tensor_named", executor, tensor, [&](Client& client) {
    const StoredTensor& stored = client.executor().tensors().at(checked_name(name));
    const auto extents = stored.shape.extents();
    return TypedTensor{{DType::kFloat32, {extents.begin(), extents.end()}}, stored.buffer};
  });
}

int32_t capstan_tensor_write(int64_t executor, int64_t tensor, const void* data, int64_t bytes) {
  return on_executor("capstan_tensor_write", executor, [&](Client& client) {
    const TypedTensor& target = client.tensor(tensor);
    expect_bytes(target.type, data, bytes);
    write_from_outside(target, data);
  });
}

int32_t capstan_tensor_read(int64_t executor, int64_t tensor, void* out, int64_t bytes) {
  return on_executor("capstan_tensor_read", executor, [&](Client& client) {
    const TypedTensor& source = client.tensor(tensor);
    expect_bytes(source.type, out, bytes);
    source.buffer->read(out);
  });
}

int32_t capstan_tensor_dtype(int64_t executor, int64_t tensor, int32_t* dtype) {
  return on_executor("capstan_tensor_dtype", executor, [&](Client& client) {
    expect_pointer(dtype, "dtype");
    *dtype = static_cast<int32_t>(client.type(tensor).dtype);
  });
}

int32_t capstan_tensor_shape(int64_t executor, int64_t tensor, int64_t* shape, int32_t capacity,
                             int32_t* rank) {
  return on_executor("capstan_tensor_shape", executor, [&](Client& client) {
    const Type& type = client.type(tensor);
    expect_pointer(rank, "rank");
    if (capacity < type.rank())
      fail(Status::kInvalidArgument, "{} needs a capacity of {}, not {}", type.to_string(),
           type.rank(), capacity);
    std::ranges::copy(type.shape, checked_array(shape, type.rank(), "shape").begin());
    *rank = type.rank();
  });
}

int32_t capstan_tensor_hold_memory(int64_t executor, int64_t tensor, void** data, int64_t* bytes,
                                   int64_t* hold) {
  return on_executor("capstan_tensor_hold_memory", executor, [&](Client& client) {
    const TypedTensor& held = client.tensor(tensor);
    expect_pointer(data, "data");
    expect_pointer(bytes, "bytes");
    expect_pointer(hold, "hold");
    const std::shared_ptr<void> memory = held.buffer->expose_on_host(held.buffer);
    *hold = register_hold(memory);
    *data = memory.get();
    *bytes = static_cast<int64_t>(held.buffer->bytes());
  });
}

int32_t capstan_release_memory(int64_t hold) {
  return guarded("capstan_release_memory", [&] {
    if (hold != 0) release_hold(hold);
  });
}

int32_t capstan_free(int64_t executor, int64_t handle) {
  return on_executor("capstan_free", executor, [&](Client& client) {
    if (handle != 0 && !client.free(handle)) refuse_handle(handle, "an object");
  });
}

void capstan_finalize(void* handle) {
  guarded("capstan_finalize", [&] { finalize(reinterpret_cast<intptr_t>(handle)); });
}
