#include "core/autodiff/soften_roots.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/autodiff/autodiff.h"
#include "core/autodiff/dependence.h"
#include "core/autodiff/root_functions.h"
#include "core/ir/rewriter.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

// The root of zero is two to this power. Its square is a normal number with room to spare.
int tiny_exponent(Element element) {
  if (element == Element::kF16) return -7;
  return element == Element::kF64 ? -384 : -48;
}

// The relative error in g'(y) / y beyond which g''(y) takes its place.
constexpr double kSlopeTolerance = 0x1p-10;

// Its own copy of the graph has the softened floats, and takes everything else from an exact copy.
class RootSoftener : public Copier {
 public:
  RootSoftener(const Graph& graph, Builder& b, const Values& inputs, Purpose purpose)
      : Copier(graph, b),
        b_(b),
        exact_(graph, b),
        purpose_(purpose),
        varied_(Dependence(graph, graph.main.ops).downstream(inputs)),
        functions_(find_root_functions(graph, [&](const Op& op) { return is_root(op); })) {}

  Values run(const Values& arguments) {
    exact_.bind(source().main.parameters, arguments);
    return apply(source().main, arguments);
  }

 private:
  void rewrite(const Op& op) override {
    if (is_in_pullback_) return copy(op);
    const bool differs = has_root(op) || uses_softened(op);
    if (differs && op.as<While>()) return rewrite_loop(op);
    exact_.copy(op);
    if (!differs || !is_real(op.result())) return bind(op.results, exact_.lookup(op.results));
    if (is_root(op)) {
      bind(op.result(), soften(op));
    } else if (op.as<CustomGradient>() && op.results.size() == 1 && op.body.yields == op.body.parameters) {
      bind(op.result(), follow_model(op));
    } else {
      is_in_pullback_ = true;
      copy(op);
      is_in_pullback_ = false;
    }
    if (const auto function = functions_.find(op.result()); function != functions_.end())
      bind(op.result(), keep_curvature(function->second, lookup(op.result())));
    for (const ValueId result : op.results) softened_.insert(result);
  }

  // Beside larger terms, a tiny root is lost to rounding, and with it the part of g'(y) that is linear in y. Where that
  // has happened, g(y) is replaced by g(0) + g''(0) y^2 / 2.
  ValueId keep_curvature(const RootFunction& function, ValueId value) {
    const ValueId root = lookup(function.root);
    const Type type = b_.type(value);
    const Graph first = linearize(function.closure.graph, 1, Purpose::kEvaluate);
    const Values arguments = concat({b_.add(StopGradient{}, {root})}, lookup(function.closure.captured));
    const ValueId ones = b_.broadcast(b_.real(type.element, 1), type.shape);
    const ValueId slope = inline_graph(b_, first, concat(arguments, Values{ones})).front();
    const ValueId curvature =
        inline_graph(b_, linearize(first, 1, Purpose::kEvaluate), concat(arguments, Values{ones, ones})).front();

    const auto number = [&](double x) { return b_.real(type.element, x); };
    const auto is_below = [&](ValueId x, ValueId y) {
      return b_.apply(kLt, {b_.apply(kAbs, {x}), b_.apply(kAbs, {y})});
    };
    const ValueId negligible = number(std::ldexp(1.0, tiny_exponent(type.element) / 2));
    const ValueId error = b_.apply(kSub, {b_.apply(kDiv, {slope, arguments[0]}), curvature});
    ValueId is_lost = b_.apply(kEq, {exact_.lookup(function.root), b_.zeros(type)});
    for (const ValueId holds : {is_below(slope, negligible), is_below(negligible, curvature),
                                is_below(b_.apply(kMul, {curvature, number(kSlopeTolerance)}), error)}) {
      is_lost = b_.apply(kAnd, {is_lost, holds});
    }
    const ValueId half = b_.select(is_lost, b_.apply(kMul, {curvature, number(0.5)}), b_.zeros(type));
    const ValueId constant = inline_graph(b_, function.closure.graph, arguments).front();
    return b_.select(is_lost, b_.apply(kAdd, {constant, b_.apply(kMul, {half, b_.apply(kMul, {root, root})})}), value);
  }

  bool is_real(ValueId value) const { return is_float(source().type(value).element); }

