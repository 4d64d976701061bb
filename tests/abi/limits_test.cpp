// Each stated limit is checked before any memory is taken for what passes it.
#include <capstan_device.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_sparse.h>

#include <array>
#include <filesystem>
#include <functional>

#include "support/captured_log.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/process.h"
#include "support/typed.h"

// Sanitizers cannot live under a limit on the address space.
#if !defined(CAPSTAN_UNDER_ASAN) && !defined(CAPSTAN_UNDER_TSAN)

namespace capstan::test {
namespace {

using Integers = std::vector<int64_t>;

constexpr int64_t kTooMany = int64_t{CAPSTAN_MAX_ELEMENTS} + 1;
constexpr int64_t kRoot = 46341;  // its square is just too many

class UnderACap : public CapturedLog {
 protected:
  // In a child that has a few megabytes.
  static void refuses(const std::function<int32_t()>& call,
                      int32_t status = CAPSTAN_ERROR_LIMIT_EXCEEDED,
                      Location caller = Location::current()) {
    check_no_problem(run_in_child([&] {
                       allow_only(4 * kMegabyte);
                       const int32_t actual = call();
                       ensure(actual != CAPSTAN_OK, "it is refused");
                       if (actual != status) require_ok(actual);
                     }),
                     caller);
  }

  int32_t apply(int32_t opcode, const Integers& inputs, const Integers& ints,
                int64_t tape = CAPSTAN_NOW) {
    return capstan_apply(e, tape, opcode, inputs.data(), static_cast<int32_t>(inputs.size()),
                         ints.data(), static_cast<int32_t>(ints.size()), nullptr, 0, &out, 1);
  }

  [[nodiscard]] int64_t zeros(const Integers& shape) const {
    return made(capstan_tensor_create, e, CAPSTAN_FLOAT32, shape.data(), shape.size(), nullptr, 0);
  }

  const char* file_of(const std::string& contents) {
    write_file(path, contents);
    return path.c_str();
  }

  const char* safetensors_of(const std::string& header) {
    return file_of(static_cast<char>(header.size()) + std::string(7, '\0') + header);
  }

