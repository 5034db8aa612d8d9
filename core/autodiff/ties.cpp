#include "core/autodiff/ties.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

// A value without its reshapes, or a constant.
using Term = std::variant<ValueId, double>;

// The difference of two values, in one form for the usual ways of writing it.
struct Gap {
  std::pair<Term, Term> terms;
  bool is_negated = false;

  Gap negated(bool truth = true) const { return {terms, is_negated != truth}; }
};

struct Signed {
  ValueId value{};
  bool is_negated = false;
};

// How a comparison reads a gap that is zero.
enum class Reading : uint8_t { kPositive, kNegative, kBySignBit };

// The latest value that another follows from element by element. Kinks that cancel have the same one.
struct Source {
  size_t serial = 0;
  bool is_repeated = false;  // several elements may follow from one, so a kink could cancel itself
};

class TieFinder {
 public:
  TieFinder(const Graph& graph, size_t inputs) : graph_(graph), sources_(graph.value_count()) {
    const Dependence dependence(graph, graph.main.ops);
    varied_ = dependence.downstream(Unpacker(graph.main.parameters).some(inputs));
    useful_ = dependence.upstream(graph.main.yields);
    visit(graph.main);
  }

  Ties run() const {
    std::map<size_t, int> sharing;
    for (const Op* kink : kinks_) ++sharing[latest(kink->operands).serial];
    Ties ties;
    for (const Op* kink : kinks_) ties[kink->result()] = decide(*kink, sharing[latest(kink->operands).serial] == 1);
    return ties;
  }

 private:
  void visit(const Region& region) {
    for (const ValueId parameter : region.parameters) sources_[index(parameter)] = {++serials_};
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      if (op.as<While>()) visit(op.body);
      for (const ValueId result : op.results) sources_[index(result)] = source_of(op);
      if (is_kink(op) && varied_.contains(op.result()) && useful_.contains(op.result())) kinks_.push_back(&op);
      // A product with a Bool takes only the sign of its zero from the sign bit.
      const bool is_choice = applies(op, kSelect) && graph_.splat(op.operands[2]) != 0;
      if (is_choice) note_sign_bits(op.operands[0]);
      if (applies(op, kSqrt) || applies(op, kPow)) radicands_.insert(unshaped(graph_, op.operands[0]));
      if (applies(op, kMul) || applies(op, kDiv) || op.as<Dot>()) note_product(op);
      if (applies(op, kLt) || applies(op, kLe)) note_comparison(op);
    }
  }

  static bool applies(const Op& op, Function function) {
    return op.as<Elementwise>() && op.as<Elementwise>()->function == function;
  }
  static bool is_kink(const Op& op) { return applies(op, kMax) || applies(op, kMin) || applies(op, kAbs); }

  Source source_of(const Op& op) {
    if (op.as<Constant>()) return {};
    const auto* load = op.as<Load>();
    const bool repeats = op.as<Broadcast>() || op.as<Concatenate>() || op.as<Gather>() ||
                         (load && !are_distinct(load->shape, load->strides));
    const bool follows = load || op.as<Reshape>() || op.as<Convert>() || (op.as<Elementwise>() && !is_kink(op));
    if (!repeats && !follows) return {++serials_};
    const Source source = latest(op.operands);
    return {source.serial, source.is_repeated || repeats};
  }

  Source latest(const Values& operands) const {
    return sources_[index(std::ranges::max(operands, {}, [&](ValueId id) {
      const Source& source = sources_[index(id)];
      const bool is_data = source.serial > 0 && is_float(graph_.type(id).element);
      return std::tuple(varied_.contains(id), is_data, !source.is_repeated, source.serial);
    }))];
  }

  Term term(ValueId value) const {
    const auto bits = graph_.splat(value);
    return bits ? Term(float_value(graph_.type(value).element, *bits)) : Term(unshaped(graph_, value));
  }

  Gap gap(const Term& x, const Term& y) const {
    if (x.index() > y.index() || (x.index() == y.index() && y < x)) return gap(y, x).negated();
    const auto* level = get_if<double>(&y);
    const Op* op = level && x.index() == 0 ? graph_.definition(get<ValueId>(x)) : nullptr;
    if (op && applies(*op, kNeg)) return gap(term(op->operands[0]), -*level).negated();
    if (!op || *level != 0 || op->operands.size() != 2) return {{x, y}};
    if (const auto found = equals_.find(op->result()); found != equals_.end()) {
      return gap(found->second.value, 0.0).negated(found->second.is_negated);
    }
    const Term left = term(op->operands[0]);
    const Term right = term(op->operands[1]);
    const auto* constant = get_if<double>(&right);
    if (applies(*op, kSub)) return gap(left, right);
    if (constant && applies(*op, kAdd)) return gap(left, -*constant);
    if (constant && (applies(*op, kMul) || applies(*op, kDiv))) return gap(left, 0.0).negated(*constant < 0);
    return {{x, y}};
  }

  Signed without_sign(ValueId value) const {
    const Op* negation = graph_.defined_by(kNeg, unshaped(graph_, value));
    return {unshaped(graph_, negation ? negation->operands[0] : value), negation != nullptr};
  }

  // (-x) * w is another op than x * w.
  void note_product(const Op& op) {
    const Signed left = without_sign(op.operands[0]);
    const Signed right = without_sign(op.operands[1]);
    const bool is_negated = left.is_negated != right.is_negated;
    const std::tuple key(name(op.kind), graph_.type(op.result()).count(), left.value, right.value);
    const auto [first, is_new] = products_.try_emplace(key, Signed{op.result(), is_negated});
    if (is_new) return;
    equals_[op.result()] = {first->second.value, first->second.is_negated != is_negated};
    sources_[index(op.result())] = sources_[index(first->second.value)];
  }

  void note_comparison(const Op& op) {
    if (!varied_.contains(op.operands[0]) && !varied_.contains(op.operands[1])) return;
    // To ask whether max(x, 0) is positive is to ask whether x is.
    const Op* floor = applies(op, kLt) ? graph_.defined_by(kMax, op.operands[1]) : nullptr;
    const bool is_floored = floor && floor->operands[1] == op.operands[0];
    const Gap found = gap(term(op.operands[0]), term(is_floored ? floor->operands[0] : op.operands[1]));
    readings_[found.terms].insert(applies(op, kLt) != found.is_negated ? Reading::kPositive : Reading::kNegative);
  }

  // Notes the sign bits that a condition is made of.
  void note_sign_bits(ValueId condition) {
    const Op* op = graph_.defined_by<Elementwise>(unshaped(graph_, condition));
    if (!op || graph_.type(op->result()).element != Element::kI1 || !conditions_.insert(op->result()).second) return;
    for (const ValueId operand : op->operands) note_sign_bits(operand);
    const Op* bits = applies(*op, kLt) ? graph_.defined_by<Bitcast>(op->operands[0]) : nullptr;
    if (!bits || graph_.splat(op->operands[1]) != 0 || !varied_.contains(bits->operands[0])) return;
    const Gap found = gap(term(bits->operands[0]), 0.0);
    // The difference of equal numbers is 0.0, whichever comes first.
    const Reading fixed = found.is_negated ? Reading::kNegative : Reading::kPositive;
    readings_[found.terms].insert(found.terms.second == Term(0.0) ? Reading::kBySignBit : fixed);
  }

  Tie decide(const Op& kink, bool is_alone) const {
    const Values& x = kink.operands;
    const Gap lead = gap(term(x[0]), x.size() == 1 ? Term(0.0) : term(x[1])).negated(applies(kink, kMin));
    if (const auto found = readings_.find(lead.terms); found != readings_.end() && found->second.size() == 1) {
      const Reading reading = *found->second.begin();
      Tie tie{Tie::Rule::kCompared, (reading == Reading::kNegative) == lead.is_negated, std::nullopt};
      if (reading == Reading::kBySignBit) tie.unless_negative = get<ValueId>(lead.terms.first);
      return tie;
    }
    const bool has_constant = x.size() == 2 && varied_.contains(x[0]) != varied_.contains(x[1]);
    const bool may_cancel = (!is_alone || latest(x).is_repeated) && !radicands_.contains(kink.result());
    if (has_constant && !may_cancel) return {Tie::Rule::kRectifier, varied_.contains(x[1]), std::nullopt};
    return {Tie::Rule::kMean, !lead.is_negated, std::nullopt};
  }

  const Graph& graph_;
  ValueSet varied_;
  ValueSet useful_;
  ValueSet radicands_;
  std::vector<const Op*> kinks_;
  std::vector<Source> sources_;  // by value
  size_t serials_ = 0;
  std::map<std::tuple<std::string_view, int64_t, ValueId, ValueId>, Signed> products_;  // by name, size and factors
  std::map<ValueId, Signed> equals_;  // the earlier product that one equals, but for its sign
  ValueSet conditions_;               // those whose sign bits have been noted
  std::map<std::pair<Term, Term>, std::set<Reading>> readings_;
};

