#include "cpu/schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/sizes.h"
#include "cpu/band.h"
#include "cpu/cost.h"
#include "ir/hazards.h"

namespace capstan::cpu {
namespace {

constexpr double kCallNs = 6;
constexpr double kBarrierNs = 150;
constexpr double kWakeNs = 1500;         // what a plan pays to use threads at all
constexpr double kSmallestPartNs = 100;  // of a group that a node starts
// Extra for an element that two cores use. Reading it is cheap; what costs is that the next write
// has to take it back from the reader.
constexpr double kRemoteNs = 0.12;
constexpr int32_t kOverfetched = 256;
constexpr double kSharedOutElements = 4096;
constexpr double kColdNs = 0.03;  // extra, for one that has left this core's cache
constexpr double kCacheElements = 64 << 10;
// A streaming part of this length fits in the cache; a longer part of any kind would leave the
// other threads waiting for a slow one.
constexpr double kStreamingPartNs = 2000;
constexpr double kLongestPartNs = 1e6;
// Of a group's time, what is lost if a node that needs it breaks off: the nodes after that one
// will find the group's data gone from the cache.
constexpr double kBreakShare = 0.05;
constexpr int32_t kMostParts = 4096;
constexpr int32_t kTinyTemporary = 16;  // not worth holding back, with all that waits for it
constexpr int32_t kLargeTemporary = 64 << 10;
constexpr int64_t kMostUnshared = 1 << 20;  // elements of temporaries that may all live at once

// Where an earlier access to a slot was placed.
struct Mark {
  static constexpr int32_t kSeveral = -1;

  int32_t stage = 0;
  int32_t group = kSeveral;  // as one of its nodes
  bool whole = false;
  Band band;
};

// Places each node in turn, as early as it can go, where it is estimated to cost least.
class Scheduler {
 public:
  Scheduler(const Program& program, const Target& target, int threads, bool fuse)
      : program_(program),
        target_(target),
        threads_(threads),
        fuse_(fuse),
        hazards_(program),
        touched_(program.slots.size()),
        uses_(program.slots.size()) {
    for (const Node& node : program.nodes) {
      for (const View& input : node.inputs()) ++uses_[input.slot];
    }
    uses_left_ = uses_;
  }

  Schedule run() {
    placements_.reserve(program_.nodes.size());
    for (const Node& node : program_.nodes) place(node);
    return collect();
  }

 private:
  struct Placement {
    Split split;
    int32_t stage = 0;
    int32_t parent = 0;  // towards the first node of its group
    double part_ns = 0;
    double score = INFINITY;
  };

  struct Conflict {
    int operand;
    bool brings_data;
    double elements;
    Mark mark;
  };

  int32_t group_of(int32_t node) {
    while (placements_[node].parent != node) {
      node = placements_[node].parent = placements_[placements_[node].parent].parent;
    }
    return node;
  }

  // How many indices of a node's batch there are for each one of its outermost axis.
  int32_t inner_count(const Node& node) const {
    const Batch& batch = program_.batches[node.batch];
    return batch.count() / batch.axes[0].extent;
  }

  Mark mark_of(const Node& node, int operand, const Split& split) const {
    Mark mark{.whole = split.parts == 1, .band = {}};
    if ((split.tied >> operand & 1) == 0) return mark;
    if (node.batch < 0) {
      mark.band = Band::of(node.views[operand], split.axis, split.chunk);
    } else if (split.axis == kBatchAxis && split.chunk % inner_count(node) == 0) {
      mark.band = Band::of(program_.reach(node, operand), 0, split.chunk / inner_count(node));
    }
    return mark;
  }

  bool streams(int axis) const { return cost_.streams || axis == kBatchAxis; }

  static bool same_owners(const Mark& a, const Mark& b) {
    return (a.whole && b.whole) || (a.band.step != 0 && a.band == b.band);
  }

  // Both share the slot out in order, so each thread has about the same elements.
  static bool nearly_same_owners(const Mark& a, const Mark& b) {
    return a.band.step != 0 && b.band.step != 0 && a.band.period == 0 && b.band.period == 0;
  }

