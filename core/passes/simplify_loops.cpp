#include "core/passes/simplify_loops.h"

#include <algorithm>
#include <map>

#include "core/ir/counters.h"
#include "core/ir/rewriter.h"

namespace offload::passes {
namespace {

using namespace ir;

class LoopSimplifier : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (!op.as<While>()) return copy(op);
    const Counters counters = find_counters(source(), op, [&](ValueId old) { return b_.facts().range(lookup(old)); });

    b_.open();
    std::map<std::pair<ValueId, ValueId>, size_t> slots;  // by first and next value
    std::vector<size_t> slot_of;
    Values operands;
    Values yields;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const auto [slot, is_new] = slots.try_emplace({op.operands[i], op.body.yields[i]}, slots.size());
      if (is_new) {
        operands.push_back(lookup(op.operands[i]));
        yields.push_back(op.body.yields[i]);
        b_.parameter(source().type(op.operands[i]));
      }
      slot_of.push_back(slot->second);
      bind(op.body.parameters[i], b_.innermost().parameters[slot->second]);
    }
    for (const auto& [parameter, range] : counters.ranges) b_.assume(lookup(parameter), range);
    rewrite_ops(op.body);
    yields = lookup(yields);

    While kind = *op.as<While>();
    if (counters.test) {
      const bool has_one_exit = without_negation(yields[0]) == without_negation(lookup(*counters.test));
      kind = {counters.most_turns, has_one_exit || (kind.is_counted && counters.limit_test)};
    }
    kind.is_counted &= kind.most_turns > 0;
    Values results = b_.close(kind, operands, yields);
    // This is how a way out that can no longer be taken becomes known to the code after the loop.
    for (size_t i = 1; i < results.size(); ++i) {
      const bool is_stop = yields[i] != yields[0] && without_negation(yields[i]) == without_negation(yields[0]);
      const ValueId last = is_stop ? b_.boolean(true) : yields[i];
      if (b_.type(last).rank() == 0 && b_.depth(last) <= b_.depth())
        results[i] = b_.select(operands[0], last, operands[i]);
    }
    for (size_t i = 0; i < op.results.size(); ++i) bind(op.results[i], results[slot_of[i]]);
  }

  ValueId without_negation(ValueId x) const {
    const Op* negation = b_.graph().defined_by(Function::kNot, x);
    return negation ? negation->operands[0] : x;
  }

  Builder& b_ = builder();
};

}  // namespace

Graph simplify_loops(const Graph& graph) { return LoopSimplifier(graph).run(); }

}  // namespace offload::passes
