#include "core/autodiff/tangent_rules.h"

#include <fmt/format.h>

#include <algorithm>

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

class TangentRules {
 public:
  TangentRules(Builder& b, const Primal& primal, const std::vector<Tangent>& tangents)
      : b_(b), x_(primal.operands), y_(primal.result), first_wins_(primal.first_wins), tangents_(tangents) {}

  Tangent operator()(const Elementwise& op) const {
    if (op.function == kAdd) return sum(b_, tangents_[0], tangents_[1]);
    if (op.function == kNeg) return f(kNeg, dense(0));
    if (op.function == kSub) return sum(b_, tangents_[0], tangents_[1] ? Tangent(f(kNeg, dense(1))) : Tangent());
    if (op.function == kSelect) return b_.select(x_[0], dense(1), dense(2));
    if (op.function == kMax || op.function == kMin) return extremum_tangent(op.function);
    // With kScale, the zero cotangent of a branch that is not taken hides whatever that branch computes.
    Tangent total;
    for (size_t i = 0; i < x_.size(); ++i) {
      const Tangent slope = tangents_[i] ? partial(op.function, i) : Tangent();
      if (slope) total = sum(b_, total, f(kScale, dense(i), *slope));
    }
    return total;
  }

  // Linear in all their float operands together.
  template <OneOf<Convert, Reshape, Broadcast, Transpose, Reverse, Slice, Concatenate, Load, Store, Gather, Scatter> K>
  Tangent operator()(const K& op) const {
    return linear(op);
  }

  // Linear in each of two operands.
  template <OneOf<Dot, Convolution, ConvolutionInput, ConvolutionFilter> K>
  Tangent operator()(const K& op) const {
    const Tangent left = tangents_[0] ? Tangent(b_.add(op, {dense(0), x_[1]})) : Tangent();
    return sum(b_, left, tangents_[1] ? Tangent(b_.add(op, {x_[0], dense(1)})) : Tangent());
  }

  template <OneOf<WindowSelect, WindowScatter> K>
  Tangent operator()(const K& op) const {
    return tangents_[1] ? Tangent(b_.add(op, {x_[0], dense(1)})) : Tangent();
  }

  Tangent operator()(const Reduce& op) const {
    if (op.function == kAdd) return linear(op);
    if (op.function == kMul) return product_tangent(op);
    return shared_tangent(op);
  }

  // Those that have no rule were seen not to matter; see obstacles.h.
  Tangent operator()(const ReduceWindow& op) const {
    if (op.function == kMul) return std::nullopt;
    return op.function == kAdd ? linear(op) : b_.add(WindowSelect{op}, {x_[0], dense(0)});
  }

  Tangent operator()(const ScatterReduce& op) const {
    if (op.function == kAdd) return linear(op);
    if (op.function == kMul) return std::nullopt;
    const ValueId wins = f(kEq, x_[2], b_.add(Gather{}, {y_, x_[1]}));
    return b_.add(Scatter{}, {dense(0), b_.select(wins, x_[1], b_.integer(-1)), dense(2)});
  }

  template <OneOf<Barrier, Variable> K>
  Tangent operator()(const K& /*op*/) const {
    return tangents_[0];
  }

  template <OneOf<Constant, Iota, Bitcast, RandomDraw, RandomSkip, StopGradient> K>
  Tangent operator()(const K& /*op*/) const {
    return std::nullopt;
  }

  template <OneOf<DynamicSlice, DynamicUpdate, While, If, Map, CustomGradient, Call, CustomCall, Kernel> K>
  Tangent operator()(const K& /*op*/) const {
    throw Error(fmt::format("{} has no tangent rule", K::kName));
  }

 private:
  ValueId f(Function function, std::same_as<ValueId> auto... in) const { return b_.apply(function, {in...}); }
  ValueId number(double value) const { return b_.real(b_.type(y_).element, value); }
  ValueId inverse(ValueId x) const { return f(kDiv, number(1), x); }
  ValueId dense(size_t i) const { return tangents_[i].value_or(b_.zeros(b_.type(x_[i]))); }

  ValueId abs_slope(ValueId x) const {
    const ValueId at_zero = first_wins_ ? at_tie(number(1), number(-1)) : number(0);
    return b_.select(f(kLt, x, number(0)), number(-1), b_.select(f(kLt, number(0), x), number(1), at_zero));
  }

  ValueId at_tie(ValueId first, ValueId second) const {
    return first_wins_ ? b_.select(*first_wins_, first, second) : f(kScale, f(kAdd, first, second), number(0.5));
  }

  ValueId extremum_tangent(Function function) const {
    // Testing the result spares keeping the first operand, which is a rectifier's input.
    const ValueId leads = function == kMax ? f(kLt, x_[1], y_) : f(kLt, y_, x_[1]);
    const ValueId untied = b_.select(leads, dense(0), dense(1));
    if (first_wins_ && b_.graph().splat(*first_wins_) == 0) return untied;
    return b_.select(f(kEq, x_[0], x_[1]), at_tie(dense(0), dense(1)), untied);
  }