  Mark later_of(const Mark& a, Mark b) {
    if (a.stage != b.stage) return a.stage > b.stage ? a : b;
    if (a.group == Mark::kSeveral || b.group == Mark::kSeveral || !same_owners(a, b) ||
        group_of(a.group) != group_of(b.group)) {
      b.group = Mark::kSeveral;
    }
    return b;
  }

  // The earliest stage that the node may have whatever it depends on.
  int32_t floor_stage(const Node& node) {
    if (placements_.empty()) return 0;
    if (!fuse_) return last_stage_ + 1;
    int64_t started = 0;  // elements of new temporaries
                          // A provider may never return from input that a check would refuse.
    int32_t floor = traits_of(node.primitive).is_routine ? checked_stage_ : 0;
    for (const View& output : node.outputs()) {
      if (!program_.is_temporary(output.slot)) {
        floor = checked_stage_;
      } else if (!touched_[output.slot] && program_.slots[output.slot].elements > kTinyTemporary) {
        started += program_.slots[output.slot].elements;
      }
      touched_[output.slot] = true;
    }
    // Temporaries share memory only across stages.
    unshared_ += started;
    if (started > 0 && std::min(unshared_, ended_) > kMostUnshared) {
      unshared_ = started;
      ended_ = 0;
      temporaries_stage_ = last_stage_ + 1;
    }
    if (started > 0) floor = std::max(floor, temporaries_stage_);
    // Moving a node up would keep a large temporary for longer, and on one thread gains nothing.
    return std::max(floor, threads_ == 1 || started >= kLargeTemporary ? last_stage_ : 0);
  }

  void place(const Node& node) {
    cost_ = estimate(node, program_, target_);
    top_stage_ = floor_stage(node);
    conflicts_.clear();
    hazards_.for_each_conflict(node, [&](int operand, const Hazards<Mark>::Access& access) {
      const auto elements = std::min<int64_t>(program_.reach(node, operand).elements(),
                                              access.footprint.end - access.footprint.begin);
      conflicts_.push_back({operand, access.writes, static_cast<double>(elements), access.mark});
      top_stage_ = std::max(top_stage_, access.mark.stage);
    });
    best_ = {};
    consider(node, {}, false);
    for (int axis = 0; axis <= kBatchAxis; ++axis) {
      if (cost_.cuts[axis].tied == 0) continue;
      consider_following(node, axis);
      consider_own(node, axis);
    }
    commit(node);
  }

  void consider_following(const Node& node, int axis) {
    int32_t tried = 0;
    for (const Conflict& conflict : conflicts_) {
      const bool batched = axis == kBatchAxis;
      const int32_t stride = program_.reach(node, conflict.operand).stride(batched ? 0 : axis);
      const int32_t step = conflict.mark.band.step;
      if (step == 0 || stride == 0 || step % stride != 0 || step / stride == tried) continue;
      tried = step / stride;
      consider_chunk(node, axis, batched ? int64_t{tried} * inner_count(node) : tried, false);
    }
  }

  void consider_own(const Node& node, int axis) {
    const Cut& cut = cost_.cuts[axis];
    const double longest = streams(axis) && fuse_ ? kStreamingPartNs : kLongestPartNs;
    const double busy = std::clamp<double>(std::floor(cost_.ns / kSmallestPartNs), 1, threads_);
    const double rounds = std::ceil(std::min(cost_.ns / longest, double{kMostParts}) / threads_);
    for (const double parts : {busy, std::ceil(busy / 2), rounds > 1 ? rounds * threads_ : 1}) {
      const int64_t chunk = divide_up(extent_of(node, program_, axis), static_cast<int64_t>(parts));
      if (parts > 1) consider_chunk(node, axis, round_up(chunk, cut.granule), true);
    }
  }

  void consider_chunk(const Node& node, int axis, int64_t chunk, bool starts_group) {
    const int32_t extent = extent_of(node, program_, axis);
    if (chunk == 0 || chunk >= extent) return;
    if (cost_.cuts[axis].strict && chunk % cost_.cuts[axis].granule != 0) return;
    consider(node,
             {static_cast<uint8_t>(axis), cost_.cuts[axis].tied, static_cast<int32_t>(chunk),
              static_cast<int32_t>(divide_up(extent, chunk))},
             starts_group);
  }

