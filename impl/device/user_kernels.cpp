#include "device/user_kernels.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/sizes.h"

namespace capstan::device {
namespace {

class BuiltKernel final : public UserKernel {
 public:
  BuiltKernel(const Context& context, std::shared_ptr<void> module, std::string name)
      : context_(context),
        name_(std::move(name)),
        kernel_(find_kernel(context, std::move(module), name_)) {}

  std::string_view name() const override { return name_; }

  void check(const UserLaunch& launch) const override {
    const auto [x, y, z] = launch.group_size;
    if (capped_product({x, y, z}) > kernel_.max_group_size) {
      fail(Status::kInvalidArgument, "kernel {} takes groups of up to {} items, not {}x{}x{}",
           quote(name_), kernel_.max_group_size, x, y, z);
    }
    const Owned stand_in = context_.allocate(1);
    issue(launch, 0, [&](size_t) { return stand_in.get(); });
  }

  // memory_of(i) gives the i-th tensor's memory. With no groups, the arguments are only checked.
  template <class MemoryOf>
  void issue(const UserLaunch& launch, int64_t first_groups, MemoryOf memory_of) const {
    std::vector<capstan_backend_argument> arguments;
    arguments.reserve(launch.arguments.size());
    size_t tensor = 0;
    for (const UserArgument& argument : launch.arguments) {
      arguments.push_back(argument.is_tensor()
                              ? capstan_backend_argument{memory_of(tensor++)}
                              : capstan_backend_argument{nullptr, &argument.value, argument.bytes});
    }
    const auto [x, y, z] = launch.group_size;
    const capstan_backend_launch request{arguments.data(),
                                         static_cast<int32_t>(arguments.size()),
                                         launch.rank,
                                         {first_groups, launch.groups[1], launch.groups[2]},
                                         {x, y, z}};
    context_.call(&capstan_backend::launch, kernel_.handle, &request);
  }

 private:
  const Context& context_;
  std::string name_;
  Kernel kernel_;
};

class BuiltModule final : public UserModule {
 public:
  BuiltModule(const Context& context, const char* source)
      : context_(context),
        module_(context.make(&capstan_backend::build, context.table().release_module, source, 0)) {}

  std::shared_ptr<const UserKernel> kernel(const std::string& name) override {
    auto known = kernels_.find(name);
    if (known == kernels_.end())
      known = kernels_.emplace(name, std::make_shared<BuiltKernel>(context_, module_, name)).first;
    return known->second;
  }

 private:
  const Context& context_;
  std::shared_ptr<void> module_;
  std::map<std::string, std::shared_ptr<const UserKernel>> kernels_;
};

// For printing: one node with as many of the tensors as it can hold, the written ones first.
Node summary_of(std::span<const Node> arguments) {
  std::vector<Node> shown(arguments.begin(), arguments.end());
  std::ranges::stable_sort(shown, {}, &Node::input_count);
  shown.erase(shown.begin() + std::min<ptrdiff_t>(std::ssize(shown), Node::kMaxOperands),
              shown.end());
  std::ranges::stable_sort(shown, std::greater(), &Node::input_count);
  Node node = shown.back();
  node.operand_count = 0;
  for (const Node& argument : shown) {
    node.views[node.operand_count++] = argument.views[0];
    node.input_count += argument.input_count;
  }
  return node;
}

class UserExecutable final : public Executable {
 public:
  UserExecutable(const Context& context, const Program& program)
      : context_(context), launch_(program.user_launches[0]), arguments_(program.nodes) {}

  void reserve(std::span<Buffer* const> /*buffers*/) override {}

  std::optional<RunFault> run(const Frame& frame) override {
    const auto issue = [&] {
      static_cast<const BuiltKernel&>(*launch_->kernel)
          .issue(*launch_, launch_->groups[0],
                 [&](size_t tensor) { return frame.slots[arguments_[tensor].views[0].slot]; });
    };
    if (frame.kernel_times.empty()) {
      issue();
    } else {
      frame.kernel_times[0] += context_.nanoseconds_for(issue);
    }
    return std::nullopt;
  }

  size_t kernel_count() const override { return 1; }
  int threads() const override { return 1; }

  std::vector<KernelInfo> kernels() const override {
    return {{summary_of(arguments_), 0, 0, 1, 1, Place::kUser, launch_->kernel->name()}};
  }

 private:
  const Context& context_;
  std::shared_ptr<const UserLaunch> launch_;
  std::vector<Node> arguments_;
};

}  // namespace

std::unique_ptr<UserModule> build_user_module(const Context& context, const char* source) {
  return std::make_unique<BuiltModule>(context, source);
}

std::unique_ptr<Executable> bind_user_launch(const Context& context, const Program& program) {
  return std::make_unique<UserExecutable>(context, program);
}

}  // namespace capstan::device