class SideTaker : public Rewriter {
 public:
  SideTaker(const Graph& graph, const Ties& ties, bool is_upper) : Rewriter(graph), ties_(ties), is_upper_(is_upper) {}

 private:
  void rewrite(const Op& op) override {
    copy(op);
    const auto found = op.as<Elementwise>() ? ties_.find(op.result()) : ties_.end();
    if (found == ties_.end() || found->second.rule == Tie::Rule::kRectifier) return;
    Builder& b = builder();
    const Tie& tie = found->second;
    const ValueId first = lookup(op.operands[0]);
    const std::optional<ValueId> decided = tie.emit(b, *this, b.type(first).shape);
    // The slope of such a `max` is itself a comparison, which keeps the next derivative on its side.
    if (decided == b.boolean(false) && source().defined_by(kMax, op.result())) return;
    const ValueId second = op.operands.size() == 1 ? b.apply(kNeg, {first}) : lookup(op.operands[1]);
    const ValueId wins = decided.value_or(b.boolean(tie.first_wins == is_upper_));
    bind(op.result(), b.select(b.apply(kEq, {first, second}), b.select(wins, first, second), lookup(op.result())));
  }

  const Ties& ties_;
  bool is_upper_;
};

}  // namespace

std::optional<ValueId> Tie::emit(Builder& b, const Copier& copier, const Dims& shape) const {
  if (rule == Rule::kMean) return std::nullopt;
  if (!unless_negative) return b.boolean(first_wins);
  const ValueId value = b.reshape(copier.lookup(*unless_negative), shape);
  const ValueId bits = b.add(Bitcast{integer_of_width(width(b.type(value).element))}, {value});
  const ValueId is_negative = b.apply(kLt, {bits, b.zeros(b.type(bits))});
  return first_wins ? b.apply(kNot, {is_negative}) : is_negative;
}

Ties find_ties(const Graph& graph, size_t inputs) { return TieFinder(graph, inputs).run(); }

Graph take_side(const Graph& graph, const Ties& ties, bool is_upper) { return SideTaker(graph, ties, is_upper).run(); }

}  // namespace offload::autodiff
