// Each request for memory or for the disk is refused in turn. The call must say so and change
// nothing, so that making it again leads to the same results, and nothing may leak.
#include <capstan_device.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_sparse.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <numeric>
#include <span>

#include "resources/system.h"
#include "support/captured_log.h"
#include "support/catch.h"
#include "support/executor.h"
#include "support/files.h"
#include "support/process.h"

namespace capstan::test {
namespace {

using Handles = std::vector<int64_t>;

// One run of a scenario, on an executor of its own.
class Trial {
 public:
  Trial(Shortage shortage, const char* providers) : shortage_(shortage) {
    const capstan_executor_options options{
        .size = sizeof options, .threads = 1, .providers = providers};
    attempt([&] { return capstan_executor_create(&options, &executor_); });
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { free_executor(executor_); }

  [[nodiscard]] bool has_struck() const { return shortage_.has_struck; }
  // So far, if none is to be refused.
  [[nodiscard]] int64_t requests() const { return -shortage_.countdown; }
  [[nodiscard]] int refusals() const { return refusals_; }

  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) {
    attempt([&] { return function(executor_, arguments...); });
  }

  template <class Function, class... Arguments>
  int64_t make(Function function, Arguments... arguments) {
    int64_t handle = 0;
    call(function, arguments..., &handle);
    return handle;
  }

  int64_t tensor(const std::vector<int64_t>& shape, int64_t dtype = CAPSTAN_FLOAT32) {
    const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    Random random(1);
    const Values narrow =
        uniform({static_cast<int32_t>(dtype == CAPSTAN_COMPLEX128 ? 2 * count : count)}, random)
            .values;
    const std::vector<double> wide(narrow.begin(), narrow.end());
    const auto bytes = dtype == CAPSTAN_FLOAT32 ? std::as_bytes(std::span(narrow))
                                                : std::as_bytes(std::span(wide));
    return make(capstan_tensor_create, dtype, shape.data(), shape.size(), bytes.data(),
                bytes.size());
  }

  Handles apply(int32_t opcode, const Handles& inputs, const std::vector<int64_t>& ints = {},
                int32_t count = 1, int64_t tape = CAPSTAN_NOW) {
    Handles results(count);
    call(capstan_apply, tape, opcode, inputs.data(), std::ssize(inputs), ints.data(),
         std::ssize(ints), nullptr, 0, results.data(), count);
    return results;
  }

  // These add to the transcript.
  void note(int64_t tensor, size_t bytes) {
    std::string contents(bytes, '\0');
    call(capstan_tensor_read, tensor, contents.data(), bytes);
    transcript += contents;
  }

  template <class Function, class... Arguments>
  void note_text(Function function, Arguments... arguments) {
    char* text = nullptr;
    call(function, arguments..., &text);
    transcript += take_string(text);
  }

  // A failed save must leave the old file, and no other.
  template <class Save>
  void note_saved(Save save) {
    static const TemporaryFolder folder;
    static const std::string path = folder.path("saved");
    write_file(path, "old");
    attempt([&] { return save(executor_, path.c_str()); },
            [&] {
              ensure(read_file(path) == "old" && folder.file_count() == 1,
                     "a failed save leaves no trace");
            });
    transcript += read_file(path);
  }

  std::string transcript;

 private:
  template <class Call>
  void attempt(Call call, const std::function<void()>& check_failure = [] {}) {
    const bool is_armed = !shortage_.has_struck;
    impose(is_armed ? &shortage_ : nullptr);
    const int32_t status = call();
    impose(nullptr);
    if (status == CAPSTAN_OK) return;
    const bool is_memory = shortage_.resource == Resource::kMemory;
    if (!is_armed || !shortage_.has_struck ||
        status != (is_memory ? CAPSTAN_ERROR_OUT_OF_MEMORY : CAPSTAN_ERROR_IO) ||
        !contains(capstan_last_error(), is_memory ? "memory" : "No space left")) {
      require_ok(status);
    }
    ++refusals_;
    check_failure();
    require_ok(call());
  }

