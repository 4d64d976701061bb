// The CUDA plug-in, on a card or on the mock.
#include <clocale>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "plugins/device.h"
#include "plugins/product_case.h"
#include "support/catch.h"

namespace capstan::test {
namespace {

int32_t serves(const Device& device, const capstan_backend_node& node) {
  return table().serves(device.context(), &node);
}

TEST_CASE("Without a driver or a card, CUDA declines and says which", "[no_card]") {
  for (int attempt = 0; attempt < 2; ++attempt) {
    int32_t count = -1;
    CHECK(is_refusal(table().start(&count), CAPSTAN_ERROR_UNAVAILABLE, "NVIDIA driver"));
    CHECK(count == -1);
  }
  capstan_backend_device device{};
  void* context = nullptr;
  CHECK(is_refusal(table().describe(0, &device), CAPSTAN_ERROR_UNAVAILABLE, "NVIDIA driver"));
  CHECK(is_refusal(table().open(0, nullptr, &context), CAPSTAN_ERROR_UNAVAILABLE, "NVIDIA driver"));
}

TEST_CASE("cuBLAS multiplies row-major matrices in every layout", "[cuda]") {
  Device device;
  for (int bits = 0; bits < 32; ++bits) {
    const auto has = [&](int bit) { return (bits >> bit & 1) != 0; };
    const ProductCase product{.m = has(4) ? 67 : 131,
                              .n = 127,
                              .k = has(4) ? 83 : 129,
                              .batch = has(4) ? 3 : 1,
                              .dtype = has(3) ? CAPSTAN_FLOAT64 : CAPSTAN_FLOAT32,
                              .is_a_transposed = has(0),
                              .is_b_transposed = has(1),
                              .is_b_shared = bits % 3 == 0,
                              .adds = has(2),
                              .is_recorded = bits % 5 < 2};
    CAPTURE(bits);
    REQUIRE(serves(device, product.node()) == CAPSTAN_SERVES);
    CHECK(product.count_errors(device) == 0);
  }
}

TEST_CASE("cuBLAS keeps all of float32's precision", "[cuda]") {
  // TF32 would round this to 1.
  constexpr float kValue = 1 + 0x1p-13F;
  constexpr int32_t kSide = 256;
  Device device;
  capstan_backend_node node = ProductCase{kSide, kSide, kSide}.node();
  const size_t count = node.operands[0].batch_stride + node.operands[0].offset;
  node.operands[0].memory = device.upload(std::vector(count, kValue));
  node.operands[1].memory = device.upload(std::vector(count, 1.0F));
  node.operands[3].memory = device.upload(std::vector(count, 0.0F));
  must(table().run(device.context(), &node));
  CHECK(device.download<float>(node.operands[3].memory, count)[node.operands[3].offset] ==
        -2 * kSide * kValue);
}

TEST_CASE("Products that cuBLAS cannot take, or would not speed up, are not served", "[cuda]") {
  const Device device;
  for (const ProductCase& product :
       {ProductCase{64, 64, 64}, ProductCase{1, 4096, 4096}, ProductCase{4096, 1, 4096},
        ProductCase{4096, 4096, 1}, ProductCase{256, 256, 256, 1, CAPSTAN_INT32}}) {
    CHECK(serves(device, product.node()) == CAPSTAN_SERVES_NOT);
  }
  const auto serves_after = [&](auto change) {
    capstan_backend_node node = ProductCase{256, 256, 256, 2}.node();
    change(node.operands[0], node.operands[2], node.operands[3]);
    return serves(device, node) != CAPSTAN_SERVES_NOT;
  };
  static constexpr float kZero = 0;
  CHECK(serves_after([](auto&, auto&, auto&) {}));
  CHECK(!serves_after([](auto& a, auto&, auto&) { a.row_stride = 0; }));
  CHECK(!serves_after([](auto& a, auto&, auto&) { a.row_stride = 255; }));
  CHECK(!serves_after([](auto& a, auto&, auto&) { a.col_stride = 2; }));
  CHECK(!serves_after([](auto& a, auto&, auto&) { a.dtype = CAPSTAN_FLOAT64; }));
  CHECK(!serves_after([](auto&, auto& alpha, auto&) { alpha.constant = nullptr; }));
  CHECK(!serves_after([](auto&, auto& alpha, auto&) { alpha.constant = &kZero; }));
  CHECK(!serves_after([](auto&, auto&, auto& c) { c.batch_stride = 0; }));
  CHECK(!serves_after([](auto&, auto&, auto& c) { std::swap(c.row_stride, c.col_stride); }));
}

TEST_CASE("Compiling leaves the host's locale alone", "[cuda]") {
  Device device;
  REQUIRE(std::setlocale(LC_NUMERIC, "C.UTF-8") != nullptr);
  device.build("KERNEL nothing() {}");
  const std::string numbers = std::setlocale(LC_NUMERIC, nullptr);
  std::setlocale(LC_NUMERIC, "C");
  CHECK(numbers == "C.UTF-8");
  CHECK(uselocale(nullptr) == LC_GLOBAL_LOCALE);
}

TEST_CASE("A recording runs only when replayed, on memory as it then is", "[cuda]") {
  void* const legacy_stream = reinterpret_cast<void*>(1);  // NOLINT(performance-no-int-to-ptr)
  for (void* const stream : {static_cast<void*>(nullptr), legacy_stream}) {
    Device device(0, stream);
    void* const add = device.kernel(
        device.build("KERNEL add(int* x, int* step, int times) { *x += *step * times; }", true),
        "add");
    void* const x = device.upload<int>({0});
    void* const step = device.upload<int>({1});
    void* const recording = device.record([&] {
      must(device.launch(add, {{x}, {step}, scalar(1)}, 1));
      CHECK(is_refusal(device.launch(add, {{x}}, 1), CAPSTAN_ERROR_INVALID_ARGUMENT, "takes 3"));
      must(device.launch(add, {{x}, {step}, scalar(10)}, 1));
    });
    CHECK(device.download<int>(x, 1)[0] == 0);
    for (const int value : {1, 100}) {
      must(table().upload(device.context(), step, 0, &value, sizeof value));
      must(table().replay(device.context(), recording));
    }
    CHECK(device.download<int>(x, 1)[0] == 1111);
  }
}

TEST_CASE("A user's CUDA kernel may be C++: in a namespace, a template, or take a struct",
          "[cuda]") {
  struct Terms {
    int values[3];
  };
  Device device;
  void* const module = device.build(R"(
struct Terms { int values[3]; };
__device__ int helper(int* x) { return *x; }
extern "C" __global__ void nothing() {}
namespace mine {
template <class T, int kTimes>
__global__ void sum(T* __restrict__ y, Terms terms, char last) {
  *y = kTimes * (terms.values[0] + terms.values[1] + terms.values[2] + last);
}
} // no newline follows)");
  void* const sum = device.kernel(module, "mine::sum<double, 2>");
  void* const y = device.upload<double>({0});
  must(device.launch(sum, {{y}, scalar(Terms{{1, 20, 300}}), scalar(char{100})}, 1));
  must(device.launch(device.kernel(module, "nothing"), {}, 1));
  CHECK(device.download<double>(y, 1)[0] == 842);
  CHECK(is_refusal(device.launch(sum, {{y}, scalar(1), scalar(char{1})}, 1),
                   CAPSTAN_ERROR_INVALID_ARGUMENT, "takes 12 bytes"));
  void* kernel = nullptr;
  int32_t size = 0;
  CHECK(is_refusal(table().find_kernel(device.context(), module, "helper", &kernel, &size),
                   CAPSTAN_ERROR_INVALID_ARGUMENT, "no kernel named"));
}

TEST_CASE("Native handles are made once, and the per-thread stream is refused", "[cuda]") {
  const Device device;
  for (const int32_t kind :
       {CAPSTAN_NATIVE_CUBLAS, CAPSTAN_NATIVE_CUSOLVER, CAPSTAN_NATIVE_CUSPARSE}) {
    void* const handle = device.native_handle(kind);
    CHECK(handle != nullptr);
    CHECK(device.native_handle(kind) == handle);
  }
  void* const per_thread_stream = reinterpret_cast<void*>(2);  // NOLINT(performance-no-int-to-ptr)
  void* context = nullptr;
  CHECK(is_refusal(table().open(0, per_thread_stream, &context), CAPSTAN_ERROR_INVALID_ARGUMENT,
                   "cudaStreamPerThread"));
}

}  // namespace
}  // namespace capstan::test
