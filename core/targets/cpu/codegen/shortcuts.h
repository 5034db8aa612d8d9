// Where a loop's body branches for real.
//
// The IR has the arms of `x > 0 && continue` as masks and selects on all that follows. Where one outcome of a condition
// leaves little of that to do, the rest of the body is written twice, once for each outcome, and LLVM drops what each
// copy does not need.
#pragma once

#include <vector>

#include "core/analysis/guards.h"
#include "core/analysis/loop_analysis.h"

namespace offload::cpu {

// For the body of a loop, or with a null loop that of a function, where the arms of selects count too.
// The outcomes that save the most, in the order of the body's ops that define them.
std::vector<analysis::Literal> find_shortcuts(const analysis::LoopAnalysis& analysis,
                                              const analysis::Implications& implications, const ir::Region& body,
                                              const ir::Op* loop);

}  // namespace offload::cpu