  Shortage shortage_;
  int64_t executor_ = 0;
  int refusals_ = 0;
};

using Scenario = std::function<void(Trial&)>;

auto open_files() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// Refusing every one takes minutes, so by default it is a sample.
int64_t stride_through(int64_t requests) {
#ifdef CAPSTAN_UNDER_ASAN
  constexpr int64_t kSample = 25;
#else
  constexpr int64_t kSample = 200;
#endif
  return std::getenv("CAPSTAN_TEST_EVERY_SHORTAGE") != nullptr ? 1 : 1 + (requests / kSample);
}

void refuse_each_in_turn(Resource resource, const Scenario& scenario,
                         const char* providers = "-lapack") {
  const CapturedLog restores_the_level;
  capstan_set_log_level(CAPSTAN_LOG_OFF);
  const auto [expected, requests] = [&] {
    Trial trial({resource, 0}, providers);
    scenario(trial);
    return std::pair(trial.transcript, trial.requests());
  }();
  const int64_t stride = stride_through(requests);
  const auto files = open_files();
  int refusals = 0;
  for (const bool lasts : {false, true}) {
    bool has_struck = true;
    for (int64_t request = 1; has_struck; request += stride) {
      CAPTURE(lasts, request);
      const int64_t blocks = heap_use().blocks;
      bool is_same = false;
      {
        Trial trial({resource, request, lasts}, providers);
        scenario(trial);
        has_struck = trial.has_struck();
        refusals += trial.refusals();
        is_same = trial.transcript == expected;
      }
      const int64_t leaked = heap_use().blocks - blocks;
      REQUIRE(leaked == 0);
      REQUIRE(is_same);
    }
  }
  CHECK(refusals > 10);
  CHECK(open_files() == files);
}

void step_on_a_tape_of_bytes(Trial& trial) {
  static const Tensor square = filled({3, 3}, 0.5F);
  static const Bytes tape = assemble(
      "ZERO_GRAD w_grad; ZERO_GRAD y_grad; MATMUL x w y 0 0 1 0 0; TANH y y; TRANSPOSE y y;"
      "TANH_BACKWARD y x y_grad; MATMUL x y_grad w_grad 1 0 1 1 0; MATMUL y_grad w x_grad 0 1 1 1 "
      "0;"
      "ADAM_UPDATE w w_grad m v 0.1 0.9 0.99 1e-8 1 0");
  for (const char* name : {"x", "w", "w_grad", "y", "y_grad", "m", "v"})
    trial.call(load_tensor_h2d, name, square.values.data(), 2, square.shape.data());
  trial.call(init_random_uniform, "w", 1, 7);
  trial.call(run_tape, tape.data(), length_of(tape));
  trial.call(capstan_set_profiling, true);
  trial.call(run_tape, tape.data(), length_of(tape));
  trial.note_text(capstan_describe_plan, tape.data(), length_of(tape));
  trial.note(trial.make(capstan_tensor_named, "w"), 36);
}

void recorded_step(Trial& trial) {
  const int64_t layer = trial.make(capstan_layer_linear, 2, 2, true);
  const int64_t adam = trial.make(capstan_optimizer_adam, layer, 0.1, 0.9, 0.99, 1e-8, 0, false);
  const int64_t x = trial.tensor({3, 2});
  const int64_t tape = trial.make(capstan_tape_create);
  int64_t y = 0;
  trial.call(capstan_layer_forward, tape, layer, &x, 1, &y, 1);
  y = trial.apply(CAPSTAN_OP_DROPOUT, {y}, {}, 1, tape)[0];
  const int64_t loss = trial.apply(CAPSTAN_OP_MSE_LOSS, {y, x}, {}, 1, tape)[0];
  trial.call(capstan_optimizer_minimize, tape, adam, loss);
  const int64_t kept = trial.make(capstan_tape_keep, tape, loss);
  for (int step = 0; step < 2; ++step) trial.call(capstan_tape_run, tape);
  trial.note(kept, 4);
}

void fit(Trial& trial) {
  const int64_t layer = trial.make(capstan_layer_linear, 2, 2, false);
  const int64_t sgd = trial.make(capstan_optimizer_sgd, layer, 0.1, 0, false, 0);
  const int64_t x = trial.tensor({4, 2});
  const capstan_fit_options options{sizeof options, CAPSTAN_OP_MSE_LOSS, 2, 1, 0, 1};
  trial.call(capstan_fit, sgd, x, x, &options);
  trial.note(trial.make(capstan_archive_get, trial.make(capstan_layer_state, layer), "weight"), 16);
}

void layer_with_statistics(Trial& trial) {
  const int64_t layer = trial.make(capstan_layer_batch_norm, 2, 1e-5, 0.1);
  const int64_t x = trial.tensor({4, 2});
  trial.call(capstan_layer_add_parameter, layer, "extra", x);
  int64_t y = 0;
  trial.call(capstan_layer_forward, CAPSTAN_NOW, layer, &x, 1, &y, 1);
  trial.note(
      trial.make(capstan_archive_get, trial.make(capstan_layer_state, layer), "running_mean"), 8);
}

std::string file_holding(const std::string& name, const std::string& contents) {
  static const TemporaryFolder folder;
  write_file(folder.path(name), contents);
  return folder.path(name);
}

void load_and_save_weights(Trial& trial) {
  static const std::string path = [] {
    const std::string header =
        R"({"weight":{"dtype":"F16","shape":[2,2],"data_offsets":[0,8]},"__metadata__":{"a":"b"},)"
        R"("bias":{"dtype":"F32","shape":[2],"data_offsets":[8,16]}})";
    const std::string length = static_cast<char>(header.size()) + std::string(7, '\0');
    return file_holding("weights", length + header + "0123456789abcdef");
  }();
  const int64_t archive = trial.make(capstan_archive_read_path, path.c_str());
  trial.note_text(capstan_archive_names, archive);
  trial.note_text(capstan_archive_metadata, archive);
  const int64_t layer = trial.make(capstan_layer_linear, 2, 2, true);
  trial.call(capstan_checkpoint_restore, archive, layer, 0, false);
  const int64_t checkpoint = trial.make(capstan_checkpoint_create, layer, 0);
  trial.note_saved(
      [&](int64_t e, const char* to) { return capstan_archive_write(e, checkpoint, to); });
}

const char* market_file() {
  static const std::string path = file_holding(
      "matrix",
      "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n3 3 5\n1 1 4\n2 1 1\n2 2 3\n");
  return path.c_str();
}

void load_and_save_matrices(Trial& trial) {
  const int64_t sparse = trial.make(capstan_sparse_read_matrix_market, market_file());
  const int64_t dense = trial.make(capstan_tensor_read_matrix_market, market_file());
  trial.note_saved([&](int64_t e, const char* to) {
    return capstan_sparse_write_matrix_market(e, sparse, to, 0, CAPSTAN_SYMMETRY_SYMMETRIC);
  });
  trial.note_saved([&](int64_t e, const char* to) {
    return capstan_tensor_write_matrix_market(e, dense, to, 0, 0);
  });
}

void sparse_solve(Trial& trial) {
  const int64_t matrix = trial.make(capstan_sparse_read_matrix_market, market_file());
  const capstan_solve_options options{
      .size = sizeof options, .preconditioner = CAPSTAN_PRECONDITIONER_JACOBI, .rtol = 1e-8};
  trial.note(trial.make(capstan_sparse_solve, matrix, trial.tensor({3}, CAPSTAN_FLOAT64), &options,
                        nullptr),
             24);
}

void descriptions(Trial& trial) {
  trial.note_text(capstan_describe_executor);
  trial.note_text([](int64_t /*e*/, char** json) { return capstan_describe_backends(json); });
}

TEST_CASE("a training step survives each allocation failing", "[resources]") {
  SECTION("tape of bytes") { refuse_each_in_turn(Resource::kMemory, step_on_a_tape_of_bytes); }
  SECTION("recorded") { refuse_each_in_turn(Resource::kMemory, recorded_step); }
  SECTION("fit") { refuse_each_in_turn(Resource::kMemory, fit); }
  SECTION("statistics") { refuse_each_in_turn(Resource::kMemory, layer_with_statistics); }
}

TEST_CASE("files and descriptions survive each allocation failing", "[resources]") {
  SECTION("safetensors") { refuse_each_in_turn(Resource::kMemory, load_and_save_weights); }
  SECTION("Matrix Market") { refuse_each_in_turn(Resource::kMemory, load_and_save_matrices); }
  SECTION("descriptions") { refuse_each_in_turn(Resource::kMemory, descriptions); }
}

TEST_CASE("a factorisation survives each allocation failing", "[resources]") {
  struct Case {
    const char* name;
    int32_t opcode;
    int32_t results;
    int64_t rows;
    int32_t noted;  // a result, and how many of the input's elements it is the size of
    int64_t elements;
  };
  constexpr int64_t kColumns = 4;
  for (const Case& op :
       {Case{"lu_factor", CAPSTAN_OP_LU_FACTOR, 2, 4, 0, 16},
        Case{"qr", CAPSTAN_OP_QR, 2, 6, 0, 24}, Case{"svd", CAPSTAN_OP_SVD, 3, 5, 2, 16},
        Case{"eigh", CAPSTAN_OP_EIGH, 2, 4, 1, 16}, Case{"eig", CAPSTAN_OP_EIG, 2, 4, 1, 16}}) {
    for (const bool is_complex : {false, true}) {
      DYNAMIC_SECTION(op.name << (is_complex ? " complex" : "")) {
        const int64_t bytes = is_complex || op.opcode == CAPSTAN_OP_EIG ? 16 : 8;
        refuse_each_in_turn(
            Resource::kMemory,
            [&](Trial& trial) {
              const int64_t a = trial.tensor({op.rows, kColumns},
                                             is_complex ? CAPSTAN_COMPLEX128 : CAPSTAN_FLOAT64);
              trial.note(trial.apply(op.opcode, {a}, {}, op.results)[op.noted],
                         op.elements * bytes);
            },
            "eigen");
      }
    }
  }
  SECTION("sparse") { refuse_each_in_turn(Resource::kMemory, sparse_solve); }
}

TEST_CASE("a save survives the disk filling at each point", "[resources]") {
  refuse_each_in_turn(Resource::kDisk, load_and_save_weights);
  refuse_each_in_turn(Resource::kDisk, load_and_save_matrices);
}

TEST_CASE("freeing needs no memory", "[resources]") {
  Executor executor;
  executor.load("x", filled({300007}, 1));
  executor.run("TANH x x");
  int64_t tape = 0;
  require_ok(capstan_tape_create(executor.handle(), &tape));
  Shortage shortage{Resource::kMemory, 1, true};
  impose(&shortage);
  const std::array statuses{free_tensor(executor.handle(), "x"),
                            capstan_free(executor.handle(), tape),
                            free_executor(executor.release())};
  impose(nullptr);
  CHECK(statuses == std::array{CAPSTAN_OK, CAPSTAN_OK, CAPSTAN_OK});
}

}  // namespace
}  // namespace capstan::test
