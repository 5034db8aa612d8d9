#include "core/autodiff/transpose.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "core/analysis/counters.h"
#include "core/analysis/demand.h"
#include "core/autodiff/dependence.h"
#include "core/autodiff/forward.h"
#include "core/autodiff/reverse_loop.h"
#include "core/ir/closure.h"
#include "core/ir/rewriter.h"
#include "core/ir/rules/linearization.h"
#include "core/ir/rules/transposition.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::autodiff {
namespace {

using namespace ir;

// The most levels of arithmetic that a backward iteration repeats to spare the tape.
constexpr int kMaxRecomputed = 3;

// What a parameter of a linearized graph is.
enum class Role : uint8_t {
  kChanging,     // a value that some loop around the graph changes, so that keeping it costs memory in each iteration
  kCounter,      // one of those that the backward pass can count again
  kStable,       // any other value
  kLinear,       // a tangent
  kAccumulated,  // a tangent from outside the loop, whose cotangent the iterations pass on and add to
};

bool is_tangent(Role role) { return role == Role::kLinear || role == Role::kAccumulated; }

// One half of a list, by a mask.
Values pick(const Values& values, const std::vector<bool>& mask, bool wanted) {
  Values picked;
  for (size_t i = 0; i < values.size(); ++i) {
    if (mask[i] == wanted) picked.push_back(values[i]);
  }
  return picked;
}

class Transposer {
 public:
  // `loops` is how many are around the graph.
  Transposer(const Graph& graph, const std::vector<Role>& roles, int loops)
      : graph_(graph),
        loops_(loops),
        forward_(graph, f_),
        implications_(graph),
        demand_(graph, implications_, graph.main),
        cotangents_(graph.value_count()) {
    for (size_t i = 0; const ValueId parameter : graph.main.parameters) {
      const Role role = roles[i++];
      if (is_tangent(role)) tangents_.push_back(parameter);
      if (role == Role::kAccumulated) accumulated_.push_back(parameter);
      if (!is_tangent(role)) forward_.bind(parameter, f_.input(graph.type(parameter)));
      if (role == Role::kStable) stable_.insert(forward_.lookup(parameter));
      if (role == Role::kCounter) counted_.insert(forward_.lookup(parameter));
    }
    linear_ = Dependence(graph, graph.main.ops).downstream(tangents_);
  }

  Halves run(const std::vector<bool>& linear_yields) && {
    for (const OpId id : graph_.main.ops) run_forward(graph_.op(id));

    const Values seeded = concat(pick(graph_.main.yields, linear_yields, true), accumulated_);
    for (const ValueId value : seeded) add_cotangent(value, b_.input(graph_.type(value)), loops_ > 0);
    for (const OpId id : graph_.main.ops | std::views::reverse) run_backward(graph_.op(id));
    Values results = dense_cotangents(tangents_);
    Graph backward = transforms::remove_dead_code(std::move(b_).finish(std::move(results)));

    Values yields = forward_.lookup(pick(graph_.main.yields, linear_yields, false));
    const std::vector<int> uses = backward.count_uses();
    const analysis::Implications implications(backward);
    const analysis::Demand needs(backward, implications, backward.main);
    Sources sources;
    for (size_t i = 0; i < residuals_.size(); ++i) sources[backward.main.parameters[seeded.size() + i]] = residuals_[i];
    Unpacker parameters(backward.main.parameters);
    backward.main.parameters = parameters.some(seeded.size());
    for (const ValueId residual : residuals_) {
      const ValueId parameter = parameters.one();
      if (uses[index(parameter)] == 0) continue;
      backward.main.parameters.push_back(parameter);
      yields.push_back(only_if_needed(residual, backward, needs, parameter, sources));
    }
    return {transforms::remove_dead_code(std::move(f_).finish(std::move(yields))), std::move(backward)};
  }

 private:
  // From values of the backward half to those of the forward half that are equal to them, if any are.
  using Sources = std::unordered_map<ValueId, std::optional<ValueId>>;

  // A loop with tangents in its state, between its two passes.
  struct PendingLoop {
    std::vector<bool> is_linear;  // by state
    Values accumulated;
    ReversibleLoop loop;
    Values kept;
  };

