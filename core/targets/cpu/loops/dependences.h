// What one iteration of a While passes to the next through one of its states.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/analysis/accesses.h"
#include "core/targets/cpu/loops/induction.h"

namespace offload::cpu {

// The loads and stores of a vector, in the loop and in its inner loops. Nothing if anything else is done with it.
std::optional<std::vector<analysis::Access>> find_nested_accesses(const analysis::LoopAnalysis& analysis,
                                                                  const ir::State& state);

// How many iterations a For takes, if its bounds are constants and it takes some.
std::optional<int64_t> fixed_iterations(const ir::Graph& graph, const ir::Op& loop);

// How the iterations of a While can be those of a For, were it not for its flag.
struct Independence {
  std::vector<ir::State> states = {};  // but for the flag and the counters
  ir::For kind = {};
  // Pairs of accesses that move at one pace, and may meet: how far apart they are, and that pace.
  std::set<std::pair<ir::Affine, int64_t>> distances = {};
};

std::optional<Independence> find_independence(const analysis::LoopAnalysis& analysis, const ir::Op& loop,
                                              const Induction& induction);

}  // namespace offload::cpu
