#include "core/autodiff/autodiff.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "core/autodiff/dependence.h"
#include "core/autodiff/forward.h"
#include "core/autodiff/soften_roots.h"
#include "core/autodiff/ties.h"
#include "core/autodiff/transpose.h"
#include "core/ir/closure.h"
#include "core/ir/rewriter.h"
#include "core/transforms/loops/raise_loops.h"
#include "core/transforms/loops/simplify_loops.h"
#include "core/transforms/predicate_branches.h"
#include "core/transforms/remove_dead_code.h"
#include "core/transforms/vectorize.h"

namespace offload::autodiff {
namespace {

using namespace ir;

// The ops that compute `outputs`, in order, as far back as `follows` allows.
std::vector<OpId> find_cone(const Graph& graph, const Values& outputs, const std::function<bool(const Op&)>& follows) {
  std::set<OpId> cone;
  std::set<OpId> nested;
  const std::function<void(const Op&)> note_nested = [&](const Op& op) {
    for (const OpId inner : op.body.ops) nested.insert(inner), note_nested(graph.op(inner));
  };
  for (Values pending = outputs; !pending.empty();) {
    const std::optional<OpId> id = graph.defining_op(pending.back());
    pending.pop_back();
    if (!id || nested.contains(*id) || !follows(graph.op(*id)) || !cone.insert(*id).second) continue;
    note_nested(graph.op(*id));
    graph.for_each_use(graph.op(*id), [&](ValueId used) { pending.push_back(used); });
  }
  return {cone.begin(), cone.end()};
}

class NeighbourTaker : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override { op.as<Nearby>() ? bind(op.result(), lookup(op.operands[1])) : copy(op); }
};

// The way from `inputs` to `outputs` as a graph in the form that the rules take: with selects for its branches, array
// ops for its maps and for the loops that can be those, and bounds on the loops that are left. No setting changes that
// form. The order of a sum is nothing to its derivative.
Closure isolate(const Graph& graph, const Values& inputs, const Values& outputs, size_t first) {
  const ValueSet leaves(inputs.begin(), inputs.end());
  const auto is_between = [&](const Op& op) { return index(op.result()) >= first && !leaves.contains(op.result()); };
  const Dependence dependence(graph, find_cone(graph, outputs, is_between));
  const ValueSet varied = dependence.downstream(inputs);
  check_for_obstacles(graph, dependence, varied, dependence.upstream(outputs));

  // The builder shares the copy of any other op with its original, but a loop would run twice.
  const auto is_needed = [&](const Op& op) {
    const auto varies = [&](ValueId result) { return varied.contains(result); };
    return is_between(op) && (!op.as<While>() || std::ranges::any_of(op.results, varies));
  };
  Closure closure = close_over(graph, {inputs, find_cone(graph, outputs, is_needed), outputs});
  if (closure.graph.has<Nearby>()) closure.graph = NeighbourTaker(closure.graph).run();
  using namespace transforms;
  const Graph bounded = simplify_loops(remove_dead_code(predicate_branches(std::move(closure.graph))));
  closure.graph = raise_loops_freely(remove_dead_code(vectorize(bounded)));
  return closure;
}

// What `derive` makes of the graph; or, if that is to be differentiated, of stand-ins that have the right curvature.
Values derive_for(Use use, Builder& b, const Graph& graph, size_t inputs, Purpose purpose,
                  const std::function<Values(const Graph&)>& derive) {
  if (use == Use::kFinal) return derive(graph);
  const Ties ties = find_ties(graph, inputs);
  const auto on_side = [&](bool is_upper) {
    return derive(soften_roots(take_side(graph, ties, is_upper), inputs, purpose));
  };
  Values results = on_side(true);
  if (std::ranges::none_of(ties, [](const auto& kink) { return kink.second.rule == Tie::Rule::kMean; })) return results;
  for (size_t i = 0; const ValueId lower : on_side(false)) {
    const ValueId half = b.real(b.type(lower).element, 0.5);
    ValueId& result = results[i++];
    result = b.apply(Function::kAdd, {b.apply(Function::kMul, {result, half}), b.apply(Function::kMul, {lower, half})});
  }
  return results;
}

// `arguments` are the closure's inputs, what it has captured, and the cotangents.
Values pull_back_through(Builder& b, const Closure& closure, const Values& arguments, Use use) {
  Unpacker in(arguments);
  const Values values = in.some(closure.graph.main.parameters.size());
  const Values cotangents = in.rest();
  const size_t inputs = values.size() - closure.captured.size();
  return derive_for(use, b, closure.graph, inputs, Purpose::kTranspose,
                    [&](const Graph& graph) { return emit_pullback(b, graph, inputs, values, cotangents); });
}

Values add_derivative(Builder& b, const Closure& closure, Sequence* sequence, const Values& arguments,
                      const Derivation& derive) {
  const bool communicates = sequence != nullptr && closure.graph.has<Collective>();
  return communicates ? derive_in_order(b, *sequence, arguments, derive) : derive(b, arguments);
}

}  // namespace

