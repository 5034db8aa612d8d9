#include "core/autodiff/order_collectives.h"

#include <algorithm>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::autodiff {
namespace {

using namespace ir;

bool is_unordered(const Op& op) { return op.as<Collective>() && op.as<Collective>()->serial == 0; }

// Differentiation leaves no branches or maps, so only loops have to pass the token on. The body of a custom gradient
// stays as it is, until some derivative applies it.
class Orderer : public Copier {
 public:
  Orderer(const Graph& graph, Builder& b, Sequence& sequence) : Copier(graph, b), sequence_(sequence) {}

 private:
  void rewrite(const Op& op) override {
    if (is_in_pullback_) return copy(op);
    if (is_unordered(op)) return order(op);
    if (op.as<While>() && holds_unordered(op)) return carry_token(op);
    is_in_pullback_ = op.as<CustomGradient>() != nullptr;
    copy(op);
    is_in_pullback_ = false;
  }

  bool holds_unordered(const Op& loop) const {
    return std::ranges::any_of(loop.body.ops, [&](OpId id) {
      const Op& op = source().op(id);
      return is_unordered(op) || (op.as<While>() && holds_unordered(op));
    });
  }

  void order(const Op& op) {
    Unpacker in(lookup(op.operands));
    in.one();
    Sequence own{sequence_.token, builder().apply(Function::kAnd, {in.one(), sequence_.happens})};
    bind(op.result(), add_collective(builder(), own, *op.as<Collective>(), in.rest()));
    sequence_.token = own.token;
  }

  void carry_token(const Op& loop) {
    const auto iteration = [&](Values state) {
      sequence_.token = state.back();
      state.pop_back();
      const Values next = apply(loop.body, state);
      return concat(next, Values{sequence_.token});
    };
    const Values results =
        builder().loop(concat(lookup(loop.operands), Values{sequence_.token}), iteration, *loop.as<While>());
    bind(loop.results, results);
    sequence_.token = results.back();
  }

  Sequence& sequence_;
  bool is_in_pullback_ = false;
};

}  // namespace

ValueId add_collective(Builder& b, Sequence& sequence, Collective kind, const Values& rest) {
  const Values operands = concat({sequence.token, sequence.happens}, rest);
  kind.serial = static_cast<int64_t>(b.graph().op_count()) + 1;
  const ValueId array = b.add(kind, operands);
  kind.gives_token = true;
  sequence.token = b.add(kind, operands);
  return array;
}

Values derive_in_order(Builder& b, Sequence& sequence, const Values& arguments, const Derivation& derive) {
  Builder apart;
  Values results = derive(apart, apart.inputs(b.graph().types(arguments)));
  const Graph derived = transforms::remove_dead_code(std::move(apart).finish(std::move(results)));
  return Orderer(derived, b, sequence).apply(derived.main, arguments);
}

}  // namespace offload::autodiff
