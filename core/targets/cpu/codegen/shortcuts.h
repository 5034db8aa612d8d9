// Where a loop's body branches for real.
//
// The IR has the arms of `x > 0 && continue` as masks and selects on all that follows. Where one outcome of a condition
// leaves little of that to do, the rest of the body is written twice, once for each outcome, and LLVM drops what each
// copy does not need. The same goes for the checks that end a short loop: the copy in which all pass has no trace of
// what would be thrown.
#pragma once

#include <vector>

#include "core/analysis/guards.h"
#include "core/analysis/loop_analysis.h"

namespace offload::cpu {

struct Shortcut {
  analysis::Literal outcome;
  bool is_exit = false;  // from the loop, so that it is rare
};

// For the body of a loop, or with a null loop that of a function, where the arms of selects count too.
// The outcomes that save the most, in the order of the body's ops that define them.
std::vector<Shortcut> find_shortcuts(const analysis::LoopAnalysis& analysis, const analysis::Implications& implications,
                                     const ir::Region& body, const ir::Op* loop);

}  // namespace offload::cpu
