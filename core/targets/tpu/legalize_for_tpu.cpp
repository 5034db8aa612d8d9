#include "core/targets/tpu/legalize_for_tpu.h"

#include <algorithm>
#include <bit>

#include "core/ir/rewriter.h"

namespace offload::tpu {
namespace {

using namespace ir;
using enum Function;

class TpuLegalizer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const Element element = source().type(op.result()).element;
    const auto* scatter = op.as<WindowScatter>();
    if (element == Element::kI64 && op.as<Dot>()) {
      bind(op.result(), multiply_and_sum(lookup(op.operands[0]), lookup(op.operands[1])));
    } else if (element == Element::kI64 && op.as<Convolution>()) {
      bind(op.result(), convolve_digits(op));
    } else if (element == Element::kF64 && scatter && scatter->forward.function != kAdd) {
      bind(op.result(), scatter_by_position(scatter->forward, lookup(op.operands[0]), lookup(op.operands[1])));
    } else {
      copy(op);
    }
  }

  // XLA fuses the three, so the products are never stored.
  ValueId multiply_and_sum(ValueId a, ValueId b) {
    const Type& right = b_.type(b);
    const Dims shape = join({b_.type(a).size(0)}, right.shape);
    const ValueId rows = b_.add(Broadcast{shape, join({0, 1}, sequence(3, right.rank() - 2))}, {a});
    const ValueId columns = b_.add(Broadcast{shape, sequence(1, right.rank())}, {b});
    return b_.add(Reduce{kAdd, {1}}, {b_.apply(kMul, {rows, columns})});
  }

  // Long multiplication, in digits so small that a window's sum of their products fits in 32 bits.
  ValueId convolve_digits(const Op& op) {
    const Type& filters = source().type(op.operands[1]);
    const auto terms = static_cast<uint64_t>(product(std::span(filters.shape).first(filters.shape.size() - 1)));
    const int64_t bits = std::max<int64_t>((32 - static_cast<int64_t>(std::bit_width(terms))) / 2, 1);
    const auto digit = [&](size_t operand, int64_t place) {
      const ValueId shifted = b_.apply(kLshr, {lookup(op.operands[operand]), b_.integer(place)});
      return b_.add(Convert{Element::kI32}, {b_.apply(kAnd, {shifted, b_.integer((int64_t{1} << bits) - 1)})});
    };
    ValueId total = b_.zeros(source().type(op.result()));
    for (int64_t i = 0; i < 64; i += bits) {
      for (int64_t j = 0; i + j < 64; j += bits) {
        const ValueId part = b_.add(Convert{Element::kI64, true}, {b_.add(op.kind, {digit(0, i), digit(1, j)})});
        total = b_.apply(kAdd, {total, b_.apply(kShl, {part, b_.integer(i + j)})});
      }
    }
    return total;
  }

  // Positions count from 1 on the way, since a window that is all padding selects a zero.
  ValueId scatter_by_position(const ReduceWindow& forward, ValueId x, ValueId values) {
    const Type& type = b_.type(x);
    const ValueId one = b_.integer(1);
    const ValueId numbers = b_.apply(kAdd, {b_.positions(type.shape, dense_strides(type.shape)), one});
    const ValueId chosen = b_.add(WindowSelect{forward}, {x, b_.add(Convert{type.element}, {numbers})});
    const ValueId positions = b_.apply(kSub, {b_.add(Convert{Element::kI64}, {chosen}), one});
    return b_.reshape(b_.add(ScatterReduce{kAdd}, {b_.flatten(b_.zeros(type)), positions, values}), type.shape);
  }

  Builder& b_ = builder();
};

}  // namespace

Graph legalize_for_tpu(const Graph& graph) { return TpuLegalizer(graph).run(); }

}  // namespace offload::tpu
