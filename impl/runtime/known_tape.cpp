#include "runtime/known_tape.h"

#include <cstring>
#include <utility>

namespace capstan {

KnownTape::KnownTape(std::span<const uint8_t> tape, DecodedTape decoded,
                     std::shared_ptr<const Plan> plan)
    : bytes_(tape.begin(), tape.end()),
      names_(std::move(decoded.listing.names)),
      sites_(std::move(decoded.sites)),
      bound_(std::move(plan)) {
  for (std::string_view& name : names_) {
    const ptrdiff_t offset = name.data() - reinterpret_cast<const char*>(tape.data());
    name = {reinterpret_cast<const char*>(bytes_.data()) + offset, name.size()};
  }
}

bool KnownTape::matches(std::span<const uint8_t> tape) const {
  if (tape.size() != bytes_.size()) return false;
  size_t from = 0;
  const auto same_until = [&](size_t end) {
    return from == end || std::memcmp(&tape[from], &bytes_[from], end - from) == 0;
  };
  for (const ParameterSite& site : sites_) {
    if (!same_until(site.offset)) return false;
    from = site.offset + sizeof(int32_t);
  }
  return same_until(tape.size());
}

bool KnownTape::prepare(std::span<const uint8_t> tape, const TensorStore& store) {
  return read_parameters(tape, sites_, bound_.scalars()) &&
         bound_.plan()->admits(bound_.scalars()) &&
         (bound_at_epoch_ == store.epoch() || rebind(store));
}

bool KnownTape::rebind(const TensorStore& store) {
  for (size_t i = 0; i < names_.size(); ++i) {
    const auto [binding, buffer] = store.resolve(names_[i]);
    if (binding != bound_.plan()->bindings[i]) return false;
    bound_.bind(i, buffer);
  }
  bound_at_epoch_ = store.epoch();
  return true;
}

size_t KnownTape::approximate_bytes() const {
  constexpr size_t kSlotBytes = 40;
  // It keeps its plan alive, whatever the plan cache does.
  return bytes_.size() + names_.size() * kSlotBytes + bound_.plan()->approximate_bytes();
}

}  // namespace capstan
