// How long `@offload` lets a compilation go on, since it can leave the call to Julia instead. The unit is *effort*, one
// of which is about the time of evaluating a statement. It is counted, not timed, so a verdict can be reproduced.
//
// A program earns further effort by the array work that it is seen to do, and by its number of method instances, which
// Julia would have to compile too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/ir/graph.h"

namespace offload::eval {

// What one try at an evaluation has taken so far.
struct Usage {
  int64_t steps = 0;
  size_t condition_steps = 0;
  size_t ops = 0;
  size_t instances = 0;

  int64_t effort() const;
};

class Budget {
 public:
  // Without an allowance, only the evaluator's limits hold.
  // A program that `is_familiar` has earned by its instances before.
  explicit Budget(std::optional<int64_t> allowance = std::nullopt, bool is_familiar = false)
      : allowance_(allowance), is_familiar_(is_familiar) {}

  bool has_allowance() const { return allowance_.has_value(); }

  // A try starts, with a new graph.
  void start();
  // Returns whether it may go on.
  bool note(const Usage& usage, const ir::Graph& graph);
  // Whether it can pay for the machine code of a finished program with so many ops and so much work.
  bool pay_for_code(size_t ops, double work);

  // Of the allowance.
  int64_t spent() const;
  // An estimate of the operations on array elements that the last try has seen.
  double work() const { return work_; }

 private:
  bool is_kept() const { return !allowance_ || spent() <= *allowance_; }

  std::optional<int64_t> allowance_;
  bool is_familiar_;
  int64_t spent_before_ = 0;
  // Of the last try.
  int64_t effort_ = 0;
  int64_t earned_by_work_ = 0;
  int64_t earned_by_instances_ = 0;
  size_t ops_seen_ = 0;
  double work_ = 0;
};

}  // namespace offload::eval