  ValueId linear(const Kind& op) const {
    Values operands = x_;
    for (size_t i = 0; i < x_.size(); ++i) {
      if (is_float(b_.type(x_[i]).element)) operands[i] = dense(i);
    }
    return b_.add(op, std::move(operands));
  }

  // The derivative with respect to operand i.
  Tangent partial(Function function, size_t i) const {
    const ValueId a = x_[0];
    const ValueId b = x_.back();
    const bool is_first = i == 0;
    // clang-format off
    switch (function) {
      case kMul: case kScale: return x_[1 - i];
      case kMulAdd: return i == 2 ? number(1) : x_[1 - i];
      case kDiv: return is_first ? inverse(b) : f(kNeg, f(kDiv, y_, b));
      case kRem: return is_first ? number(1) : f(kRound, f(kDiv, f(kSub, y_, a), b));
      case kAbs: return abs_slope(a);
      case kSqrt: return f(kDiv, number(0.5), y_);
      case kExp: return y_;
      case kExpm1: return f(kExp, a);
      case kLog: return inverse(a);
      case kLog1p: return inverse(f(kAdd, a, number(1)));
      case kSin: return f(kCos, a);
      case kCos: return f(kNeg, f(kSin, a));
      case kTan: return f(kAdd, number(1), f(kMul, y_, y_));
      case kTanh: return f(kSub, number(1), f(kMul, y_, y_));
      case kAtan2: return f(kDiv, is_first ? b : f(kNeg, a), f(kAdd, f(kMul, a, a), f(kMul, b, b)));
      case kPow: return is_first ? f(kScale, b, f(kPow, a, f(kSub, b, number(1)))) : f(kScale, y_, f(kLog, a));
      case kFloor: case kCeil: case kRound: return std::nullopt;
      default: throw Error(fmt::format("{} has no tangent rule", name(function)));
    }
    // clang-format on
  }

  Dims kept_dims(const Reduce& op) const { return other_dims(op.dims, b_.type(x_[0]).rank()); }

  // The mean over the elements that attain a maximum or a minimum.
  ValueId shared_tangent(const Reduce& op) const {
    const ValueId spread = b_.add(Broadcast{b_.type(x_[0]).shape, kept_dims(op)}, {y_});
    const ValueId attains = f(kOr, f(kEq, x_[0], spread), f(kNot, f(kEq, x_[0], x_[0])));
    // A narrower float could not count them.
    const Element element = b_.type(y_).element;
    const Element wide = element == Element::kF64 ? element : Element::kF32;
    const ValueId count = b_.add(Reduce{kAdd, op.dims}, {b_.select(attains, b_.real(wide, 1), b_.real(wide, 0))});
    const ValueId share = b_.add(Convert{element}, {f(kDiv, b_.real(wide, 1), count)});
    return f(kScale, b_.add(Reduce{kAdd, op.dims}, {b_.select(attains, dense(0), number(0))}), share);
  }

  // Dividing the product by a factor fails at zeros, so the halves are multiplied together until one factor is left.
  ValueId product_tangent(const Reduce& op) const {
    const int64_t rows = b_.type(y_).count();
    const auto as_rows = [&](ValueId x) {
      return b_.reshape(b_.add(Transpose{join(kept_dims(op), op.dims)}, {x}), {rows, b_.type(x).count() / rows});
    };
    ValueId value = as_rows(x_[0]);
    ValueId tangent = as_rows(dense(0));
    for (int64_t n = b_.type(value).size(1); n > 1; n -= n / 2) {
      const auto part = [&](ValueId x, int64_t k, int64_t size) {
        return b_.add(Slice{{0, k * (n / 2)}, {1, 1}, {rows, size}}, {x});
      };
      const auto half = [&](ValueId x, int64_t k) { return part(x, k, n / 2); };
      const auto with_rest = [&](ValueId pairs, ValueId x) {
        return n % 2 == 0 ? pairs : b_.add(Concatenate{1}, {pairs, part(x, 2, 1)});
      };
      tangent = with_rest(
          f(kAdd, f(kScale, half(tangent, 0), half(value, 1)), f(kScale, half(tangent, 1), half(value, 0))), tangent);
      value = with_rest(f(kMul, half(value, 0), half(value, 1)), value);
    }
    return b_.reshape(tangent, b_.type(y_).shape);
  }

  Builder& b_;
  const Values& x_;
  ValueId y_;
  std::optional<ValueId> first_wins_;
  const std::vector<Tangent>& tangents_;
};

}  // namespace

Tangent tangent_of(Builder& b, const Kind& kind, const Primal& primal, const std::vector<Tangent>& tangents) {
  return std::visit(TangentRules(b, primal, tangents), kind);
}

Tangent sum(Builder& b, Tangent x, Tangent y) {
  if (x && y) return b.apply(kAdd, {*x, *y});
  return x ? x : y;
}

Dims other_dims(const Dims& dims, int64_t rank) {
  Dims others = sequence(0, rank);
  std::erase_if(others, [&](int64_t d) { return std::ranges::binary_search(dims, d); });
  return others;
}

}  // namespace offload::autodiff
