// What the passes that restructure loops need to know of a graph without maps.
#pragma once

#include <map>
#include <vector>

#include "core/analysis/counters.h"
#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"

namespace offload::analysis {

class LoopAnalysis {
 public:
  explicit LoopAnalysis(const ir::Graph& graph);

  const ir::Graph& graph() const { return graph_; }
  const Uses& uses() const { return uses_; }
  // With the ranges of the counters.
  const ir::IntegerFacts& facts() const { return facts_; }
  // The Whiles. Each comes before the loop that holds it.
  const std::vector<const ir::Op*>& loops() const { return loops_; }
  const Counters& counters(const ir::Op& loop) const { return counters_.at(&loop); }

  // The innermost op whose body defines a value, or null.
  const ir::Op* owner(ir::ValueId value) const { return owners_[index(value)]; }
  bool is_within(ir::ValueId value, const ir::Op& loop) const;

  // Whether the number of iterations follows from counters and from what is computed outside all loops, unless it
  // throws.
  bool is_regular(const ir::Op& loop) const;
  // Whether it would be no great waste to do a loop's work each time, even when the loop is not entered.
  bool is_usually_entered(const ir::Op& loop) const;

 private:
  void visit(const ir::Region& region, const ir::Op* owner);
  void bound_parameters(const ir::Op& op);
  void visit_loop(const ir::Op& loop);
  bool is_predictable(ir::ValueId value) const { return !owner(value) || predictable_[index(value)]; }
  std::set<std::pair<ir::ValueId, bool>> implied_by(ir::ValueId flag) const;

  const ir::Graph& graph_;
  Uses uses_;
  ir::IntegerFacts facts_;
  std::vector<const ir::Op*> loops_;
  std::map<const ir::Op*, Counters> counters_;
  std::vector<const ir::Op*> owners_;
  std::vector<bool> predictable_;
};

// A rewriter whose builder knows the ranges of the counters in the loops that it copies.
class LoopRewriter : public ir::Rewriter {
 public:
  explicit LoopRewriter(const LoopAnalysis& analysis) : Rewriter(analysis.graph()), analysis_(analysis) {}

 protected:
  const LoopAnalysis& analysis() const { return analysis_; }

  // Opens a body, with a parameter for each of the loop's.
  void open_loop(const ir::Op& loop);
  void copy_loop(const ir::Op& loop, const ir::Values& operands);

 private:
  const LoopAnalysis& analysis_;
};

}  // namespace offload::analysis
