#include "cpu/cpu_backend.h"

#include <algorithm>

#include "base/process.h"
#include "base/text.h"
#include "cpu/buffer.h"
#include "cpu/cost.h"
#include "cpu/executable.h"
#include "cpu/targets.h"

namespace capstan::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const BackendOptions& options)
      : threads_(options.threads > 0 ? options.threads : usable_cores()),
        fuse_(options.fuse),
        machine_{choose_target(options.target), options.poison, options.budget, options.providers,
                 ThreadPool(threads_)} {}

  std::string describe() const override {
    return text("backend=cpu target={} threads={}", machine_.target.name, threads_);
  }

  std::shared_ptr<Buffer> allocate(size_t bytes) override { return make_buffer(machine_, bytes); }

  std::unique_ptr<Executable> compile(const Program& program) override {
    const int threads = is_mostly_for_lapack(program) ? 1 : threads_;
    return bind(machine_, program, make_schedule(program, machine_.target, threads, fuse_));
  }

  void for_each(size_t count, const std::function<void(size_t)>& action) override {
    machine_.pool.for_each(count, action);
  }

  int panel_width() const override { return machine_.target.float32.tile_cols; }
  Budget& budget() const override { return *machine_.budget; }
  const Providers& providers() const override { return machine_.providers; }

 private:
  // OpenBLAS has threads of its own for a large matrix, and ours would get in their way.
  bool is_mostly_for_lapack(const Program& program) const {
    constexpr int64_t kLarge = 256 * 256;
    const auto is_large_routine = [](const Node& node) {
      return traits_of(node.primitive).is_routine && node.output().elements() >= kLarge;
    };
    if (std::ranges::none_of(program.nodes, is_large_routine)) return false;
    double lead_ns = 0;
    for (const Node& node : program.nodes)
      lead_ns += (is_large_routine(node) ? 1 : -1) * estimate(node, program, machine_.target).ns;
    return lead_ns > 0 && machine_.providers.lapack() != nullptr;
  }

  int threads_;
  bool fuse_;
  Machine machine_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendOptions& options) {
  return std::make_unique<CpuBackend>(options);
}

}  // namespace capstan::cpu