  class Site : public Transposition {
   public:
    Site(Transposer& owner, const Op& op, size_t i, ValueId of_result, Tangent of_operand)
        : Transposition(owner.b_, i, of_result, of_operand), owner_(owner), op_(op) {}
    const Type& operand_type(size_t i) const override { return owner_.graph_.type(op_.operands[i]); }
    size_t operand_count() const override { return op_.operands.size(); }
    ValueId primal(size_t i) override { return owner_.recall(owner_.forward_.lookup(op_.operands[i])); }
    bool is_conditional() const override { return owner_.conditional_.contains(op_.result()); }

   private:
    Transposer& owner_;
    const Op& op_;
  };

  bool is_linear(ValueId value) const { return linear_.contains(value); }
  bool is_linear(const Op& op) const {
    return std::ranges::any_of(op.results, [&](ValueId result) { return is_linear(result); });
  }
  bool is_stable(ValueId value) const { return loops_ == 0 || stable_.contains(value); }

  void run_forward(const Op& op) {
    if (!is_linear(op)) return forward_.copy(op);
    if (!op.as<While>()) return;

    const Builder::From from(f_, op.place);
    const auto [body, captured] = close_over(graph_, op.body);
    std::vector<bool> is_linear_state;
    std::vector<Role> roles;
    for (const auto& [first, parameter, next, result] : states_of(op)) {
      is_linear_state.push_back(is_linear(result));
      const bool counts =
          graph_.type(result) == Type{Element::kI64, {}} && analysis::offset_from(graph_, parameter, next);
      roles.push_back(is_linear(result) ? Role::kLinear : counts ? Role::kCounter : Role::kChanging);
    }
    Values accumulated;
    Values fixed;
    for (const ValueId value : captured) {
      (is_linear(value) ? accumulated : fixed).push_back(is_linear(value) ? value : forward_.lookup(value));
      roles.push_back(is_linear(value)                                                ? Role::kAccumulated
                      : is_stable(fixed.back())                                       ? Role::kStable
                      : is_counted(fixed.back()) && f_.type(fixed.back()).rank() == 0 ? Role::kCounter
                                                                                      : Role::kChanging);
    }
    const Values state = forward_.lookup(pick(op.operands, is_linear_state, false));
    While kind = *op.as<While>();
    kind.is_independent = false;  // iterations that read one element now add to it
    ReversibleLoop loop(Transposer(body, roles, loops_ + 1).run(is_linear_state), state.size(), kind, loops_ > 0);
    auto [results, kept] = loop.emit_forward(f_, state, fixed);
    forward_.bind(pick(op.results, is_linear_state, false), results);
    pending_.emplace(&op, PendingLoop{is_linear_state, accumulated, std::move(loop), std::move(kept)});
  }

  void run_backward(const Op& op) {
    const Builder::From from(b_, op.place);
    const auto has_cotangent = [&](ValueId result) { return cotangents_[index(result)].has_value(); };
    if (std::ranges::none_of(op.results, has_cotangent)) return;
    if (op.as<While>()) return reverse_loop(op, pending_.at(&op));
    if (op.as<CustomGradient>()) return apply_pullback(op);
    // A store's values come first, so that they are read before the cotangent is changed in place.
    for (size_t i = op.operands.size(); i-- > 0;) {
      const ValueId operand = op.operands[i];
      if (!is_linear(operand)) continue;
      Tangent& total = cotangents_[index(operand)];
      total = accumulate_in_arm(op, i, total);
      if (conditional_.contains(op.result()) || is_branch(op)) conditional_.insert(operand);
    }
  }

  // What a costly arm adds to the cotangent of a value from outside is kept only if the arm was taken. It would be zero
  // otherwise, but this way transforms::form_branches sees that it need not be computed.
  ValueId accumulate_in_arm(const Op& op, size_t i, Tangent so_far) {
    const auto accumulate = [&](ValueId of_result) {
      Site site(*this, op, i, of_result, so_far);
      return transpose(op.kind, site);
    };
    const Type& type = graph_.type(op.operands[i]);
    const ValueId cotangent = dense_cotangents(op.results)[0];
    const analysis::Guard arm = demand_.of(op);
    // A parameter is from outside even if only this arm reads it, since its cotangent is always a result.
    const bool is_parameter = !graph_.definition(op.operands[i]);
    const analysis::Guard leaving = is_parameter ? arm : analysis::without(arm, demand_.of(op.operands[i]));
    if (demand_.cost_under_any(leaving) < transforms::kCpuBranchCost) return accumulate(cotangent);
    const ValueId is_taken = analysis::emit(b_, leaving, [&](ValueId value) { return recall(forward_.lookup(value)); });
    // A small part of an array is updated in place, which a select of the whole would undo.
    if (b_.type(cotangent).count() < type.count() && op.is(Trait::kReadsPart)) {
      return accumulate(b_.select(is_taken, cotangent, b_.zeros(b_.type(cotangent))));
    }
    const ValueId total = accumulate(cotangent);
    return b_.select(is_taken, total, so_far.value_or(b_.zeros(type)));
  }

