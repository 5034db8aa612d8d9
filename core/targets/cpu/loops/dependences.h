// What one iteration of a While passes to the next through one of its states.
#pragma once

#include <optional>
#include <vector>

#include "core/analysis/accesses.h"

namespace offload::cpu {

// The loads and stores of a vector, in the loop and in its inner loops. Nothing if anything else is done with it.
std::optional<std::vector<analysis::Access>> find_nested_accesses(const analysis::LoopAnalysis& analysis,
                                                                  const ir::State& state);

// The function that folds things into a scalar, if their order does not matter and nothing else in the loop uses it.
std::optional<ir::Function> find_fold(const analysis::LoopAnalysis& analysis, const ir::State& state);

}  // namespace offload::cpu