Values push_forward(Builder& b, const Values& inputs, const Values& tangents, const Values& outputs, Use use,
                    Sequence* sequence) {
  const size_t first = inputs.empty() ? b.graph().value_count() : index(std::ranges::min(inputs));
  const Closure closure = isolate(b.graph(), inputs, outputs, first);
  const auto push = [&](Builder& into, const Values& arguments) {
    return derive_for(use, into, closure.graph, inputs.size(), Purpose::kEvaluate, [&](const Graph& graph) {
      return inline_graph(into, linearize(graph, inputs.size(), Purpose::kEvaluate), arguments);
    });
  };
  return add_derivative(b, closure, sequence, concat(inputs, closure.captured, tangents), push);
}

Values pull_back(Builder& b, const Values& inputs, const Values& outputs, const Values& cotangents, Use use,
                 Sequence* sequence) {
  if (inputs.empty()) return {};
  const Closure closure = isolate(b.graph(), inputs, outputs, index(std::ranges::min(inputs)));
  const auto pull = [&](Builder& into, const Values& arguments) {
    return pull_back_through(into, closure, arguments, use);
  };
  return add_derivative(b, closure, sequence, concat(inputs, closure.captured, cotangents), pull);
}

Values close_custom_gradient(Builder& b, const Values& ys, const Values& xs, Values yields) {
  using enum Function;
  ValueId used = b.boolean(false);
  for (const ValueId cotangent : Values(b.innermost().parameters)) {
    const ValueId is_zero = b.apply(kEq, {cotangent, b.zeros(b.type(cotangent))});
    used = b.apply(kOr, {used, b.add(Reduce{kOr, sequence(0, b.type(cotangent).rank())}, {b.apply(kNot, {is_zero})})});
  }
  for (ValueId& yield : yields) {
    const Type& type = b.type(yield);
    const ValueId is_finite = b.apply(kLt, {b.apply(kAbs, {yield}), b.real(type.element, INFINITY)});
    yield = b.select(b.apply(kOr, {used, is_finite}), yield, b.zeros(type));
  }
  return b.close(CustomGradient{}, concat(ys, xs), std::move(yields));
}

ValueId differentiated_as(Builder& b, ValueId value, ValueId model) {
  const ValueId stopped = b.add(StopGradient{}, {value});
  b.open();
  return b.close(CustomGradient{}, {stopped, model}, {b.parameter(b.type(value))}).front();
}

Values checkpoint(Builder& b, size_t first, const Values& outputs, Use use) {
  const Graph& graph = b.graph();
  const auto is_new = [&](const Op& op) { return index(op.result()) >= first; };
  Values inputs = close_over(graph, {{}, find_cone(graph, outputs, is_new), outputs}).captured;
  std::erase_if(inputs, [&](ValueId input) { return !is_float(graph.type(input).element); });
  if (inputs.empty()) return outputs;
  const Closure closure = isolate(graph, inputs, outputs, first);

  Values stopped;
  for (const ValueId output : outputs) stopped.push_back(b.add(StopGradient{}, {output}));
  b.open();
  const Values cotangents = b.parameters(graph.types(outputs));
  Values again;
  for (const ValueId input : inputs) again.push_back(b.add(Barrier{}, concat({input}, cotangents)));
  Values yields = pull_back_through(b, closure, concat(again, closure.captured, cotangents), use);
  return b.close(CustomGradient{}, concat(stopped, inputs), std::move(yields));
}

}  // namespace offload::autodiff
