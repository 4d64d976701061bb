#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/program.h"

namespace capstan {

// The elements of its slot that a view may touch: an interval, narrowed to a range of columns
// where the view is one.
struct Footprint {
  int32_t begin = 0;
  int32_t end = 0;
  int32_t period = 0;  // 0 if it may touch the whole interval
  int32_t first_col = 0;
  int32_t last_col = 0;

  explicit Footprint(const View& view) : begin(view.offset), end(static_cast<int32_t>(view.end())) {
    const View upright = view.row_stride < view.col_stride ? view.transposed() : view;
    if (upright.rows > 1 && upright.col_stride == 1 && upright.cols < upright.row_stride &&
        begin % upright.row_stride <= upright.row_stride - upright.cols) {
      period = upright.row_stride;
      first_col = begin % period;
      last_col = first_col + upright.cols;
    }
  }

  bool overlaps(const Footprint& other) const {
    if (begin >= other.end || other.begin >= end) return false;
    return period == 0 || period != other.period ||
           (first_col < other.last_col && other.first_col < last_col);
  }

  bool operator==(const Footprint&) const = default;
};

// Finds the earlier accesses that a node must stay behind, in constant time per node.
//
// Each access carries the user's Mark. To stay small the tracker combines accesses, with
// `merge(a, b)`: a mark that is at least as late as both.
template <class Mark>
class Hazards {
 public:
  struct Access {
    Footprint footprint;
    bool writes;
    Mark mark;
  };

  explicit Hazards(const Program& program) : program_(program), slots_(program.slots.size()) {}

  // Calls visit(operand index, access) for each earlier access that conflicts with the node.
  template <class Visit>
  void for_each_conflict(const Node& node, Visit visit) const {
    for (int operand = 0; operand < node.operand_count; ++operand) {
      const std::vector<Access>& accesses = slots_[node.views[operand].slot];
      if (accesses.empty()) continue;
      const Footprint footprint(program_.reach(node, operand));
      for (const Access& access : accesses) {
        const bool either_writes = access.writes || operand >= node.input_count;
        if (either_writes && access.footprint.overlaps(footprint)) visit(operand, access);
      }
    }
  }

  // Records the node's accesses, each with mark_of(operand index).
  template <class MarkOf, class Merge>
  void record(const Node& node, MarkOf mark_of, Merge merge) {
    for (int operand = 0; operand < node.operand_count; ++operand) {
      const View view = program_.reach(node, operand);
      if (view.slot == Program::kScalarSlot) continue;
      const Access access{Footprint(view), operand >= node.input_count, mark_of(operand)};
      std::vector<Access>& accesses = slots_[view.slot];
      if (access.writes && view.is_dense() && node.batch < 0) {
        // Whatever conflicts with these conflicts with the new write, which is behind them.
        std::erase_if(accesses, [&](const Access& old) {
          return old.footprint.begin >= access.footprint.begin &&
                 old.footprint.end <= access.footprint.end;
        });
      }
      add(accesses, access, merge);
    }
  }

 private:
  static constexpr size_t kMaxAccesses = 16;

  template <class Merge>
  static void add(std::vector<Access>& accesses, Access access, Merge merge) {
    const bool full = accesses.size() >= kMaxAccesses;
    std::erase_if(accesses, [&](const Access& old) {
      const bool same_place = old.footprint == access.footprint;
      if (old.writes != access.writes || !(same_place || full)) return false;
      access.mark = merge(old.mark, access.mark);
      if (!same_place) {
        access.footprint.begin = std::min(access.footprint.begin, old.footprint.begin);
        access.footprint.end = std::max(access.footprint.end, old.footprint.end);
        access.footprint.period = 0;
      }
      return true;
    });
    accesses.push_back(access);
  }

  const Program& program_;
  std::vector<std::vector<Access>> slots_;
};

}  // namespace capstan
