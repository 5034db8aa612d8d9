#include "core/targets/xla/legalize.h"

#include "core/ir/rewriter.h"
#include "core/targets/xla/exact_fma.h"

namespace offload::xla {
namespace {

using namespace ir;
using enum Function;

// XLA converts f64 to a 16-bit float by way of f32, which rounds twice.
bool rounds_twice(const Graph& graph, const Op& op) {
  const auto* convert = op.as<Convert>();
  return convert && is_float(convert->element) && width(convert->element) == 16 &&
         graph.type(op.operands[0]).element == Element::kF64;
}

class Legalizer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const auto* bitcast = op.as<Bitcast>();
    const auto* scatter = op.as<Scatter>();
    if (bitcast && bitcast->element == Element::kI1) {
      bind(op.result(), unpack(lookup(op.operands[0]), source().type(op.result()).shape));
    } else if (bitcast && source().type(op.operands[0]).element == Element::kI1) {
      bind(op.result(), pack(lookup(op.operands[0]), bitcast->element));
    } else if (scatter && !scatter->distinct) {
      bind(op.result(), scatter_last_writers(lookup(op.operands)));
    } else if (source().defined_by(kFma, op.result())) {
      bind(op.result(), exact_fma(b_, lookup(op.operands[0]), lookup(op.operands[1]), lookup(op.operands[2])));
    } else if (source().defined_by(kAtan, op.result())) {
      bind(op.result(), b_.apply(kAtan2, {lookup(op.operands[0]), b_.real(source().type(op.result()).element, 1)}));
    } else if (rounds_twice(source(), op)) {
      bind(op.result(), b_.add(op.kind, {round_to_odd(lookup(op.operands[0]))}));
    } else {
      copy(op);
    }
  }

  // The f32 next to `x` whose last bit is odd, unless one equals it. Rounding that again is as good as rounding once.
  ValueId round_to_odd(ValueId x) {
    const ValueId nearest = b_.add(Convert{Element::kF32}, {x});
    const ValueId wide = b_.apply(kAbs, {b_.add(Convert{Element::kF64}, {nearest})});
    const ValueId magnitude = b_.apply(kAbs, {x});
    const ValueId is_above = b_.apply(kLt, {magnitude, wide});
    const ValueId is_inexact = b_.apply(kOr, {is_above, b_.apply(kLt, {wide, magnitude})});
    const ValueId truncated =
        b_.apply(kSub, {b_.add(Bitcast{Element::kI32}, {nearest}), b_.add(Convert{Element::kI32}, {is_above})});
    return b_.add(Bitcast{Element::kF32}, {b_.apply(kOr, {truncated, b_.add(Convert{Element::kI32}, {is_inexact})})});
  }

  ValueId bit_numbers(Element word, const Dims& shape) { return b_.add(Convert{word}, {b_.add(Iota{shape, 0})}); }

  ValueId unpack(ValueId words, const Dims& shape) {
    const Element word = b_.type(words).element;
    const ValueId repeated = b_.add(Broadcast{shape, sequence(1, b_.type(words).rank())}, {words});
    const ValueId one = b_.constant(word, 1);
    return b_.apply(kEq, {b_.apply(kAnd, {b_.apply(kLshr, {repeated, bit_numbers(word, shape)}), one}), one});
  }

  ValueId pack(ValueId bits, Element word) {
    const ValueId placed = b_.apply(kShl, {b_.add(Convert{word}, {bits}), bit_numbers(word, b_.type(bits).shape)});
    return b_.add(Reduce{kOr, {0}}, {placed});
  }

  ValueId scatter_last_writers(const Values& in) {
    const int64_t length = b_.type(in[0]).count();
    const ValueId is_inside = b_.apply(kUlt, {in[1], b_.integer(length)});
    const ValueId is_last = b_.apply(kAnd, {is_inside, b_.is_last_writer(in[1], length)});
    return b_.add(Scatter{true}, {in[0], b_.select(is_last, in[1], b_.integer(-1)), in[2]});
  }

  Builder& b_ = builder();
};

}  // namespace

Graph legalize(Graph graph) {
  const bool has_any = graph.has<Bitcast, Convert, Scatter>() || graph.has(kFma) || graph.has(kAtan);
  return has_any ? Legalizer(graph).run() : std::move(graph);
}

}  // namespace offload::xla
