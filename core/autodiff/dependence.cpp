#include "core/autodiff/dependence.h"

#include "core/ir/rules.h"

namespace offload::autodiff {

using namespace ir;

Dependence::Dependence(const Graph& graph, std::span<const OpId> ops) : graph_(graph) { record(ops); }

void Dependence::record(std::span<const OpId> ops) {
  for (const OpId id : ops) {
    const Op& op = graph_.op(id);
    if (op.is(Trait::kYieldsResults) || op.as<If>()) record(op.body.ops);
    for (size_t k = 0; op.as<If>() && k < op.body.parameters.size(); ++k) {
      connect({op.operands[1 + op.results.size() + k], op.body.parameters[k]});
    }
    for (size_t i = 0; i < op.results.size(); ++i) {
      if (op.as<While>()) {
        connect({op.operands[i], op.body.parameters[i]});
        connect({op.body.yields[i], op.body.parameters[i]});
        connect({op.body.parameters[i], op.results[i]});
      } else if (op.as<Map>()) {
        connect({op.body.yields[i], op.results[i]});
      } else if (op.as<If>()) {
        connect({op.operands[1 + i], op.results[i]});
        connect({op.body.yields[i], op.results[i]});
      } else {
        // Of a custom gradient's leading operands, each result has only its own.
        for (size_t k = 0; k < op.operands.size(); ++k) {
          if (k == i || k >= op.results.size()) connect({op.operands[k], op.results[i], &op, k});
        }
      }
    }
  }
}

void Dependence::connect(const Edge& edge) {
  leaving_[edge.from].push_back(edge);
  arriving_[edge.to].push_back(edge);
}

std::span<const Dependence::Edge> Dependence::edges_from(ValueId value) const {
  const auto found = leaving_.find(value);
  return found == leaving_.end() ? std::span<const Edge>() : found->second;
}

bool Dependence::carries_derivative(const Edge& edge) const {
  if (!is_float(graph_.type(edge.from).element) || !is_float(graph_.type(edge.to).element)) return false;
  return !edge.op || is_differentiable_in(edge.op->kind, edge.operand);
}

ValueSet Dependence::reach(Values pending, const Edges& edges, ValueId Edge::* end) const {
  ValueSet reached;
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    const auto found = edges.find(value);
    if (!reached.insert(value).second || found == edges.end()) continue;
    for (const Edge& edge : found->second) {
      if (carries_derivative(edge)) pending.push_back(edge.*end);
    }
  }
  return reached;
}

}  // namespace offload::autodiff
