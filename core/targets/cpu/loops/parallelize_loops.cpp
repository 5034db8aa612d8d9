#include "core/targets/cpu/loops/parallelize_loops.h"

#include "core/targets/cpu/loops/cycles.h"
#include "core/targets/cpu/loops/iteration_rewriter.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

// A While is better than Fors of fewer iterations.
constexpr int64_t kLeastBlock = 8;

class Parallelizer : public IterationRewriter {
 public:
  using IterationRewriter::IterationRewriter;

 private:
  void rewrite(const Op& op) override {
    if (!op.as<While>()) return copy(op);
    const Induction induction(analysis(), op);
    const std::optional<Independence> plan =
        induction.is_counted() ? find_independence(analysis(), op, induction) : std::nullopt;
    if (!plan || plan->states.empty()) return copy_loop(op, lookup(op.operands));
    const Values first = lookup(op.operands);
    bind(op.body.parameters, first);
    const ValueId count = induction.emit_count(b_, [&](ValueId old) { return lookup(old); });
    if (!plan->distances.empty()) return take_in_blocks(op, induction, *plan, count);
    Values last = take_side_by_side(op, induction, *plan, first, b_.select(first[0], count, b_.integer(0)));
    last[0] = b_.boolean(false);
    bind(op.results, last);
  }

  // The new state is the iterations left, and then the loop's own.
  void take_in_blocks(const Op& loop, const Induction& induction, const Independence& plan, ValueId count) {
    ValueId size = count;
    for (const auto& [distance, pace] : plan.distances) {
      const ValueId apart = Induction::emit(b_, distance, [&](ValueId old) { return lookup(old); });
      size = b_.apply(kUmin, {size, iterations_to_meet(apart, pace)});
    }
    const Values first = lookup(loop.operands);
    const ValueId is_worthwhile =
        b_.apply(kLe, {b_.apply(kMin, {count, b_.integer(is_eager() ? 2 : kLeastBlock)}), size});
    const auto take_block = [&](const Values& in) {
      const ValueId taken = b_.apply(kMin, {in[1], size});
      const ValueId left = b_.apply(kSub, {in[1], taken});
      const Values next = take_side_by_side(loop, induction, plan, {in.begin() + 2, in.end()}, taken);
      return concat({b_.apply(kLt, {b_.integer(0), left}), left}, next);
    };
    Values rest = b_.loop(concat({b_.apply(kAnd, {first[0], is_worthwhile}), count}, first), take_block);
    rest.erase(rest.begin(), rest.begin() + 2);
    rest[0] = b_.apply(kAnd, {first[0], b_.apply(kNot, {is_worthwhile})});
    copy_loop(loop, rest);
  }

  // Of two accesses so far apart, as an unsigned number. They may well meet within one iteration.
  ValueId iterations_to_meet(ValueId distance, int64_t pace) {
    const ValueId gap = b_.apply(kMax, {distance, b_.apply(kNeg, {distance})});
    const ValueId is_between = b_.apply(kUlt, {b_.integer(0), b_.apply(kUrem, {gap, b_.integer(pace)})});
    const ValueId never = b_.apply(kOr, {b_.apply(kEq, {gap, b_.integer(0)}), is_between});
    return b_.select(never, b_.integer(-1), b_.apply(kUdiv, {gap, b_.integer(pace)}));
  }

  Builder& b_ = builder();
};

}  // namespace

Graph parallelize_loops(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return Parallelizer(analysis).run();
}

}  // namespace offload::cpu