  // A tape takes a residual in every iteration. One that only an arm reads is zero in the others, so that they need not
  // compute it.
  ValueId only_if_needed(ValueId residual, const Graph& backward, const analysis::Demand& needs, ValueId parameter,
                         Sources& sources) {
    analysis::Guard guard = needs.of(parameter);
    if (loops_ == 0 || !f_.graph().definition(residual) || needs.cost_under_any(guard) < transforms::kCpuBranchCost)
      return residual;
    std::erase_if(guard,
                  [&](const analysis::Literal& literal) { return !source_of(literal.value, backward, sources); });
    const ValueId is_read = analysis::emit(f_, guard, [&](ValueId value) { return sources.at(value).value(); });
    return f_.type(residual).rank() == 0 ? residual : f_.select(is_read, residual, f_.zeros(f_.type(residual)));
  }

  // The inverse of `recall` for a condition such as `i % 100 == 0`, of which the tape has only `i`.
  std::optional<ValueId> source_of(ValueId value, const Graph& backward, Sources& sources) {
    if (const auto [found, is_new] = sources.try_emplace(value); !is_new) return found->second;
    const Op* op = backward.definition(value);
    if (!op || op->is(Trait::kHasBody) || op->results.size() != 1 || is_float(backward.type(value).element)) return {};
    Values operands;
    for (const ValueId operand : op->operands) {
      const std::optional<ValueId> source = source_of(operand, backward, sources);
      if (!source) return {};
      operands.push_back(*source);
    }
    return sources[value] = f_.add(op->kind, std::move(operands));
  }

  // Whether the op chooses by one condition for many elements, as a branch does and a rectifier does not.
  bool is_branch(const Op& op) const {
    if (!op.as<Store>() && !graph_.defined_by(Function::kSelect, op.result())) return false;
    const ValueId condition = op.as<Store>() ? op.operands[3] : op.operands[0];
    return !graph_.splat(condition) && (graph_.type(condition).rank() == 0 || graph_.defined_by<Broadcast>(condition));
  }

  void reverse_loop(const Op& op, const PendingLoop& pending) {
    const Values carried = dense_cotangents(concat(pick(op.results, pending.is_linear, true), pending.accumulated));
    const Values results = pending.loop.emit_backward(b_, recall(pending.kept), carried);
    for (const ValueId value : pending.accumulated) cotangents_[index(value)].reset();
    for (size_t i = 0; const ValueId value : concat(pick(op.operands, pending.is_linear, true), pending.accumulated)) {
      add_cotangent(value, results[i++], true);
    }
  }

  void apply_pullback(const Op& op) {
    const auto [pullback, captured] = close_over(graph_, op.body);
    const Values cotangents = dense_cotangents(op.results);
    const Values results = inline_graph(b_, pullback, concat(cotangents, recall(forward_.lookup(captured))));
    const bool is_conditional = std::ranges::any_of(op.results, [&](ValueId id) { return conditional_.contains(id); });
    for (size_t i = 0; i < results.size(); ++i)
      add_cotangent(op.operands[op.results.size() + i], results[i], is_conditional);
  }

  void add_cotangent(ValueId value, ValueId part, bool is_conditional) {
    if (!is_linear(value)) return;
    cotangents_[index(value)] = sum(b_, cotangents_[index(value)], part);
    if (is_conditional) conditional_.insert(value);
  }

  Values dense_cotangents(Values values) {
    for (ValueId& value : values) value = cotangents_[index(value)].value_or(b_.zeros(graph_.type(value)));
    return values;
  }

  // A value of the forward part, in the backward part: computed again if that is cheaper than keeping it.
  ValueId recall(ValueId value) {
    if (const auto found = recalled_.find(value); found != recalled_.end()) return found->second;
    const Op* op = f_.graph().definition(value);
    if (op && is_cheap(*op)) return recalled_[value] = b_.add(op->kind, recall(op->operands));
    residuals_.push_back(value);
    return recalled_[value] = b_.input(f_.type(value));
  }