  bool is_root(const Op& op) const {
    const bool is_power = source().defined_by(kSqrt, op.result()) || source().defined_by(kPow, op.result());
    if (!is_power) return false;
    // A stated derivative has its value from a constant.
    const Op* stop = source().defined_by<StopGradient>(op.operands[0]);
    if (!varied_.contains((stop ? stop : &op)->operands[0])) return false;
    // A constant is added to a sum of squares just to keep it from zero.
    const Op* sum = source().defined_by(kAdd, unshaped(source(), op.operands[0]));
    return !sum || source().splat(sum->operands[1]).value_or(0) <= 0;
  }

  bool has_root(const Op& op) const {
    if (!op.as<While>()) return is_root(op);
    return std::ranges::any_of(op.body.ops, [&](OpId id) { return has_root(source().op(id)); });
  }

  bool uses_softened(const Op& op) const {
    bool found = false;
    source().for_each_use(op, [&](ValueId used) { found |= softened_.contains(used); });
    return found;
  }

  ValueId soften(const Op& op) {
    const ValueId radicand = lookup(op.operands[0]);
    const Type& type = b_.type(radicand);
    const auto power_of_two = [&](int exponent) { return b_.real(type.element, std::ldexp(1.0, exponent)); };
    const int tiny = tiny_exponent(type.element);
    ValueId is_zero = b_.apply(kEq, {radicand, b_.zeros(type)});
    Values operands = lookup(op.operands);
    if (operands.size() == 2) is_zero = b_.apply(kAnd, {is_zero, b_.apply(kEq, {operands[1], power_of_two(-1)})});
    operands[0] = b_.apply(kAdd, {radicand, b_.select(is_zero, power_of_two(2 * tiny), b_.zeros(type))});
    const ValueId root = b_.add(op.kind, std::move(operands));
    if (purpose_ != Purpose::kTranspose) return root;

    // A cotangent that does not vanish with the root meets the infinite slope after all.
    b_.open();
    const ValueId cotangent = b_.parameter(type);
    const ValueId stays = b_.apply(kLt, {power_of_two(tiny / 2), b_.apply(kAbs, {cotangent})});
    const ValueId steep = b_.apply(kMul, {cotangent, b_.real(type.element, INFINITY)});
    const ValueId added = b_.select(b_.apply(kAnd, {is_zero, stays}), steep, b_.zeros(type));
    return b_.close(CustomGradient{}, {root, radicand}, {added}).front();
  }

  // A value that is differentiated as a model is softened with it.
  ValueId follow_model(const Op& op) {
    const ValueId model = lookup(op.operands[1]);
    const ValueId is_exact = b_.apply(kEq, {model, exact_.lookup(op.operands[1])});
    return differentiated_as(b_, b_.select(is_exact, lookup(op.operands[0]), model), model);
  }

  // Each float in the state gets a softened one, after all the others.
  void rewrite_loop(const Op& op) {
    const auto reals = [&](Values slots) {
      std::erase_if(slots, [&](ValueId slot) { return !is_real(slot); });
      return slots;
    };
    const auto pack = [&](const Values& slots) { return concat(exact_.lookup(slots), lookup(reals(slots))); };
    const auto unpack = [&](const Values& slots, const Values& state) {
      exact_.bind(slots, state);
      bind(slots, state);
      Unpacker in(state);
      in.some(slots.size());
      bind(reals(slots), in.rest());
      for (const ValueId slot : reals(slots)) softened_.insert(slot);
    };
    const auto iteration = [&](const Values& state) {
      unpack(op.body.parameters, state);
      rewrite_ops(op.body);
      return pack(op.body.yields);
    };
    unpack(op.results, b_.loop(pack(op.operands), iteration, *op.as<While>()));
  }

  Builder& b_;
  Copier exact_;
  Purpose purpose_;
  ValueSet varied_;
  std::unordered_map<ValueId, RootFunction> functions_;
  ValueSet softened_;  // in the source
  bool is_in_pullback_ = false;
};

}  // namespace

Graph soften_roots(const Graph& graph, size_t inputs, Purpose purpose) {
  Builder b;
  RootSoftener softener(graph, b, Unpacker(graph.main.parameters).some(inputs), purpose);
  Values results = softener.run(b.inputs(graph.types(graph.main.parameters)));
  return transforms::remove_dead_code(std::move(b).finish(std::move(results)));
}

}  // namespace offload::autodiff