  double part_ns(const Node& node, const Split& split) const {
    if (split.parts == 1) return cost_.ns + kCallNs;
    const Cut& cut = cost_.cuts[split.axis];
    const View& output = node.output();
    const double share = static_cast<double>(round_up(split.chunk, cut.granule)) /
                         extent_of(node, program_, split.axis);
    // Cutting rows short makes a loop of each.
    const double row_ns = split.axis == 1 && cost_.streams ? output.rows : 0;
    return cost_.ns * share + cut.repeated_ns * (1 - share) + row_ns + kCallNs;
  }

  // What one thread loses to data that is not in its cache.
  double traffic_ns(const Node& node, const Split& split, int32_t stage) const {
    const int busy = std::min(split.parts, threads_);
    const double foreign = 1 - 1.0 / threads_;
    double ns = 0;
    unsigned produced = 0;
    for (const Conflict& conflict : conflicts_) {
      if (!conflict.brings_data) continue;
      produced |= 1U << conflict.operand;
      const Mark mark = mark_of(node, conflict.operand, split);
      const double mine = mark.band.step != 0 ? conflict.elements / busy : conflict.elements;
      if (!same_owners(conflict.mark, mark) && !nearly_same_owners(conflict.mark, mark)) {
        ns += mine * foreign * kRemoteNs;
      } else if (conflict.mark.stage != stage && mine > kCacheElements) {
        ns += mine * kColdNs;
      }
    }
    if (threads_ == 1) return ns;
    for (int operand = 0; operand < node.operand_count; ++operand) {
      const View view = program_.reach(node, operand);
      const Band band = mark_of(node, operand, split).band;
      const auto size = static_cast<double>(std::min(view.elements(), view.end() - view.offset));
      const double uses = operand < node.input_count ? uses_[view.slot] : 1;
      // The CPU prefetches past the end of each short run, into the next thread's.
      if (band.period != 0) {
        ns +=
            size / band.period * std::min(band.period - band.step, kOverfetched) * kRemoteNs / uses;
      }
      // Other plans will have left a large tensor shared out among the threads in order.
      const bool in_order =
          (band.step != 0 && band.period == 0) ||
          (split.parts > 1 && (cost_.cuts[split.axis].shared_out >> operand & 1) != 0);
      if ((produced >> operand & 1) == 0 && !in_order && size >= kSharedOutElements) {
        ns += (band.step != 0 ? size / busy : size) * foreign * kRemoteNs / uses;
      }
    }
    return ns;
  }

  // Only a group with more parts than threads was cut to fit the cache.
  double break_ns() const {
    double ns = 0;
    for (const Conflict& conflict : conflicts_) {
      if (conflict.mark.stage != top_stage_ || conflict.mark.group == Mark::kSeveral) continue;
      const Placement& before = placements_[conflict.mark.group];
      if (before.split.parts > threads_)
        ns = std::max(ns, kBreakShare * before.part_ns * before.split.parts / threads_);
    }
    return ns;
  }

  void consider(const Node& node, const Split& split, bool starts_group) {
    Placement placement{split, top_stage_, 0, part_ns(node, split), 0};

    for (const Conflict& conflict : conflicts_) {
      const bool local = conflict.mark.group != Mark::kSeveral &&
                         same_owners(conflict.mark, mark_of(node, conflict.operand, split));
      if (conflict.mark.stage == top_stage_ && !local) placement.stage = top_stage_ + 1;
    }
    const double fetch_ns = traffic_ns(node, split, placement.stage);
    const double rounds = static_cast<double>(divide_up(split.parts, threads_));
    const bool streaming = streams(node.batch >= 0 ? kBatchAxis : 0);
    const double longest = streaming ? 4 * kStreamingPartNs : 2 * kLongestPartNs;
    const double oversize = placement.part_ns <= longest ? 1 : streaming ? 1.25 : 1.04;
    placement.score = placement.part_ns * rounds * oversize + fetch_ns;
    if (starts_group) placement.score += kSmallestPartNs / 2;
    if (placement.stage > top_stage_ && threads_ > 1) placement.score += kBarrierNs;
    if (placement.stage > top_stage_) placement.score += break_ns();
    placement.part_ns += fetch_ns / rounds;
    if (placement.score < best_.score) best_ = placement;
  }

