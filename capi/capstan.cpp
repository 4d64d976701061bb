#include "capstan.h"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/text.h"
#include "boundary.h"
#include "client.h"
#include "entry.h"
#include "ir/shape.h"
#include "registry.h"
#include "runtime/executor.h"
#include "runtime/tensor_store.h"
#include "setup.h"
#include "tape/decode.h"
#include "tape/disassemble.h"

namespace capstan {
namespace {

static_assert(kMaxRank == CAPSTAN_MAX_RANK && kMaxElements == CAPSTAN_MAX_ELEMENTS &&
              kMaxNameBytes == CAPSTAN_MAX_NAME_BYTES && kMaxTapeBytes == CAPSTAN_MAX_TAPE_BYTES &&
              kMaxThreads == CAPSTAN_MAX_THREADS && kMaxListLength == CAPSTAN_MAX_LIST_LENGTH &&
              kNoSeat == CAPSTAN_MAX_EXECUTORS);
static_assert(static_cast<int>(LogLevel::kOff) == CAPSTAN_LOG_OFF &&
              static_cast<int>(LogLevel::kError) == CAPSTAN_LOG_ERROR &&
              static_cast<int>(LogLevel::kInfo) == CAPSTAN_LOG_INFO &&
              static_cast<int>(LogLevel::kDebug) == CAPSTAN_LOG_DEBUG);

std::span<const uint8_t> checked_tape(const uint8_t* tape, int32_t length) {
  expect_count(length, kMaxTapeBytes, "tape length");
  if (length > 0) expect_pointer(tape, "tape");
  return {tape, static_cast<size_t>(length)};
}

Shape checked_shape(int32_t rank, const int32_t* extents) {
  expect_count(rank, kMaxRank, "rank");
  if (rank > 0) expect_pointer(extents, "shape");
  return Shape({extents, static_cast<size_t>(rank)});
}

template <class Body>
int32_t on_tensor(const char* function, int64_t handle, const char* name, Body body) {
  return on_executor(
      function, handle, [&] { return quote(checked_name(name)); },
      [&](Client& client) { body(client.executor(), checked_name(name)); });
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int64_t create_executor(bool debug) {
  int64_t handle = 0;
  guarded("create_executor",
          [&] { handle = register_executor(make_client({.debug = debug ? 1 : 0})); });
  return handle;
}

int32_t free_executor(int64_t executor) {
  if (executor == 0) return CAPSTAN_OK;
  return guarded("free_executor", [&] {
    if (log_wants(LogLevel::kDebug, (*ExecutorTurn(executor)).executor().debug())) {
      log_line(LogLevel::kDebug, "free_executor()");
    }
    destroy_executor(executor);
  });
}

int32_t load_tensor_h2d(int64_t executor, const char* name, const float* data, int32_t rank,
                        const int32_t* shape) {
  return on_tensor("load_tensor_h2d", executor, name, [&](Executor& owner, std::string_view key) {
    in_context([&] { return text("tensor {}", quote(key)); },
               [&] { owner.tensors().load(key, checked_shape(rank, shape), data); });
  });
}

int32_t retrieve_tensor_d2h_into(int64_t executor, const char* name, float* out) {
  return on_tensor(
      "retrieve_tensor_d2h_into", executor, name,
      [&](Executor& owner, std::string_view key) { owner.tensors().retrieve(key, out); });
}

int32_t run_tape(int64_t executor, const uint8_t* tape, int32_t length) {
  return on_executor(
      "run_tape", executor, [&] { return text("{} bytes", length); },
      [&](Client& client) { client.executor().run(checked_tape(tape, length)); });
}

int32_t free_tensor(int64_t executor, const char* name) {
  return on_tensor("free_tensor", executor, name,
                   [](Executor& owner, std::string_view key) { owner.tensors().free(key); });
}

char* get_tensor_names(int64_t executor) {
  char* names = nullptr;
  describe("get_tensor_names", executor, &names, [](Client& client) {
    std::string joined;
    for (const std::string_view name : client.executor().tensors().sorted_names())
      (joined += name) += ',';
    if (!joined.empty()) joined.pop_back();
    return joined;
  });
  return names;
}

int32_t free_string(char* text) {
  return guarded("free_string", [&] {
    log_call(false, "free_string", no_detail);
    if (text != nullptr) release_string(text);
  });
}

int32_t add_pointers(float* dest, const float* src, int32_t count) {
  return guarded("add_pointers", [&] {
    log_call(false, "add_pointers", [&] { return count; });
    expect_count(count, kMaxElements, "count");
    if (count == 0) return;
    expect_pointer(dest, "dest");
    expect_pointer(src, "src");
    for (int32_t i = 0; i < count; ++i) dest[i] += src[i];
  });
}

int32_t init_random_uniform(int64_t executor, const char* name, float scale, int32_t seed) {
  return on_tensor(
      "init_random_uniform", executor, name,
      [&](Executor& owner, std::string_view key) { owner.fill_uniform(key, scale, seed); });
}

const char* capstan_last_error() { return last_error(); }

const char* capstan_version() { return CAPSTAN_VERSION_STRING; }

int32_t capstan_abi_version() { return CAPSTAN_ABI_VERSION; }

int32_t capstan_set_log_level(int32_t level) {
  return guarded("capstan_set_log_level", [&] {
    set_log_level(checked_choice<LogLevel>("log level", level, CAPSTAN_LOG_DEBUG));
  });
}

int32_t capstan_set_log_sink(capstan_log_sink sink, void* user_data) {
  return guarded("capstan_set_log_sink", [&] { set_log_sink(sink, user_data); });
}

int32_t capstan_disassemble(const uint8_t* tape, int32_t length, char** text) {
  return guarded("capstan_disassemble", [&] {
    expect_pointer(text, "text");
    std::string joined;
    for (const std::string& line : disassemble(decode(checked_tape(tape, length)).listing)) {
      (joined += line) += '\n';
    }
    *text = export_string(joined);
  });
}

int32_t capstan_describe_executor(int64_t executor, char** text) {
  return describe("capstan_describe_executor", executor, text,
                  [](Client& client) { return client.executor().describe(); });
}

int32_t capstan_describe_plan(int64_t executor, const uint8_t* tape, int32_t length, char** text) {
  return describe("capstan_describe_plan", executor, text, [&](Client& client) {
    return client.executor().describe_plan(checked_tape(tape, length));
  });
}

int32_t capstan_set_profiling(int64_t executor, bool enabled) {
  return on_executor(
      "capstan_set_profiling", executor, [&] { return enabled; },
      [&](Client& client) { client.executor().set_profiling(enabled); });
}

int32_t capstan_describe_profile(int64_t executor, char** text) {
  return describe("capstan_describe_profile", executor, text,
                  [](Client& client) { return client.executor().describe_profile(); });
}
