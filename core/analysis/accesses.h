// Which elements of a vector a loop reads and writes, and whether two accesses can meet.
#pragma once

#include <optional>
#include <vector>

#include "core/analysis/loop_analysis.h"

namespace offload::analysis {

// A Load or a Store.
struct Access {
  const ir::Op* op = nullptr;
  ir::Dims shape;
  ir::Dims strides;

  Access(const ir::Graph& graph, const ir::Op& access);

  bool is_store() const { return op->as<ir::Store>() != nullptr; }
  ir::ValueId offset() const { return op->operands[1]; }
  // Whether all its positions are in the vector, for any offset in a range.
  bool fits(const ir::Graph& graph, ir::Range offsets) const;
};

// The accesses to a loop's state number `state`, each after the stores that it sees. Nothing unless that state is a
// vector which is only ever loaded from, and stored to outside any inner loop.
std::optional<std::vector<Access>> find_accesses(const LoopAnalysis& analysis, const ir::Op& loop, size_t state);

// Whether the two have the same positions, in the same order, in any one iteration.
bool are_alike(const LoopAnalysis& analysis, const Access& a, const Access& b);

// Whether the two may have a position in common within one iteration of the loop, or in two different iterations.
bool may_meet_in_an_iteration(const LoopAnalysis& analysis, const ir::Op& loop, const Access& a, const Access& b);
bool may_meet_across_iterations(const LoopAnalysis& analysis, const ir::Op& loop, const Access& a, const Access& b);

}  // namespace offload::analysis