  Values recall(Values values) {
    for (ValueId& value : values) value = recall(value);
    return values;
  }

  // Whether a scalar, a mask or an index follows from counters and from what no loop changes. It then needs no tape at
  // all.
  bool is_counted(ValueId value) {
    for (; counted_ops_ < f_.graph().op_count(); ++counted_ops_) {
      const Op& op = f_.graph().op(static_cast<OpId>(counted_ops_));
      const auto is_free = [&](ValueId x) {
        return counted_.contains(x) || !changes(x) || f_.graph().defined_by<Constant>(x);
      };
      const bool is_plain = op.is(Trait::kPointwise | Trait::kCopies) || op.as<Bitcast>() || op.as<Iota>();
      const bool is_slight =
          f_.type(op.result()).rank() == 0 || (!is_float(f_.type(op.result()).element) && !op.is(Trait::kUpdatesPart));
      if (is_plain && is_slight && !op.as<Barrier>() && std::ranges::all_of(op.operands, is_free))
        counted_.insert(op.result());
    }
    return counted_.contains(value);
  }

  bool is_cheap(const Op& op) {
    if (op.as<Constant>() || op.as<Iota>() || op.as<Broadcast>()) return true;
    if (loops_ == 0) return false;
    if (op.as<Reshape>() || op.as<Transpose>() || is_counted(op.result())) return true;
    if (op.is(Trait::kReadsPart) && op.is(Trait::kTakesPositions)) return is_stable(op.operands[0]);
    if (is_arithmetic(op)) return sole_source(op.result(), kMaxRecomputed).has_value();
    // An index with one changing term costs no more to keep than that term, which other indices may share.
    const auto is_index = [&](ValueId operand) { return f_.type(operand) == Type{Element::kI64, {}}; };
    return op.as<Elementwise>() && std::ranges::all_of(op.operands, is_index) &&
           std::ranges::count_if(op.operands, [&](ValueId operand) { return changes(operand); }) <= 1;
  }

  bool changes(ValueId value) const { return !f_.graph().splat(value) && !is_stable(value); }

  bool is_arithmetic(const Op& op) const {
    using enum Function;
    constexpr std::array kFunctions = {kAdd, kSub, kMul, kDiv, kNeg};
    const auto* kind = op.as<Elementwise>();
    return kind && is_float(f_.type(op.result()).element) && std::ranges::count(kFunctions, kind->function) > 0;
  }

  // The one changing value that `value` follows from by at most `depth` levels of arithmetic. Keeping that costs no
  // more, and an activation and its slope, say, can share it.
  std::optional<ValueId> sole_source(ValueId value, int depth) const {
    const Op* op = f_.graph().definition(value);
    if (!op || !is_arithmetic(*op)) return value;
    std::optional<ValueId> source;
    for (const ValueId operand : op->operands) {
      if (!changes(operand)) continue;
      const std::optional<ValueId> found = depth > 0 ? sole_source(operand, depth - 1) : std::nullopt;
      if (!found || (source && source != found)) return std::nullopt;
      source = found;
    }
    return source;
  }

  const Graph& graph_;
  const int loops_;
  Builder f_;
  Builder b_;
  Copier forward_;
  const analysis::Implications implications_;
  const analysis::Demand demand_;
  Values tangents_;
  Values accumulated_;
  ValueSet linear_;
  ValueSet stable_;   // in f_
  ValueSet counted_;  // in f_
  size_t counted_ops_ = 0;
  std::map<const Op*, PendingLoop> pending_;
  std::vector<Tangent> cotangents_;
  ValueSet conditional_;
  std::unordered_map<ValueId, ValueId> recalled_;  // from f_ to b_
  Values residuals_;                               // in f_
};

}  // namespace

Values emit_pullback(Builder& b, const Graph& graph, size_t inputs, const Values& arguments, const Values& cotangents) {
  const Graph linearized = linearize(graph, inputs, Purpose::kTranspose);
  std::vector<Role> roles(arguments.size(), Role::kStable);
  roles.resize(arguments.size() + inputs, Role::kLinear);
  const auto [forward, backward] = Transposer(linearized, roles, 0).run(std::vector<bool>(cotangents.size(), true));
  return inline_graph(b, backward, concat(cotangents, inline_graph(b, forward, arguments)));
}

}  // namespace offload::autodiff
