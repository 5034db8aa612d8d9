#include "core/autodiff/obstacles.h"

#include <unordered_map>

#include "core/ir/rules.h"

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;
using Edge = Dependence::Edge;

constexpr uint64_t kAllBits = ~uint64_t{0};

uint64_t significand_bits(Element element) { return (uint64_t{1} << fraction_width(element)) - 1; }

bool is_position(const Edge& edge) { return edge.operand == 1 && edge.op->is(Trait::kTakesPositions); }

// The bits of an op's result that depend on `bits` of one operand.
uint64_t follow(const Graph& graph, const Edge& edge, uint64_t bits) {
  if (!edge.op) return bits;
  const Op& op = *edge.op;
  if (graph.type(edge.to).element == Element::kI1 || is_position(edge)) return 0;
  if (op.as<Bitcast>() && graph.type(edge.from).shape == graph.type(edge.to).shape) return bits;
  const auto* kind = op.as<Elementwise>();
  if (!kind) return kAllBits;
  const auto constant = static_cast<uint64_t>(graph.splat(op.operands.back()).value_or(-1));
  const Function function = kind->function;
  if (function == kAnd) return bits & constant;
  if ((function == kLshr || function == kAshr) && constant < 64 &&
      bits >> (width(graph.type(edge.to).element) - 1) == 0) {
    return bits >> constant;
  }
  if (function == kShl && constant < 64) return bits << constant;
  if (function == kOr || function == kXor || function == kNot || function == kSelect) return bits;
  return function == kClz ? 0 : kAllBits;
}

}  // namespace

void check_for_obstacles(const Graph& graph, const Dependence& dependence, const ValueSet& varied,
                         const ValueSet& useful) {
  std::vector<std::pair<Edge, uint64_t>> pending;
  for (const ValueId value : varied) {
    for (const Edge& edge : dependence.edges_from(value)) {
      if (!edge.op) continue;
      if (edge.op->as<Bitcast>()) pending.emplace_back(edge, significand_bits(graph.type(value).element));
      std::string construct = obstacle(edge.op->kind, edge.operand);
      if (!construct.empty() && useful.contains(edge.to)) throw NoDerivative{edge.to, std::move(construct)};
    }
  }
  std::unordered_map<ValueId, uint64_t> tainted;
  while (!pending.empty()) {
    const auto [edge, operand_bits] = pending.back();
    pending.pop_back();
    const Element element = graph.type(edge.to).element;
    const uint64_t bits = zero_extend(element, static_cast<int64_t>(follow(graph, edge, operand_bits)));
    uint64_t& known = tainted[edge.to];
    if ((known | bits) == known) continue;
    known |= bits;
    if (is_float(element) && useful.contains(edge.to))
      throw NoDerivative{edge.to, "a float that is made from the bits of another"};
    // A float that does not matter to the derivative can still be taken apart again.
    for (const Edge& next : dependence.edges_from(edge.to)) {
      if (!is_float(element) || (next.op && next.op->as<Bitcast>())) pending.emplace_back(next, known);
    }
  }
}

}  // namespace offload::autodiff