  Executor executor{{.threads = 1}};
  int64_t e = executor.handle();
  int64_t out = 0;
  TemporaryFolder folder;
  std::string path = folder.path("file");
};

TEST_CASE_METHOD(UnderACap, "no call can make a tensor of 2^31 elements", "[abi]") {
  const Shape narrow{kRoot, kRoot};
  const float value = 0;
  refuses([&] { return load_tensor_h2d(e, "x", &value, 2, narrow.data()); });
  refuses([&] { return capstan_tensor_create(e, CAPSTAN_UINT8, &kTooMany, 1, nullptr, 0, &out); });
  refuses([&] { return capstan_layer_linear(e, kRoot, kRoot, true, &out); });
  refuses([&] { return capstan_layer_embedding(e, kRoot, kRoot, &out); });
  refuses([&] { return capstan_layer_lstm(e, kRoot, kRoot, 1, false, &out); });
  const int64_t row = zeros({1, kRoot});
  const int64_t column = zeros({kRoot, 1});
  const int64_t ids = applied(e, CAPSTAN_NOW, CAPSTAN_OP_FULL, {}, Integers{CAPSTAN_INT32, kRoot});
  for (const int64_t tape : {int64_t{CAPSTAN_NOW}, made(capstan_tape_create, e)}) {
    refuses([&] { return apply(CAPSTAN_OP_FULL, {}, {CAPSTAN_BOOL, kTooMany}, tape); });
    refuses([&] { return apply(CAPSTAN_OP_EYE, {}, {CAPSTAN_BOOL, kRoot, kRoot}, tape); });
    refuses([&] { return apply(CAPSTAN_OP_ADD, {row, column}, {}, tape); });
    refuses([&] { return apply(CAPSTAN_OP_MATMUL, {column, row}, {}, tape); });
    refuses([&] { return apply(CAPSTAN_OP_BROADCAST_TO, {row}, {kRoot, kRoot}, tape); });
    refuses([&] { return apply(CAPSTAN_OP_PAD, {row}, {0, kRoot}, tape); });
    refuses([&] { return apply(CAPSTAN_OP_TAKE, {row, ids}, {}, tape); });
    refuses([&] { return apply(CAPSTAN_OP_ATTENTION, {column, column, column}, {}, tape); });
  }
  const int64_t empty = applied(e, CAPSTAN_NOW, CAPSTAN_OP_FULL, {}, Integers{CAPSTAN_INT32, 0});
  const int64_t sparse =
      made(capstan_sparse_create, e, CAPSTAN_SPARSE_TRIPLETS, kRoot, kRoot, empty, empty, empty);
  refuses([&] { return capstan_sparse_to_dense(e, CAPSTAN_NOW, sparse, &out); });
}

TEST_CASE_METHOD(UnderACap, "ranks, names, tapes, lists and threads have limits", "[abi]") {
  const std::string name(CAPSTAN_MAX_NAME_BYTES + 1, 'n');
  const Bytes tape = assemble("STACK_ROWS - y 0");
  const int64_t x = zeros({1});
  refuses([&] { return apply(CAPSTAN_OP_RESHAPE, {x}, Integers(CAPSTAN_MAX_RANK + 1, 1)); });
  refuses([&] { return free_tensor(e, name.c_str()); });
  refuses([&] { return run_tape(e, tape.data(), CAPSTAN_MAX_TAPE_BYTES + 1); });
  constexpr int32_t kTooLong = CAPSTAN_MAX_LIST_LENGTH + 1;
  refuses([&] {
    return capstan_apply(e, 0, CAPSTAN_OP_CONCAT, &x, kTooLong, nullptr, 0, nullptr, 0, &out, 1);
  });
  refuses([&] {
    return capstan_apply(e, 0, CAPSTAN_OP_SUM, &x, 1, &x, kTooLong, nullptr, 0, &out, 1);
  });
  refuses([&] {
    return capstan_apply(e, 0, CAPSTAN_OP_SUM, &x, 1, nullptr, 0, nullptr, 0, &out, kTooLong);
  });
  refuses([&] { return capstan_layer_sequential(e, &x, nullptr, kTooLong, &out); });
  const int64_t long_axis = zeros({kTooLong, 0});
  refuses([&] { return apply(CAPSTAN_OP_UNSTACK, {long_axis}, {}); }, CAPSTAN_ERROR_OUT_OF_RANGE);
  refuses([&] { return capstan_layer_gru(e, 999, 999, CAPSTAN_MAX_LAYER_DEPTH + 1, false, &out); },
          CAPSTAN_ERROR_OUT_OF_RANGE);
  const capstan_executor_options options{.size = sizeof options,
                                         .threads = CAPSTAN_MAX_THREADS + 1};
  refuses([&] { return capstan_executor_create(&options, &out); });

  Bytes long_list(tape.begin(), tape.begin() + 4);
  append_integer(long_list, INT32_MAX);
  refuses([&] { return executor.try_run(long_list); }, CAPSTAN_ERROR_MALFORMED_TAPE);
}

TEST_CASE_METHOD(UnderACap, "a small file cannot claim gigabytes", "[abi]") {
  const auto read_archive = [&](const char* file) {
    return capstan_archive_read_path(e, file, &out);
  };
  refuses([&] { return read_archive(file_of("\xff\xff\xff\x7f" + std::string(4, '\0') + "{}")); },
          CAPSTAN_ERROR_MALFORMED_FILE);
  refuses(
      [&] {
        return read_archive(safetensors_of(
            R"({"w":{"dtype":"U8","shape":[2000000000],"data_offsets":[0,2000000000]}})"));
      },
      CAPSTAN_ERROR_MALFORMED_FILE);
  refuses([&] {
    file_of("\xff\xff\xff\x7f" + std::string(4, '\0'));
    std::filesystem::resize_file(path, kTooMany + 8);  // a hole, which takes no room
    return read_archive(path.c_str());
  });

  const auto market = [&](const char* rest) {
    return file_of(std::string("%%MatrixMarket matrix ") + rest);
  };
  for (const auto read : {capstan_sparse_read_matrix_market, capstan_tensor_read_matrix_market}) {
    refuses([&] { return read(e, market("coordinate real general\n2147483648 1 0\n"), &out); });
    refuses([&] { return read(e, market("array real general\n46341 46341\n1\n"), &out); });
    refuses([&] { return read(e, market("array real general\n40000 40000\n1\n"), &out); },
            CAPSTAN_ERROR_MALFORMED_FILE);
    refuses(
        [&] { return read(e, market("coordinate real general\n9 9 2000000000\n1 1 1\n"), &out); },
        CAPSTAN_ERROR_MALFORMED_FILE);
  }
  refuses([&] {
    return capstan_tensor_read_matrix_market(
        e, market("coordinate real general\n40000 40000 1\n1 1 1\n"), &out);
  });
  // As a sparse matrix, empty rows and columns cost nothing.
  check_no_problem(run_in_child([&] {
    allow_only(4 * kMegabyte);
    made(capstan_sparse_read_matrix_market, e,
         market("coordinate real general\n2147483647 2147483647 1\n9 9 1\n"));
  }));
}

TEST_CASE_METHOD(CapturedLog, "the number of executors has a limit", "[abi]") {
  check_no_problem(run_in_child([] {
    require_ok(capstan_shut_down());
    const capstan_executor_options options{.size = sizeof options, .threads = 1, .backend = "cpu"};
    int64_t last = 0;
    for (int i = 0; i < CAPSTAN_MAX_EXECUTORS; ++i) last = made(capstan_executor_create, &options);
    allow_only(4 * kMegabyte);
    ensure(capstan_executor_create(&options, &last) == CAPSTAN_ERROR_LIMIT_EXCEEDED,
           "one more is refused");
    require_ok(free_executor(last));
    made(capstan_executor_create, &options);
  }));
}

}  // namespace
}  // namespace capstan::test

#endif