  void commit(const Node& node) {
    const auto index = static_cast<int32_t>(placements_.size());
    best_.parent = index;
    placements_.push_back(best_);
    last_stage_ = std::max(last_stage_, best_.stage);
    for (const View& input : node.inputs()) {
      if (--uses_left_[input.slot] == 0 && program_.is_temporary(input.slot))
        ended_ += program_.slots[input.slot].elements;
    }
    if (traits_of(node.primitive).can_stop())
      checked_stage_ = std::max(checked_stage_, best_.stage + 1);
    for (const Conflict& conflict : conflicts_) {
      if (conflict.mark.stage != best_.stage) continue;
      const int32_t theirs = group_of(conflict.mark.group);
      const int32_t ours = group_of(index);
      placements_[std::max(theirs, ours)].parent = std::min(theirs, ours);
    }
    hazards_.record(
        node,
        [&](int operand) {
          Mark mark = mark_of(node, operand, best_.split);
          mark.stage = best_.stage;
          mark.group = index;
          return mark;
        },
        [&](const Mark& a, const Mark& b) { return later_of(a, b); });
  }

  Schedule collect() {
    Schedule schedule;
    schedule.threads = threads_;
    schedule.order.resize(placements_.size());
    std::iota(schedule.order.begin(), schedule.order.end(), 0);
    for (const int32_t node : schedule.order) {
      placements_[node].parent = group_of(node);
      schedule.splits.push_back(placements_[node].split);
    }
    std::ranges::stable_sort(schedule.order, {}, [&](int32_t node) {
      return std::pair(placements_[node].stage, placements_[node].parent);
    });
    int32_t position = 0;
    for (const int32_t node : schedule.order) {
      const Placement& placement = placements_[node];
      if (placement.parent == node) {
        schedule.groups.push_back({.stage = placement.stage, .first = position});
      }
      Group& group = schedule.groups.back();
      group.parts = std::max(group.parts, placement.split.parts);
      group.part_ns += placement.part_ns;
      ++group.count;
      ++position;
    }
    return schedule;
  }

  const Program& program_;
  const Target& target_;
  int threads_;
  bool fuse_;
  Hazards<Mark> hazards_;
  std::vector<bool> touched_;
  std::vector<int32_t> uses_;  // how many nodes read each slot
  std::vector<int32_t> uses_left_;
  std::vector<Placement> placements_;
  int32_t last_stage_ = 0;
  int32_t checked_stage_ = 0;      // no tensor changes until the checks before it have passed
  int32_t temporaries_stage_ = 0;  // the earliest that a temporary may start in
  int64_t unshared_ = 0;           // their elements since that last moved
  int64_t ended_ = 0;              // those of temporaries that were last read since then

  // About the node being placed.
  Cost cost_;
  std::vector<Conflict> conflicts_;
  int32_t top_stage_ = 0;
  Placement best_;
};

double estimated_ns(const Schedule& schedule) {
  double total = kWakeNs;
  for (auto group = schedule.groups.begin(); group != schedule.groups.end();) {
    double work = 0;
    double longest = 0;
    for (const int32_t stage = group->stage;
         group != schedule.groups.end() && group->stage == stage; ++group) {
      work += group->part_ns * group->parts;
      longest = std::max(longest, group->part_ns);
    }
    total += std::max(work / schedule.threads, longest) + kBarrierNs;
  }
  return total;
}

}  // namespace

Schedule make_schedule(const Program& program, const Target& target, int threads, bool fuse) {
  double alone_ns = 0;
  for (const Node& node : program.nodes) alone_ns += estimate(node, program, target).ns + kCallNs;
  // Each thread is woken in turn, so a short plan is worth only a few.
  threads = static_cast<int>(std::min<double>(threads, alone_ns / (2 * kWakeNs)));
  Schedule schedule = Scheduler(program, target, std::max(threads, 1), fuse).run();
  // The estimate is rough, so a doubtful case is left for SharingPolicy to measure.
  if (threads > 1 && estimated_ns(schedule) > 1.5 * alone_ns) {
    schedule = Scheduler(program, target, 1, fuse).run();
  }
  schedule.alone_ns = alone_ns;
  return schedule;
}

}  // namespace capstan::cpu
