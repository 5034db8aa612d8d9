// Which values of a graph flow into which, through loops and maps too.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/ir/graph.h"

namespace offload::autodiff {

using ValueSet = std::unordered_set<ir::ValueId>;

class Dependence {
 public:
  struct Edge {
    ir::ValueId from{};
    ir::ValueId to{};
    const ir::Op* op = nullptr;  // null where a value only crosses the boundary of a region
    size_t operand = 0;
  };

  Dependence(const ir::Graph& graph, std::span<const ir::OpId> ops);

  // The values that a derivative passes to from `roots`, or from to them, and the roots.
  ValueSet downstream(const ir::Values& roots) const { return reach(roots, leaving_, &Edge::to); }
  ValueSet upstream(const ir::Values& roots) const { return reach(roots, arriving_, &Edge::from); }

  std::span<const Edge> edges_from(ir::ValueId value) const;

 private:
  using Edges = std::unordered_map<ir::ValueId, std::vector<Edge>>;

  void record(std::span<const ir::OpId> ops);
  void connect(const Edge& edge);
  bool carries_derivative(const Edge& edge) const;
  ValueSet reach(ir::Values pending, const Edges& edges, ir::ValueId Edge::* end) const;

  const ir::Graph& graph_;
  Edges leaving_;
  Edges arriving_;
};

}  // namespace offload::autodiff
