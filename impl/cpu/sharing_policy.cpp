#include "cpu/sharing_policy.h"

#include <algorithm>
#include <utility>

namespace capstan::cpu {
namespace {

constexpr double kWarmUpNs = 300e3;  // also wakes the workers
constexpr double kSpellNs = 1e6;
constexpr double kLongestSpellNs = 20e6;
constexpr int kRunsWithoutRound = 64;
constexpr double kShortestStayNs = 5e6;
constexpr double kLongestStayNs = 1e9;
constexpr double kSettledNs = 50e6;  // many of the system scheduler's time slices
constexpr double kStayPerLoss = 50;
constexpr double kRunNs = 50;  // what even an empty plan takes
constexpr double kMargin = 1.03;

}  // namespace

bool SharingPolicy::shares(double plan, int threads) {
  threads_ = std::max(threads_, threads);
  const bool long_enough = spell_ns_ >= (spells_ == 0 ? kWarmUpNs : kSpellNs);
  if (long_enough &&
      (plan == first_plan_ || ++spell_runs_ >= kRunsWithoutRound || spell_ns_ >= kLongestSpellNs))
    end_spell();
  if (spell_estimate_ns_ == 0) first_plan_ = plan;
  return sharing_;
}

void SharingPolicy::record(double ns, double estimated_ns) {
  spell_ns_ += ns;
  spell_estimate_ns_ += estimated_ns + kRunNs;
}

void SharingPolicy::end_spell() {
  const double ns = std::exchange(spell_ns_, 0);
  const double estimate = std::exchange(spell_estimate_ns_, 0);
  spell_runs_ = 0;
  stayed_ns_ += ns;
  if (++spells_ == 1) return;
  // The paces of different work do not compare, and without a comparison it shares.
  if (std::exchange(paced_plan_, first_plan_) != first_plan_) {
    pace_ = {};
    spells_ = 2;
    if (!sharing_) return change_over(0);
  }

  constexpr int kSpellsAveraged = 8;
  double& pace = pace_[sharing_ ? 1 : 0];
  const double other = pace_[sharing_ ? 0 : 1];
  pace += (ns / estimate - pace) / std::min(spells_ - 1, kSpellsAveraged);
  spells_ = std::min(spells_, kSpellsAveraged + 1);

  if (other > 0 && pace > kMargin * other) {
    // One setback after a good stretch is soon forgiven; each quick one makes the next wait longer.
    const bool settled = stayed_ns_ > std::max(kSettledNs, 4 * ns);
    const double loss = 2 * (std::min(pace, other * threads_) - other) * estimate;
    patience_ns_ =
        settled ? kShortestStayNs : std::clamp(4 * patience_ns_, kShortestStayNs, kLongestStayNs);
    change_over(settled ? patience_ns_ : std::max(patience_ns_, kStayPerLoss * loss));
  } else if (stayed_ns_ > (other > 0 ? stay_ns_ : kStayPerLoss * ns * (threads_ - 1))) {
    // A trial. It may win against a pace that a passing disturbance set, so it does not stay long.
    change_over(2 * kStayPerLoss * ns * threads_);
  }
}

void SharingPolicy::change_over(double stay_ns) {
  sharing_ = !sharing_;
  spells_ = 0;
  stayed_ns_ = 0;
  stay_ns_ = stay_ns;
}

}  // namespace capstan::cpu
