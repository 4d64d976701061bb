#include "cpu/lanes.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace capstan::cpu {
namespace {

// Long enough to hide the cost of claiming it, short enough for an idle thread to help.
constexpr double kTaskNs = 4000;

class Dealer {
 public:
  explicit Dealer(const Schedule& schedule)
      : groups_(schedule.groups),
        tasks_(schedule.threads),
        loads_(schedule.threads),
        open_ns_(schedule.threads) {
    agenda_.lanes = schedule.threads;
  }

  Lanes run() && {
    std::vector<int32_t> stage;
    for (int32_t group = 0; std::cmp_less(group, groups_.size()); ++group) {
      if (!stage.empty() && groups_[group].stage != groups_[stage[0]].stage) deal_stage(stage);
      stage.push_back(group);
    }
    deal_stage(stage);
    return {std::make_shared<const Agenda>(std::move(agenda_)), std::move(tasks_)};
  }

 private:
  void deal_stage(std::vector<int32_t>& stage) {
    std::ranges::fill(loads_, 0);
    // Groups that do not fill every lane go last, to even out what the others leave.
    std::ranges::stable_partition(stage, [&](int32_t g) { return groups_[g].parts > 1; });
    for (const int32_t group : stage) deal_group(group);
    stage.clear();
    for (int lane = 0; lane < agenda_.lanes; ++lane) {
      end_task(lane);
      agenda_.task_ends.push_back(static_cast<uint32_t>(tasks_[lane].starts.size() - 1));
    }
  }

  void deal_group(int32_t index) {
    const Group& group = groups_[index];
    const int width = std::min(group.parts, agenda_.lanes);
    int first = 0;
    for (int start = width; start + width <= agenda_.lanes; start += width) {
      if (loads_[start] < loads_[first]) first = start;
    }
    for (int32_t part = 0; part < group.parts; ++part) {
      const int lane = first + part * width / group.parts;
      tasks_[lane].pieces.push_back({index, part});
      loads_[lane] += group.part_ns;
      open_ns_[lane] += group.part_ns;
      if (open_ns_[lane] >= kTaskNs) end_task(lane);
    }
  }

  void end_task(int lane) {
    LaneTasks& tasks = tasks_[lane];
    const auto end = static_cast<uint32_t>(tasks.pieces.size());
    if (end > tasks.starts.back()) tasks.starts.push_back(end);
    open_ns_[lane] = 0;
  }

  std::span<const Group> groups_;
  Agenda agenda_;
  std::vector<LaneTasks> tasks_;
  std::vector<double> loads_;    // in this stage
  std::vector<double> open_ns_;  // of the task being filled
};

}  // namespace

Lanes deal_to_lanes(const Schedule& schedule) { return Dealer(schedule).run(); }

}  // namespace capstan::cpu
