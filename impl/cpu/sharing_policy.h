#pragma once

#include <array>

namespace capstan::cpu {

// Decides by measurement whether an executor's plans run on all their threads or on one.
//
// No estimate can know that: two cores may be 40 or 400 ns apart, a virtual machine's cores move,
// and another process may take one at any time. So it times spells of runs, keeps to the faster
// way, and tries the other now and then, at a cost of a few percent at most. It is one choice for
// all plans, since each plan finds its data where the last one left it. Results are the same
// either way.
class SharingPolicy {
 public:
  // Whether any plan has had threads. From then on the others are timed too, since they pay for
  // the data that those leave on other cores.
  bool has_a_choice() const { return threads_ > 1; }
  // Call before each run. A plan is known by its estimate, since addresses are reused.
  bool shares(double plan, int threads);
  // Call after it, with the time that it took and the plan's fixed estimate for one thread.
  void record(double ns, double estimated_ns);

 private:
  void end_spell();
  void change_over(double stay_ns);

  int threads_ = 1;  // the most that a plan has had
  bool sharing_ = true;
  // Time taken over time estimated, alone and sharing; 0 until it has been measured.
  std::array<double, 2> pace_{};
  double paced_plan_ = 0;  // that started those spells

  // A spell covers whole rounds of the caller's loop, so that spells compare.
  double first_plan_ = 0;
  double spell_ns_ = 0;
  double spell_estimate_ns_ = 0;
  int spell_runs_ = 0;

  int spells_ = 0;  // since the last change. The first only warms the caches
  double stayed_ns_ = 0;
  double stay_ns_ = 0;      // before trying the other way
  double patience_ns_ = 0;  // the least such stay after the last setback
};

}  // namespace capstan::cpu
