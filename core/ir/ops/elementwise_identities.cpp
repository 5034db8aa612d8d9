#include "core/ir/ops/elementwise_identities.h"

#include <algorithm>

#include "core/ir/signs.h"

namespace offload::ir {
namespace {

using enum Function;

class Simplifier {
 public:
  explicit Simplifier(const Simplification& site)
      : b_(site.b), graph_(site.graph()), operands_(site.in), result_(site.type) {}

  Simpler run(const Elementwise& op) const {
    if (op.function == kSelect) return select(operands_[0], operands_[1], operands_[2]);
    if (is_float(type(0).element)) {
      const bool tests_sign = op.function == kLt && graph_.splat(operands_[1]) == 0;
      return tests_sign && is_never_negative(graph_, operands_[0]) ? Simpler(b_.zeros(result_)) : Simpler();
    }
    std::vector<int64_t> constants;
    for (const ValueId operand : operands_) {
      if (const auto bits = graph_.splat(operand)) constants.push_back(*bits);
    }
    if (constants.size() == operands_.size()) {
      if (const auto bits = apply_to_integers(op.function, type(0).element, constants)) return b_.splat(result_, *bits);
    }
    if (operands_.size() == 2) return integer_binary(op.function, operands_[0], operands_[1]);
    const Op* inner = graph_.defined_by(op.function, operands_[0]);
    if (inner && (op.function == kNot || op.function == kNeg)) return inner->operands[0];
    return std::nullopt;
  }

 private:
  const Type& type(size_t operand) const { return graph_.type(operands_[operand]); }

  Simpler select(ValueId condition, ValueId yes, ValueId no) const {
    if (const auto known = graph_.splat(condition)) return *known != 0 ? yes : no;
    if (yes == no) return yes;
    if (const Op* inner = graph_.defined_by(kNot, condition)) return b_.select(inner->operands[0], no, yes);
    if (const Op* inner = graph_.defined_by(kSelect, yes); inner && inner->operands[0] == condition) {
      return b_.select(condition, inner->operands[1], no);
    }
    if (const Op* inner = graph_.defined_by(kSelect, no); inner && inner->operands[0] == condition) {
      return b_.select(condition, yes, inner->operands[2]);
    }
    if (result_.element != Element::kI1) return extremum(condition, yes, no);
    if (graph_.splat(no) == 0) return b_.apply(kAnd, {condition, yes});
    if (graph_.splat(yes) == 1) return b_.apply(kOr, {condition, no});
    if (graph_.splat(no) == 1) return b_.apply(kOr, {b_.apply(kNot, {condition}), yes});
    if (graph_.splat(yes) == 0) return b_.apply(kAnd, {b_.apply(kNot, {condition}), no});
    return std::nullopt;
  }

  // Base writes an integer's `min`, `max` and `clamp` with `ifelse`; as themselves they have tighter ranges.
  Simpler extremum(ValueId condition, ValueId yes, ValueId no) const {
    const Op* less = graph_.defined_by(kLt, condition);
    if (!less) less = graph_.defined_by(kLe, condition);
    if (!less || is_float(result_.element)) return std::nullopt;
    if (less->operands == Values{yes, no}) return b_.apply(kMin, {yes, no});
    if (less->operands == Values{no, yes}) return b_.apply(kMax, {yes, no});
    return std::nullopt;
  }

  bool is_complement(ValueId x, ValueId of) const {
    const Op* negation = graph_.defined_by(kNot, x);
    return negation && negation->operands[0] == of;
  }

  // Base compares a float with an integer so.
  Simpler less_or_equal(ValueId x, ValueId y) const {
    const Op* less = graph_.defined_by(kLt, x);
    const Op* equal = graph_.defined_by(kEq, y);
    if (!less || !equal || !std::ranges::is_permutation(less->operands, equal->operands)) return std::nullopt;
    return b_.apply(kLe, less->operands);
  }

  Simpler integer_binary(Function function, ValueId x, ValueId y) const {
    const Element element = type(0).element;
    const auto right = graph_.splat(y);
    if (right && right == identity(function, element)) return x;
    if (right == 0 && (function == kSub || function == kShl || function == kAshr || function == kLshr)) return x;
    if (right == 0 && (function == kMul || function == kAnd)) return y;
    if (right == 1 && (function == kRem || function == kUrem)) return b_.zeros(result_);
    if (right == 1 && (function == kDiv || function == kUdiv)) return x;
    if (right == canonical_bits(element, -1) && function == kOr) return y;
    if (x == y && (function == kAnd || function == kOr)) return x;
    if ((function == kAnd || function == kOr) && (is_complement(x, y) || is_complement(y, x))) {
      return b_.splat(result_, function == kOr ? -1 : 0);
    }
    if (const Simpler joined = function == kOr ? less_or_equal(x, y) : Simpler()) return joined;
    if (right && function == kEq && element == Element::kI1) return *right != 0 ? x : b_.apply(kNot, {x});
    if (result_.rank() > 0 || element == Element::kI1) return std::nullopt;
    if (function == kMax || function == kMin) {
      if (b_.facts().decide(kLe, x, y) == true) return function == kMin ? x : y;
      if (b_.facts().decide(kLe, y, x) == true) return function == kMin ? y : x;
    }
    if (info(function).comparison.empty()) return std::nullopt;
    const auto known = b_.facts().decide(function, x, y);
    return known ? Simpler(b_.boolean(*known)) : Simpler();
  }

  Builder& b_;
  const Graph& graph_;
  const Values& operands_;
  const Type& result_;
};

}  // namespace

Simpler simplify_elementwise(const Elementwise& op, const Simplification& site) { return Simplifier(site).run(op); }

}  // namespace offload::ir
