// Ten times the work takes about ten times the memory. `./dev bench growth` does the same for time.
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_sparse.h>

#include <array>
#include <functional>

#include "resources/system.h"
#include "support/catch.h"
#include "support/executor.h"
#include "support/files.h"
#include "support/text.h"
#include "support/typed.h"

namespace capstan::test {
namespace {

using Work = std::function<void()>;
// Prepares work of a size, which is all that is measured.
using Job = std::function<Work(Executor& executor, int size)>;

HeapUse heap_for(const Job& job, int size) {
  Executor executor({.threads = 1, .poison = false});
  executor.load("x", filled({4, 4}, 0.5F));
  executor.run("TANH x x");  // which takes the fixed workspace
  const Work work = job(executor, size);
  const HeapUse before = heap_use();
  work();
  const HeapUse after = heap_use();
  return {.peak_bytes = after.peak_bytes - before.bytes,
          .total_bytes = after.total_bytes - before.total_bytes};
}

void check_growth(int usual, const Job& job) {
  // Vectors double, so one may be just full at one size and half empty at the other.
  constexpr int kMostGrowth = 20;
  const HeapUse small = heap_for(job, usual);
  const HeapUse large = heap_for(job, 10 * usual);
  CHECK(large.peak_bytes > small.peak_bytes);
  CHECK(large.peak_bytes < kMostGrowth * small.peak_bytes);
  CHECK(large.total_bytes < kMostGrowth * small.total_bytes);
}

TEST_CASE("memory is in proportion to the number of tensors", "[resources]") {
  check_growth(1000, [](Executor& executor, int size) {
    Tape tape;
    for (int i = 0; i < size; ++i)
      tape.push_back(parse_instruction(fmt::format("ADD x t{0} t{0}", i)));
    return [&executor, size, bytes = encode(tape)] {
      for (int i = 0; i < size; ++i) executor.load(fmt::format("t{}", i), filled({4, 4}, 1));
      executor.run(bytes);
    };
  });
}

TEST_CASE("memory is in proportion to the size of tensors", "[resources]") {
  check_growth(1000, [](Executor& executor, int size) {
    return [&executor, size] {
      executor.load("y", filled({size, 4}, 1));
      executor.run("MATMUL y x y 0 0 1 0 0; SOFTMAX_FORWARD y y; MATMUL y y x 1 0 1 1 0");
    };
  });
}

TEST_CASE("memory is in proportion to the number of instructions", "[resources]") {
  check_growth(1000, [](Executor& executor, int size) {
    for (const char* name : {"h", "y"}) executor.load(name, filled({1, 4}, 1));
    executor.load("x_grad", filled({4, 4}, 0));
    std::string text;
    for (int i = 0; i < size; i += 4)
      text += "MATMUL h x y 0 0 1 0 0;TANH y h;MATMUL h y x_grad 1 0 1 1 0;TRANSPOSE x x;";
    return [&executor, tape = assemble(text)] { executor.run(tape); };
  });
}

TEST_CASE("memory is in proportion to the number of recorded ops", "[resources]") {
  check_growth(200, [](Executor& executor, int size) {
    return [e = executor.handle(), size] {
      const int64_t tape = made(capstan_tape_create, e);
      const int64_t x = made(capstan_tensor_named, e, "x");
      int64_t y = x;
      for (int i = 0; i < size; ++i) y = applied(e, tape, CAPSTAN_OP_MATMUL, std::array{y, x});
      const int64_t loss = applied(e, tape, CAPSTAN_OP_SUM, std::array{y});
      made(capstan_tape_keep, e, tape, made(capstan_tape_gradients, e, tape, loss, &x, 1));
      require_ok(capstan_tape_run(e, tape));
    };
  });
}

TEST_CASE("memory is in proportion to the size of a file", "[resources]") {
  const TemporaryFolder folder;
  const std::string path = folder.path("file");
  check_growth(500, [&](Executor& executor, int size) {
    const int64_t e = executor.handle();
    const int64_t archive = made(capstan_archive_create, e);
    const int64_t x = made(capstan_tensor_named, e, "x");
    for (int i = 0; i < size; ++i)
      require_ok(capstan_archive_put(e, archive, std::to_string(i).c_str(), x));
    return [=] {
      require_ok(capstan_archive_write(e, archive, path.c_str()));
      made(capstan_archive_read_path, e, path.c_str());
    };
  });
  check_growth(10'000, [&](Executor& executor, int size) {
    std::string text =
        fmt::format("%%MatrixMarket matrix coordinate real symmetric\n{0} {0} {0}\n", size);
    for (int i = size; i > 0; --i) text += fmt::format("{} {} 0.5\n", i, (i + 1) / 2);
    write_file(path, text);
    return [=, e = executor.handle()] {
      const int64_t matrix = made(capstan_sparse_read_matrix_market, e, path.c_str());
      require_ok(capstan_sparse_write_matrix_market(e, matrix, path.c_str(), 0, 0));
    };
  });
}

}  // namespace
}  // namespace capstan::test
