// What `distribute_loops` can do ahead of a While, and whether that is worth it.
#pragma once

#include <optional>
#include <set>

#include "core/targets/cpu/loops/dependences.h"

namespace offload::cpu {

struct DistributionPlan {
  Induction induction;
  std::set<ir::OpId> ahead = {};
  // Those inner loops that might not end in an iteration that the While never gets to.
  std::set<const ir::Op*> unbounded = {};
  ir::Values stored = {};   // what the rest takes from that work. It computes cheaper values again
  bool knows_flag = false;  // the work ahead shows where the loop ends
  std::optional<Independence> rest = {};
  int64_t block = 0;
};

std::optional<DistributionPlan> plan_distribution(const analysis::LoopAnalysis& analysis, const ir::Op& loop);

// If a loop's checks cannot be made ahead, but the user says that its iterations are independent, they may all run
// whether or not one throws: so they would on Julia's threads. Its scalar states are then only what it ends with.
std::optional<Independence> plan_overrun(const analysis::LoopAnalysis& analysis, const ir::Op& loop);

}  // namespace offload::cpu
