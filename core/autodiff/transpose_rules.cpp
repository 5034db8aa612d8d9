#include "core/autodiff/transpose_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

class TransposeRules {
 public:
  TransposeRules(Builder& b, LinearOp& op, size_t i, ValueId cotangent, Tangent so_far)
      : b_(b), op_(op), i_(i), type_(op.operand_type(i)), ct_(cotangent), so_far_(so_far) {}

  ValueId operator()(const Elementwise& op) const {
    if (op.function == kAdd) return plus(ct_);
    if (op.function == kNeg) return plus(b_.apply(kNeg, {ct_}));
    if (op.function == kScale) return plus(scaled(op_.primal(1 - i_)));
    if (op.function != kSelect) throw Error(fmt::format("{} is not linear", name(op.function)));
    const ValueId zeros = b_.zeros(type_);
    return plus(i_ == 1 ? b_.select(op_.primal(0), ct_, zeros) : b_.select(op_.primal(0), zeros, ct_));
  }

  ValueId operator()(const Convert& /*op*/) const { return plus(b_.add(Convert{type_.element}, {ct_})); }
  ValueId operator()(const Reshape& /*op*/) const { return plus(b_.reshape(ct_, type_.shape)); }
  ValueId operator()(const Reverse& op) const { return plus(b_.add(op, {ct_})); }

  ValueId operator()(const Broadcast& op) const {
    return plus(b_.add(Reduce{kAdd, other_dims(op.dims, std::ssize(op.shape))}, {ct_}));
  }

  ValueId operator()(const Reduce& op) const {
    return plus(b_.add(Broadcast{type_.shape, other_dims(op.dims, type_.rank())}, {ct_}));
  }

  ValueId operator()(const Transpose& op) const {
    Transpose inverse = op;
    for (int64_t d = 0; const int64_t from : op.order) inverse.order[static_cast<size_t>(from)] = d++;
    return plus(b_.add(inverse, {ct_}));
  }

  ValueId operator()(const Slice& op) const {
    Dims strides = dense_strides(type_.shape);
    int64_t offset = 0;
    for (size_t d = 0; d < strides.size(); ++d) {
      offset += op.start[d] * strides[d];
      strides[d] *= op.step[d];
    }
    return b_.reshape(add_at(b_.integer(offset), {op.shape, strides}, ct_), type_.shape);
  }

  ValueId operator()(const Concatenate& op) const {
    Slice part{Dims(type_.shape.size(), 0), Dims(type_.shape.size(), 1), type_.shape};
    for (size_t k = 0; k < i_; ++k) part.start[static_cast<size_t>(op.dim)] += op_.operand_type(k).size(op.dim);
    return plus(b_.add(part, {ct_}));
  }

  ValueId operator()(const Load& op) const {
    Load moving{{}, {}, op.partial};
    Reduce repeats{kAdd, {}};
    for (size_t d = 0; d < op.shape.size(); ++d) {
      if (op.strides[d] == 0) {
        repeats.dims.push_back(static_cast<int64_t>(d));
      } else {
        moving.shape.push_back(op.shape[d]);
        moving.strides.push_back(op.strides[d]);
      }
    }
    return add_at(op_.primal(1), moving, b_.add(repeats, {ct_}));
  }

  ValueId operator()(const Store& op) const {
    const Type& values = op_.operand_type(2);
    const ValueId zeros = b_.zeros(values);
    if (i_ == 0) return plus(b_.add(op, {ct_, op_.primal(1), zeros, op_.primal(3)}));
    return plus(b_.select(op_.primal(3), b_.add(Load{values.shape, op.strides}, {ct_, op_.primal(1)}), zeros));
  }

  ValueId operator()(const Gather& /*op*/) const {
    return b_.add(ScatterReduce{kAdd}, {so_far_.value_or(b_.zeros(type_)), op_.primal(1), ct_});
  }

  ValueId operator()(const Scatter& op) const {
    const ValueId at = op_.primal(1);
    if (i_ == 0) return plus(b_.add(op, {ct_, at, b_.zeros(op_.operand_type(2))}));
    if (op.distinct) return plus(gather_where(is_inside(at), at));
    const ValueId iteration = b_.positions(type_.shape, dense_strides(type_.shape));
    const ValueId nobody = b_.splat({Element::kI64, b_.type(ct_).shape}, -1);
    const ValueId last = b_.add(Gather{}, {b_.add(ScatterReduce{kMax}, {nobody, at, iteration}), at});
    return plus(gather_where(b_.apply(kAnd, {is_inside(at), b_.apply(kEq, {last, iteration})}), at));
  }

  ValueId operator()(const ScatterReduce& /*op*/) const {
    return plus(i_ == 0 ? ct_ : gather_where(is_inside(op_.primal(1)), op_.primal(1)));
  }

  ValueId operator()(const Dot& op) const {
    if (i_ == 0) return plus(b_.add(op, {ct_, flip(screen(op_.primal(1), 1))}));
    return plus(screen(b_.add(op, {flip(op_.primal(0)), ct_}), 1));
  }

  // The three convolutions are the derivatives of one trilinear form.
  ValueId operator()(const Convolution& op) const {
    const int64_t image = b_.type(ct_).rank() - 1;
    if (i_ == 0) return plus(screen(b_.add(ConvolutionInput{op, type_.shape}, {ct_, op_.primal(1)}), image));
    return plus(b_.add(ConvolutionFilter{op}, {screen(op_.primal(0), image), ct_}));
  }

