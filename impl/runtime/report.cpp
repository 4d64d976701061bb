#include "runtime/report.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace capstan {
namespace {

constexpr size_t kMostProfiledPlans = 256;

std::string kernel_name(const KernelInfo& kernel) {
  const Node& node = kernel.node;
  const char* const name = traits_of(node.primitive).name;
  if (kernel.place == Place::kUser) return text("{}({})", name, quote(kernel.name));
  if (!kernel.name.empty()) return text("{}({})", name, kernel.name);
  const bool has_formula =
      node.primitive == Primitive::kMap || node.primitive == Primitive::kFoldRows ||
      node.primitive == Primitive::kFoldColumns || node.primitive == Primitive::kSumRows ||
      node.primitive == Primitive::kSumColumns;
  return has_formula ? text("{}({})", name, name_of(node.formula)) : name;
}

class PlanPrinter {
 public:
  PlanPrinter(const Plan& plan, std::span<const std::string_view> names)
      : plan_(plan), names_(names), kernels_(plan.executable->kernels()) {}

  const std::vector<KernelInfo>& kernels() const { return kernels_; }

  std::string summary() const {
    if (const std::string_view backend = plan_.executable->device_backend(); !backend.empty()) {
      size_t launches = 0;
      for (size_t i = 0; i < kernels_.size(); ++i)
        launches += starts_group(i) && kernels_[i].place != Place::kCpu ? 1 : 0;
      return text("{} instructions as {} kernels in {} launches on {}, {} on the CPU",
                  plan_.op_names.size(), kernels_.size(), launches, backend,
                  std::ranges::count(kernels_, Place::kCpu, &KernelInfo::place));
    }
    return text("{} instructions as {} kernels in {} stages on {} thread(s)", plan_.op_names.size(),
                kernels_.size(), kernels_.empty() ? 0 : kernels_.back().stage + 1,
                plan_.executable->threads());
  }

  // `lead(i)` goes in front of kernel i's line.
  std::string listing(const std::function<std::string(size_t)>& lead) const {
    std::string result;
    for (size_t i = 0; i < kernels_.size(); ++i) {
      const KernelInfo& kernel = kernels_[i];
      if (starts_group(i)) {
        const bool fused = i + 1 < kernels_.size() && !starts_group(i + 1);
        result += text("stage {}, {}{}\n", kernel.stage, where(kernel), fused ? ", fused" : "");
      }
      result += text("  {}{}\n", lead(i), line(kernel));
    }
    return result + lazy_zeros();
  }

 private:
  bool starts_group(size_t i) const { return i == 0 || kernels_[i - 1].group != kernels_[i].group; }

  std::string where(const KernelInfo& kernel) const {
    const std::string_view backend = plan_.executable->device_backend();
    if (kernel.place == Place::kServed) return text("{}'s own kernel", backend);
    if (kernel.place != Place::kCpu) return "a launch on the device";
    return text("{} part(s){}", kernel.parts, backend.empty() ? "" : " on the cpu");
  }

  std::string operands(std::span<const View> views) const {
    std::string result;
    for (const View& view : views) {
      if (view.slot == Program::kScalarSlot) continue;
      const size_t tensor = view.slot - Program::kFirstTensorSlot;
      const std::string name = tensor < names_.size() ? quote(names_[tensor])
                               : tensor < plan_.tensor_count
                                   ? text("t{}", tensor)
                                   : text("%{}", tensor - plan_.tensor_count);
      result += text("{}{}[{},{}]", result.empty() ? "" : ", ", name, view.rows, view.cols);
    }
    return result;
  }

  std::string line(const KernelInfo& kernel) const {
    const Node& node = kernel.node;
    const bool adds = node.write != Write::kOverwrite && node.write != Write::kUpdate;
    return text("{} {} {} {}{}  # instruction {} ({}){}", operands(node.outputs()),
                adds ? "+=" : "=", kernel_name(kernel), operands(node.inputs()),
                kernel.repeats > 1 ? text(" x{}", kernel.repeats) : "", node.instruction,
                plan_.op_names[node.instruction],
                node.merged > 1 ? text(" merged with {} more", node.merged - 1) : "");
  }

  std::string lazy_zeros() const {
    const auto tensors =
        std::span(plan_.slots).subspan(Program::kFirstTensorSlot, plan_.tensor_count);
    const auto count = std::ranges::count(tensors, true, &Slot::ends_zero);
    return count > 0 ? text("{} tensor(s) marked as zero (ZERO_GRAD) without a kernel\n", count)
                     : "";
  }

  const Plan& plan_;
  std::span<const std::string_view> names_;
  std::vector<KernelInfo> kernels_;
};

std::string describe_entry(const Profile::Entry& entry) {
  const std::vector<std::string_view> names(entry.names.begin(), entry.names.end());
  const PlanPrinter printer(*entry.plan, names);
  const auto microseconds = [&](int64_t ns) {
    return static_cast<double>(ns) / 1e3 / static_cast<double>(std::max<int64_t>(entry.runs, 1));
  };
  std::map<std::string, int64_t> by_kind;
  for (size_t i = 0; i < entry.kernel_ns.size(); ++i) {
    by_kind[kernel_name(printer.kernels()[i])] += entry.kernel_ns[i];
  }
  std::vector<std::pair<std::string, int64_t>> totals(by_kind.begin(), by_kind.end());
  std::ranges::stable_sort(totals, std::greater(), &std::pair<std::string, int64_t>::second);
  std::string result = text("plan of {}: {} run(s), {:.2f} us a run\n", printer.summary(),
                            entry.runs, microseconds(entry.total.count()));
  for (const auto& [kind, ns] : totals) result += text("{:12.2f} us  {}\n", microseconds(ns), kind);
  return result + printer.listing([&](size_t i) {
    return text("{:10.2f} us  ", microseconds(entry.kernel_ns[i]));
  });
}

}  // namespace

std::string describe_plan(BoundPlan& bound, std::span<const std::string_view> names) {
  bound.place();
  const PlanPrinter printer(*bound.plan(), names);
  return printer.summary() + "\n" + printer.listing([](size_t) { return std::string(); });
}

std::string_view main_provider(BoundPlan& bound) {
  bound.place();
  const Executable& executable = *bound.plan()->executable;
  std::string_view provider = Providers::kOwn;
  for (const KernelInfo& kernel : executable.kernels()) {
    const bool is_served = kernel.place == Place::kServed;
    if (is_served) provider = executable.device_backend();
    if (!traits_of(kernel.node.primitive).is_routine) continue;
    if (kernel.place == Place::kCpu) return kernel.name;
    return is_served ? provider : Providers::kOwn;
  }
  return provider;
}

Profile::Entry* Profile::entry_for(const std::shared_ptr<const Plan>& plan,
                                   std::span<const std::string_view> names) {
  const auto found = std::ranges::find(entries_, plan, &Entry::plan);
  if (found != entries_.end()) return &*found;
  if (entries_.size() == kMostProfiledPlans) {
    ++untimed_runs_;
    return nullptr;
  }
  entries_.push_back(
      {plan, {names.begin(), names.end()}, std::vector<int64_t>(plan->executable->kernel_count())});
  return &entries_.back();
}

std::string Profile::describe() const {
  std::string result;
  for (const Entry& entry : entries_) {
    result += text("{}{}", result.empty() ? "" : "\n", describe_entry(entry));
  }
  if (untimed_runs_ > 0) {
    result += text("\n{} run(s) were not timed: a profile holds {} plans\n", untimed_runs_,
                   kMostProfiledPlans);
  }
  return result;
}

}  // namespace capstan
