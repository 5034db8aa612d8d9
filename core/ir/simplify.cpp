#include "core/ir/simplify.h"

#include <algorithm>

#include "core/ir/signs.h"

namespace offload::ir {
namespace {

using enum Function;
using Simpler = std::optional<ValueId>;

class Simplifier {
 public:
  Simplifier(Builder& b, const Values& operands, const Type& result)
      : b_(b), graph_(b.graph()), operands_(operands), result_(result) {}

  Simpler operator()(const Elementwise& op) const {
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

  Simpler operator()(const Convert& op) const {
    const Element from = type(0).element;
    if (from == op.element) return operands_[0];
    if (is_float(from) || is_float(op.element)) return std::nullopt;
    if (const auto bits = graph_.splat(operands_[0])) {
      return b_.splat(result_, op.is_unsigned ? static_cast<int64_t>(zero_extend(from, *bits)) : *bits);
    }
    const Op* inner = graph_.defined_by<Convert>(operands_[0]);
    if (inner && graph_.type(inner->operands[0]) == result_ && width(from) > width(op.element)) {
      return inner->operands[0];
    }
    return std::nullopt;
  }

  Simpler operator()(const Bitcast& op) const {
    if (type(0).element == op.element) return operands_[0];
    const auto bits = graph_.splat(operands_[0]);
    if (bits && (*bits == 0 || width(type(0).element) == width(op.element))) return b_.splat(result_, *bits);
    const Op* inner = graph_.defined_by<Bitcast>(operands_[0]);
    if (inner && graph_.type(inner->operands[0]) == result_) return inner->operands[0];
    return std::nullopt;
  }

  Simpler operator()(const Reshape& op) const {
    if (const Op* inner = graph_.defined_by<Reshape>(operands_[0])) return b_.add(op, inner->operands);
    if (const Op* inner = graph_.defined_by<Constant>(operands_[0])) {
      return b_.add(Constant{result_, inner->as<Constant>()->bits});
    }
    return rearranged(type(0) == result_);
  }

  Simpler operator()(const Broadcast& op) const {
    if (type(0) == result_) return operands_[0];
    const Op* inner = graph_.defined_by<Broadcast>(operands_[0]);
    if (!inner) return std::nullopt;
    return b_.add(Broadcast{op.shape, pick(op.dims, inner->as<Broadcast>()->dims)}, inner->operands);
  }

  Simpler operator()(const Transpose& op) const {
    if (const Op* inner = graph_.defined_by<Transpose>(operands_[0])) {
      return b_.add(Transpose{pick(inner->as<Transpose>()->order, op.order)}, inner->operands);
    }
    return rearranged(std::ranges::is_sorted(op.order));
  }

  Simpler operator()(const Reverse& op) const { return rearranged(op.dims.empty()); }
  Simpler operator()(const Slice& /*op*/) const { return rearranged(type(0) == result_); }
  Simpler operator()(const Concatenate& /*op*/) const {
    return operands_.size() == 1 ? Simpler(operands_[0]) : Simpler();
  }
  Simpler operator()(const DynamicUpdate& /*op*/) const {
    return type(1) == result_ ? Simpler(operands_[1]) : Simpler();
  }
  Simpler operator()(const Reduce& op) const {
    const auto neutral = identity(op.function, result_.element);
    if (type(0).count() == 0 || graph_.splat(operands_[0]) == neutral) return b_.splat(result_, neutral.value_or(0));
    return type(0).count() == result_.count() ? Simpler(b_.reshape(operands_[0], result_.shape)) : Simpler();
  }

  Simpler operator()(const DynamicSlice& op) const {
    const Op* update = graph_.defined_by<DynamicUpdate>(operands_[0]);
    if (update && graph_.type(update->operands[1]) == result_ &&
        std::equal(operands_.begin() + 1, operands_.end(), update->operands.begin() + 2)) {
      return update->operands[1];
    }
    Slice slice{{}, Dims(op.shape.size(), 1), op.shape};
    for (size_t d = 0; d < op.shape.size(); ++d) {
      const auto start = graph_.splat(operands_[d + 1]);
      if (!start) return rearranged(type(0) == result_);
      slice.start.push_back(std::clamp<int64_t>(*start, 0, type(0).shape[d] - op.shape[d]));
    }
    return b_.add(slice, {operands_[0]});
  }

  Simpler operator()(const Load& op) const {
    if (type(0).count() == 0) return b_.zeros(result_);
    const auto offset = graph_.splat(operands_[1]);
    if (offset == 0 && covers(op.shape, op.strides)) return b_.reshape(operands_[0], op.shape);
    const Op* constant = graph_.defined_by<Constant>(operands_[0]);
    if (constant && offset && op.shape.empty() && *offset >= 0 && *offset < type(0).count()) {
      return b_.constant(result_.element, constant->as<Constant>()->bits[static_cast<size_t>(*offset)]);
    }
    const Op* store = graph_.defined_by<Store>(operands_[0]);
    if (store && store->operands[1] == operands_[1] && graph_.splat(store->operands[3]) == 1 && !op.partial &&
        store->as<Store>()->strides == op.strides && graph_.type(store->operands[2]) == result_) {
      return store->operands[2];
    }
    return rearranged(false);
  }

  Simpler operator()(const Store& op) const {
    if (type(2).count() == 0 || graph_.splat(operands_[3]) == 0) return operands_[0];
    if (graph_.splat(operands_[1]) != 0 || !covers(type(2).shape, op.strides)) return std::nullopt;
    return b_.flatten(b_.select(operands_[3], operands_[2], b_.reshape(operands_[0], type(2).shape)));
  }

  Simpler operator()(const Gather& /*op*/) const {
    return type(0).count() == 0 ? b_.zeros(result_) : rearranged(false);
  }
  Simpler operator()(const Scatter& /*op*/) const { return type(1).count() == 0 ? Simpler(operands_[0]) : Simpler(); }
  Simpler operator()(const Dot& /*op*/) const { return type(0).count() == 0 ? Simpler(b_.zeros(result_)) : Simpler(); }
  Simpler operator()(const auto& /*op*/) const { return std::nullopt; }

 private:
  const Type& type(size_t operand) const { return graph_.type(operands_[operand]); }

  static Dims pick(const Dims& from, Dims which) {
    for (int64_t& d : which) d = from[static_cast<size_t>(d)];
    return which;
  }

  // For an op whose elements are all taken from its first operand.
  Simpler rearranged(bool unchanged) const {
    if (unchanged) return operands_[0];
    const Op* inner = graph_.defined_by<Broadcast>(operands_[0]);
    if (inner && graph_.type(inner->operands[0]).rank() == 0) return b_.broadcast(inner->operands[0], result_.shape);
    return std::nullopt;
  }

  // Whether the positions are those of the first operand, in order.
  bool covers(const Dims& shape, const Dims& strides) const {
    const Dims dense = dense_strides(shape);
    for (size_t d = 0; d < shape.size(); ++d) {
      if (shape[d] > 1 && strides[d] != dense[d]) return false;
    }
    return product(shape) == type(0).count();
  }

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

std::optional<ValueId> simplify(Builder& b, const Kind& kind, const Values& operands, const Type& result) {
  if (result.count() == 0 && !holds_alternative<Broadcast>(kind)) return b.zeros(result);
  return std::visit(Simplifier(b, operands, result), kind);
}

}  // namespace offload::ir