  ValueId operator()(const ConvolutionInput& op) const {
    if (i_ == 0) return plus(b_.add(op.forward, {ct_, op_.primal(1)}));
    return plus(b_.add(ConvolutionFilter{op.forward}, {ct_, op_.primal(0)}));
  }

  ValueId operator()(const ConvolutionFilter& op) const {
    if (i_ == 0) return plus(b_.add(ConvolutionInput{op.forward, type_.shape}, {op_.primal(1), ct_}));
    return plus(b_.add(op.forward, {op_.primal(0), ct_}));
  }

  ValueId operator()(const ReduceWindow& op) const { return plus(b_.add(WindowScatter{op}, {b_.zeros(type_), ct_})); }

  ValueId operator()(const WindowSelect& op) const {
    return plus(b_.add(WindowScatter{op.forward}, {op_.primal(0), ct_}));
  }

  ValueId operator()(const WindowScatter& op) const {
    if (op.forward.function == kAdd) return plus(b_.add(op.forward, {ct_}));
    return plus(b_.add(WindowSelect{op.forward}, {op_.primal(0), ct_}));
  }

  template <OneOf<Constant, Iota, Bitcast, DynamicSlice, DynamicUpdate, RandomDraw, RandomSkip, While, If, Map, Barrier,
                  Variable, StopGradient, CustomGradient, Call, CustomCall, Kernel>
                K>
  ValueId operator()(const K& /*op*/) const {
    throw Error(fmt::format("{} has no transpose rule", K::kName));
  }

 private:
  ValueId plus(ValueId part) const { return so_far_ ? b_.apply(kAdd, {*so_far_, part}) : part; }

  // A cotangent that is given enters as the gradient of an inner product with it, and so as a multiple of one.
  ValueId scaled(ValueId slope) const {
    return b_.graph().splat(ct_) == float_bits(type_.element, 1) ? slope : b_.apply(kScale, {ct_, slope});
  }

  ValueId flip(ValueId matrices) const {
    return b_.add(Transpose{join({1, 0}, sequence(2, b_.type(matrices).rank() - 2))}, {matrices});
  }

  // The zeros in a product's cotangent do not hide NaNs as they do in a kScale, so that is done here for each column or
  // image. It is cheap beside a product, but would come between the kernels of a convolutional network.
  ValueId screen(ValueId x, int64_t dims) const {
    return dims == 1 || op_.is_conditional() ? hide_unused(b_, x, is_used(b_, ct_, dims)) : x;
  }

  ValueId is_inside(ValueId at) const { return b_.apply(kUlt, {at, b_.integer(b_.type(ct_).count())}); }

  ValueId gather_where(ValueId mask, ValueId at) const {
    return b_.select(mask, b_.add(Gather{}, {ct_, at}), b_.zeros(type_));
  }

  // Adds `values` to the flattened cotangent so far, at the positions that `load` reads. Those outside it are left out.
  ValueId add_at(ValueId offset, const Load& load, ValueId values) const {
    const int64_t length = type_.count();
    const ValueId target = b_.flatten(so_far_.value_or(b_.zeros(type_)));
    int64_t lowest = 0;
    int64_t extent = 1;
    for (size_t d = 0; d < load.shape.size(); ++d) {
      const int64_t reach = (load.shape[d] - 1) * load.strides[d];
      lowest += std::min<int64_t>(reach, 0);
      extent += std::abs(reach);
    }
    const ValueId start = b_.apply(kAdd, {offset, b_.integer(lowest)});
    const ValueId fits = extent <= length ? b_.apply(kUle, {start, b_.integer(length - extent)}) : b_.boolean(false);
    const bool is_all_or_none = !load.partial || extent == 1 || b_.graph().splat(fits) == 1;
    if (!is_all_or_none || !are_distinct(load.shape, load.strides)) {
      return b_.add(ScatterReduce{kAdd},
                    {target, b_.apply(kAdd, {b_.positions(load.shape, load.strides), offset}), values});
    }
    if (so_far_) values = b_.apply(kAdd, {b_.add(Load{load.shape, load.strides}, {target, offset}), values});
    return b_.add(Store{load.strides}, {target, offset, values, b_.broadcast(fits, load.shape)});
  }

  Builder& b_;
  LinearOp& op_;
  size_t i_;
  const Type& type_;
  ValueId ct_;
  Tangent so_far_;
};

}  // namespace

ValueId accumulate(Builder& b, const Kind& kind, LinearOp& op, size_t i, ValueId cotangent, Tangent so_far) {
  return std::visit(TransposeRules(b, op, i, cotangent, so_far), kind);
}

ValueId is_used(Builder& b, ValueId cotangent, int64_t dims) {
  const ValueId is_zero = b.apply(kEq, {cotangent, b.zeros(b.type(cotangent))});
  return b.add(Reduce{kOr, sequence(0, dims)}, {b.apply(kNot, {is_zero})});
}

ValueId hide_unused(Builder& b, ValueId x, ValueId used) {
  const Type& type = b.type(x);
  const int64_t rank = b.type(used).rank();
  const ValueId everywhere = b.add(Broadcast{type.shape, sequence(type.rank() - rank, rank)}, {used});
  const ValueId is_finite = b.apply(kLt, {b.apply(kAbs, {x}), b.real(type.element, INFINITY)});
  return b.select(b.apply(kOr, {everywhere, is_finite}), x, b.zeros(type));
}

}  // namespace offload::autodiff
