// Deciding whether the iterations of a loop can run side by side, and whether that is worth it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "core/analysis/accesses.h"

namespace offload::transforms {

struct RaisingPlan {
  // What a state of the loop is for. No other kind lets one iteration depend on another.
  struct Counter {
    int64_t step = 0;
  };
  // The body never reads it.
  struct Result {};
  // Each iteration folds something into it, and nothing else depends on it but results.
  struct Reduction {
    ir::Function function = ir::Function::kAdd;
    std::set<ir::ValueId> partial;  // the values that are the state with something folded in
  };
  // A vector in which no iteration touches what another stores.
  struct Array {
    std::vector<analysis::Access> stores;
    std::map<const ir::Op*, std::vector<const ir::Op*>>
        seen;                 // for each load, the iteration's earlier stores to its place
    bool is_distinct = true;  // if not, there is one store and no load, or else a `tally`
    // In a sweep, iterations may meet if each only folds something into an element by this function.
    std::optional<ir::Function> tally = {};
  };
  // The rest are only for a sweep.
  // An integer to which each iteration adds something that follows from the counters, as the length of a filter's
  // result.
  struct RunningSum {};
  // What the last iteration left in it follows from the counters.
  struct Delayed {};
  using Role = std::variant<Result, Counter, Reduction, Array, RunningSum, Delayed>;

  std::vector<Role> roles;

  // Lane t is the iteration in which `Counters::tested` is `origin + t * step`. The loop may start at a later lane.
  int64_t lanes = 0;
  int64_t origin = 0;
  // One more iteration may follow, which fails the test and may lie outside the arrays. It is not a lane.
  bool has_final_iteration = false;
  // A *sweep* is a long loop of scalar code over a large array. An accelerator runs it so slowly that it is worth
  // raising even if it may stop at once, or if that takes several passes.
  bool is_sweep = false;
};

enum class Sweeps : uint8_t { kLeft, kRaised };

// The function by which an op folds one operand into the other, if the order of such folds does not matter.
std::optional<ir::Function> fold_of(const ir::Graph& graph, const ir::Op& op, bool into_first);

std::optional<RaisingPlan> plan_raising(const analysis::LoopAnalysis& analysis, const ir::Op& loop, Sweeps sweeps);

}  // namespace offload::transforms
