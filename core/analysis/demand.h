// When each value of a region is needed.
//
// The evaluator turns a branch into selects, and ops are pure. So an arm is whatever only the selects on one condition
// need, and it can be found again by walking backwards from the region's yields. A value that is not needed may be
// anything at all, without changing a result or making a loop run longer.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "core/analysis/guards.h"

namespace offload::analysis {

// The time that an op takes, roughly, in additions of array elements.
double cost_of(const ir::Graph& graph, const ir::Op& op);

class Demand {
 public:
  // Says which of the literals that follow from a select or a store's mask are to count.
  using Filter = std::function<Guard(const ir::Op& choice, Guard implied)>;

  using Cost = double (*)(const ir::Graph&, const ir::Op&);

  Demand(const ir::Graph& graph, const Implications& implications, const ir::Region& region, Filter filter = {},
         Cost cost_of = analysis::cost_of);

  // What holds whenever the value, or any result of the op, is needed.
  Guard of(ir::ValueId value) const;
  Guard of(const ir::Op& op) const;

  // The total cost of the ops that have exactly this guard. Loops skip themselves, and do not count.
  double cost_under(const Guard& guard) const;

  // The most that the ops under any one of its literals cost, whatever other literals they have.
  double cost_under_any(const Guard& guard) const;

 private:
  void visit(const ir::Op& op, const Guard& guard);
  void visit_loop(const ir::Op& loop);
  void need(ir::ValueId value, Guard guard);

  const ir::Graph& graph_;
  const Implications& implications_;
  Filter filter_;
  std::unordered_map<ir::ValueId, Guard> guards_;
  std::map<Guard, double> costs_;
  std::map<Literal, double> literal_costs_;
};

}  // namespace offload::analysis
