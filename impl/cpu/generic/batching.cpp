#include <algorithm>
#include <array>

#include "cpu/generic/generic.h"

namespace capstan::cpu {

namespace {

using Views = std::array<View, Node::kMaxOperands>;

// Sets the offsets for one index of the batch. True if an earlier index has written the same
// output.
bool move_to(int32_t index, const Call& call, Views& views) {
  const Extras& extras = *call.extras;
  bool repeats = false;
  for (int i = 0; i < extras.operand_count; ++i) views[i].offset = call.views[i].offset;
  for (auto axis = extras.batch.axes.rbegin(); axis != extras.batch.axes.rend(); ++axis) {
    const int32_t position = index % axis->extent;
    index /= axis->extent;
    repeats = repeats || (position > 0 && axis->strides[call.input_count] == 0);
    for (int i = 0; i < extras.operand_count; ++i) views[i].offset += position * axis->strides[i];
  }
  return repeats;
}

}  // namespace

const int32_t* innermost_strides(const Call& call) {
  static constexpr Batch::Axis kNone{};
  const std::vector<Batch::Axis>& axes = call.extras->batch.axes;
  return (axes.empty() ? kNone : axes.back()).strides.data();
}

void run_abreast(const Call& call, const Context& context, int32_t /*begin*/, int32_t /*end*/,
                 int32_t count) {
  call.extras->abreast(call, context, {count, innermost_strides(call)});
}

void run_once(const Call& call, const Context& context, int32_t begin, int32_t end) {
  call.extras->repeated(call, context, begin, end, 1);
}

void run_batched(const Call& call, const Context& context, int32_t begin, int32_t end) {
  const Extras& extras = *call.extras;
  const bool cuts_batch = call.axis == kBatchAxis;
  Views views;
  std::copy_n(call.views, extras.operand_count, views.begin());
  Call single = call;
  single.views = views.data();
  if (cuts_batch) single.axis = single.tied = 0;
  const int32_t first = cuts_batch ? 0 : begin;
  const int32_t last = cuts_batch ? views[call.input_count].rows : end;

  const int32_t stop = cuts_batch ? end : extras.batch.count();
  const Batch::Axis& innermost = extras.batch.axes.back();
  for (int32_t index = cuts_batch ? begin : 0; index < stop;) {
    // The offsets are worked out afresh for each run along the innermost axis.
    bool adds = move_to(index, call, views);
    const int32_t run_end =
        index + std::min(innermost.extent - index % innermost.extent, stop - index);
    if (extras.repeated != nullptr) {
      extras.repeated(single, context, first, last, run_end - index);
      index = run_end;
      continue;
    }
    while (true) {
      single.write = adds ? Write::kAccumulate : call.write;
      extras.unbatched(single, context, first, last);
      if (++index == run_end) break;
      adds = adds || innermost.strides[call.input_count] == 0;
      for (int i = 0; i < extras.operand_count; ++i) views[i].offset += innermost.strides[i];
    }
  }
}

}  // namespace capstan::cpu
