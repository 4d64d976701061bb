#include "device/segments.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <unordered_map>
#include <utility>

namespace capstan::device {
namespace {

struct Stretch {
  Place place;
  std::span<const Node> nodes;
  std::shared_ptr<const UserLaunch> launch;
};

std::vector<Stretch> find_stretches(const Program& program, std::span<const Place> places) {
  const std::span nodes(program.nodes);
  size_t after_checks = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (traits_of(nodes[i].primitive).checks) after_checks = places[i] == Place::kCpu ? 0 : i + 1;
  }
  const auto side_of = [&](size_t i) {
    return places[i] == Place::kServed ? Place::kGenerated : places[i];
  };
  const auto is_served_routine = [&](size_t i) {
    return places[i] == Place::kServed && traits_of(nodes[i].primitive).is_routine;
  };
  std::vector<Stretch> stretches;
  auto next_launch = program.user_launches.begin();
  for (size_t first = 0, end = 0; first < nodes.size(); first = end) {
    Stretch& stretch = stretches.emplace_back(Stretch{side_of(first)});
    if (stretch.place == Place::kUser) {
      stretch.launch = *next_launch++;
      end += std::ranges::count_if(stretch.launch->arguments, &UserArgument::is_tensor);
    } else {
      // A device goes on past a failed check, and a vendor's routine may never return from NaN.
      bool has_check = false;
      do {
        has_check = has_check || traits_of(nodes[end].primitive).checks;
        ++end;
      } while (end < nodes.size() && end != after_checks && side_of(end) == stretch.place &&
               !(has_check && is_served_routine(end)));
    }
    stretch.nodes = nodes.subspan(first, end - first);
  }
  return stretches;
}

// By slot: whether it is a tensor, or a temporary that must have a buffer of its own.
std::vector<bool> find_shared(const Program& program, std::span<const Stretch> stretches) {
  std::vector<bool> shared(program.slots.size());
  std::fill_n(shared.begin(), program.first_temporary(), true);
  std::vector<const Stretch*> users(program.slots.size());
  for (const Stretch& stretch : stretches) {
    for (const Node& node : stretch.nodes) {
      for (const View& view : node.operands()) {
        const Stretch* const earlier = std::exchange(users[view.slot], &stretch);
        if (stretch.launch || (earlier != nullptr && earlier != &stretch)) shared[view.slot] = true;
      }
    }
  }
  return shared;
}

SlotUse::Needs needs_of(const Program& program, const Node& node, int operand) {
  if (operand < node.input_count || node.write == Write::kUpdate ||
      node.write == Write::kAccumulate || traits_of(node.primitive).scatters ||
      !program.covers_slot(node.views[operand])) {
    return SlotUse::Needs::kContents;
  }
  return node.write == Write::kAccumulateMaybeZero ? SlotUse::Needs::kContentsUnlessZero
                                                   : SlotUse::Needs::kNothing;
}

// Appends the table's entry to `kept`, and returns its place there.
template <class T>
int32_t carry_over(int32_t index, const std::vector<T>& table, std::vector<T>& kept) {
  if (index < 0) return index;
  kept.push_back(table[index]);
  return static_cast<int32_t>(kept.size() - 1);
}

Segment extract(const Program& whole, const Stretch& stretch, const std::vector<bool>& shared) {
  std::vector<int32_t> slots{Program::kScalarSlot};
  std::unordered_map<int32_t, int32_t> numbers{{Program::kScalarSlot, Program::kScalarSlot}};
  std::vector<Slot> tensors;
  std::vector<SlotUse> uses;
  for (const Node& node : stretch.nodes) {
    for (int operand = 0; operand < node.operand_count; ++operand) {
      const int32_t slot = node.views[operand].slot;
      if (slot == Program::kScalarSlot || !shared[slot]) continue;
      const auto [entry, is_new] = numbers.try_emplace(slot, slots.size());
      if (is_new) {
        slots.push_back(slot);
        tensors.push_back(whole.slots[slot]);
        uses.push_back({needs_of(whole, node, operand)});
      }
      if (operand >= node.input_count)
        uses[entry->second - Program::kFirstTensorSlot].writes = true;
    }
  }

  Program program(tensors, whole.parameter_count());
  program.scalars = whole.scalars;
  program.keeps_denormals = whole.keeps_denormals;
  program.kept_bytes = whole.kept_bytes;
  program.is_replayed = whole.is_replayed;
  if (stretch.launch) program.user_launches = {stretch.launch};
  program.nodes.assign(stretch.nodes.begin(), stretch.nodes.end());
  for (Node& node : program.nodes) {
    node.window = carry_over(node.window, whole.windows, program.windows);
    node.batch = carry_over(node.batch, whole.batches, program.batches);
    for (View& view : node.operands()) {
      const auto [entry, is_new] = numbers.try_emplace(view.slot, slots.size());
      if (is_new) {
        slots.push_back(view.slot);
        program.slots.push_back(whole.slots[view.slot]);
      }
      view.slot = entry->second;
    }
  }
  return {stretch.place, std::move(program), std::move(slots), std::move(uses)};
}

}  // namespace

std::vector<Segment> cut_into_segments(const Program& program, std::span<const Place> places) {
  const std::vector<Stretch> stretches = find_stretches(program, places);
  const std::vector<bool> shared = find_shared(program, stretches);
  std::vector<Segment> segments;
  segments.reserve(stretches.size());
  for (const Stretch& stretch : stretches) segments.push_back(extract(program, stretch, shared));
  return segments;
}

}  // namespace capstan::device
