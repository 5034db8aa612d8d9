#include "core/autodiff/forward.h"

#include <algorithm>
#include <utility>

#include "core/autodiff/dependence.h"
#include "core/autodiff/obstacles.h"
#include "core/autodiff/odd_functions.h"
#include "core/autodiff/skipped_terms.h"
#include "core/autodiff/ties.h"
#include "core/autodiff/transpose.h"
#include "core/ir/closure.h"
#include "core/ir/rewriter.h"
#include "core/ir/rules/linearization.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::autodiff {
namespace {

using namespace ir;

class Linearizer : public Copier {
 public:
  Linearizer(const Graph& graph, Builder& b, const Values& inputs, Purpose purpose)
      : Copier(graph, b),
        b_(b),
        purpose_(purpose),
        varied_(Dependence(graph, graph.main.ops).downstream(inputs)),
        ties_(find_ties(graph, inputs.size())),
        tangents_(graph.value_count()) {}

  void bind_tangents(const Values& old, const Values& tangents) {
    for (size_t i = 0; i < old.size(); ++i) tangents_[index(old[i])] = tangents[i];
  }

  Values dense_tangents(Values old) {
    for (ValueId& value : old) value = tangents_[index(value)].value_or(b_.zeros(source().type(value)));
    return old;
  }

 private:
  void rewrite(const Op& op) override {
    if (std::ranges::none_of(op.results, [&](ValueId id) { return varied_.contains(id); })) return copy(op);
    if (op.as<While>()) return rewrite_loop(op);
    copy(op);
    if (op.as<CustomGradient>()) return rewrite_custom(op);
    std::vector<Tangent> tangents;
    for (const ValueId operand : op.operands) tangents.push_back(tangents_[index(operand)]);
    if (std::ranges::none_of(tangents, &Tangent::has_value)) return;
    Linearization site{b_, lookup(op.operands), lookup(op.result()), std::move(tangents)};
    if (const auto tie = ties_.find(op.result()); tie != ties_.end()) {
      site.first_wins = tie->second.emit(b_, *this, b_.type(site.result).shape);
    }
    if (source().defined_by(Function::kSelect, op.result())) {
      site.in[0] = condition_without_skips(b_, *this, source(), op, varied_).value_or(site.in[0]);
    }
    if (source().defined_by(Function::kMul, op.result())) {
      site.in = factors_beside_zero(b_, *this, source(), op, varied_);
    }
    tangents_[index(op.result())] = tangent(op.kind, site);
  }

  // Each state that varies gets a tangent, after all the others.
  void rewrite_loop(const Op& op) {
    const auto varying = [&](const Values& slots) {
      Values picked;
      for (size_t i = 0; i < slots.size(); ++i) {
        if (varied_.contains(op.results[i])) picked.push_back(slots[i]);
      }
      return picked;
    };
    const auto iteration = [&](const Values& state) {
      Unpacker in(state);
      const Values values = in.some(op.operands.size());
      bind_tangents(varying(op.body.parameters), in.rest());
      const Values next = apply(op.body, values);
      return concat(next, dense_tangents(varying(op.body.yields)));
    };
    While kind = *op.as<While>();
    kind.is_derived = true;
    Unpacker out(b_.loop(concat(lookup(op.operands), dense_tangents(varying(op.operands))), iteration, kind));
    bind(op.results, out.some(op.results.size()));
    bind_tangents(varying(op.results), out.rest());
  }

  void rewrite_custom(const Op& op) {
    Unpacker operands(op.operands);
    const Values ys = operands.some(op.results.size());
    const Values xs = operands.rest();
    const bool is_used = std::ranges::any_of(xs, [&](ValueId x) { return tangents_[index(x)].has_value(); });
    const Values added = is_used ? custom_tangents(op, dense_tangents(xs)) : Values{};
    for (size_t i = 0; i < ys.size(); ++i) {
      tangents_[index(op.results[i])] = sum(b_, tangents_[index(ys[i])], is_used ? Tangent(added[i]) : Tangent());
    }
  }

  Values custom_tangents(const Op& op, const Values& tangents) {
    const Types types = source().types(op.results);
    Values constants;
    for (const Type& type : types) {
      constants.push_back(b_.broadcast(b_.real(type.element, purpose_ == Purpose::kTranspose ? 0 : 1), type.shape));
    }
    if (purpose_ == Purpose::kTranspose) {
      b_.open();
      Values yields = apply(op.body, b_.parameters(types));
      return b_.close(op.kind, concat(constants, tangents), std::move(yields));
    }
    // The pullback is linear, so its own pullback is the pushforward. That is taken at ones, as zeros invite shortcuts.
    const auto [pullback, captured] = close_over(source(), op.body);
    const Dependence dependence(pullback, pullback.main.ops);
    try {
      check_for_obstacles(pullback, dependence,
                          dependence.downstream(Unpacker(pullback.main.parameters).some(types.size())),
                          dependence.upstream(pullback.main.yields));
    } catch (const NoDerivative& obstacle) {
      throw NoDerivative{std::nullopt, obstacle.construct + ", in a pullback"};
    }
    return emit_pullback(b_, pullback, constants.size(), concat(constants, lookup(captured)), tangents);
  }

  Builder& b_;
  Purpose purpose_;
  ValueSet varied_;
  Ties ties_;
  std::vector<Tangent> tangents_;
};

}  // namespace

Graph linearize(const Graph& graph, size_t inputs, Purpose purpose) {
  Builder b;
  const Values roots = Unpacker(graph.main.parameters).some(inputs);
  Linearizer linearizer(graph, b, roots, purpose);
  const Values parameters = b.inputs(graph.types(graph.main.parameters));
  linearizer.bind_tangents(roots, b.inputs(graph.types(roots)));
  linearizer.apply(graph.main, parameters);
  Values results = linearizer.dense_tangents(graph.main.yields);
  return transforms::remove_dead_code(std::move(b).finish(std::move(results)));
}

}  // namespace offload::autodiff
