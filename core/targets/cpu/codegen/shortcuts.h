// Where a loop's body branches for real.
//
// The IR has the arms of `x > 0 && continue` as masks and selects on all that follows. Where one outcome of a condition
// leaves little of that to do, the rest of the body is written twice, once for each outcome, and LLVM drops what each
// copy does not need.
#pragma once

#include <optional>

#include "core/analysis/guards.h"
#include "core/analysis/loop_analysis.h"

namespace offload::cpu {

// The outcome that saves the most, if any saves enough. An op of the body defines its value.
std::optional<analysis::Literal> find_shortcut(const analysis::LoopAnalysis& analysis, const analysis::Implications& implications, const ir::Op& loop);

}  // namespace offload::cpu
