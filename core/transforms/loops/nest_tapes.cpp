#include "core/transforms/loops/nest_tapes.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;

class TapeNester : public Rewriter {
 public:
  explicit TapeNester(const Graph& graph) : Rewriter(graph), uses_(graph) {}

 private:
  void rewrite(const Op& op) override {
    if (op.as<While>()) return rewrite_loop(op);
    if (done_.contains(&op)) return bind(op.result(), lookup(op.operands[2]));
    if (!op.as<Store>() || !starts_.contains(op.operands[0])) return copy(op);
    Values operands = lookup(op.operands);
    operands[1] = position(op);
    bind(op.result(), builder().add(op.kind, std::move(operands)));
  }

  void rewrite_loop(const Op& loop) {
    Values first;
    for (const State& state : states_of(loop)) {
      const Op* store = find_store(state);
      first.push_back(lookup(store ? store->operands[0] : state.first));
      if (store) starts_[state.parameter] = position(*store), done_.insert(store);
    }
    builder().open();
    bind(loop.body.parameters, builder().parameters(builder().graph().types(first)));
    rewrite_ops(loop.body);
    bind(loop.results, builder().close(loop.kind, std::move(first), lookup(loop.body.yields)));
  }

  // The store that takes the whole of a tape after the loop.
  const Op* find_store(const State& state) const {
    const Op* inner = uses_.of(state.parameter).size() == 1 ? source().defined_by<Store>(state.next) : nullptr;
    const bool is_tape = inner && inner->operands[0] == state.parameter && uses_.of(state.next).size() == 1 &&
                         source().defined_by<Undefined>(state.first);
    const Op* store = is_tape ? uses_.sole<Store>(state.result) : nullptr;
    if (!store || store->operands[2] != state.result) return nullptr;
    const bool is_whole = store->as<Store>()->strides == Dims{1} && source().splat(store->operands[3]) == 1;
    const ValueId target = store->operands[0];
    const bool is_ready = is_bound(target) && uses_.of(target).size() == 1 && can_compute_early(store->operands[1]);
    return is_whole && is_ready ? store : nullptr;
  }

  bool can_compute_early(ValueId value) const {
    if (is_bound(value)) return true;
    const Op& op = *source().definition(value);
    return (op.as<Constant>() || op.as<Elementwise>()) &&
           std::ranges::all_of(op.operands, [&](ValueId operand) { return can_compute_early(operand); });
  }

  ValueId compute_early(ValueId value) {
    if (!is_bound(value)) {
      for (const ValueId operand : source().definition(value)->operands) compute_early(operand);
      copy(*source().definition(value));
    }
    return lookup(value);
  }

  // Where a store starts, in the vector that has taken its own one's place.
  ValueId position(const Op& store) {
    const ValueId own = compute_early(store.operands[1]);
    const auto found = starts_.find(store.operands[0]);
    return found == starts_.end() ? own : builder().apply(Function::kAdd, {found->second, own});
  }

  const analysis::Uses uses_;
  std::unordered_map<ValueId, ValueId> starts_;  // of the tapes that have moved, by their parameters
  std::unordered_set<const Op*> done_;           // the stores that a loop has made already
};

}  // namespace

Graph nest_tapes(const Graph& graph) { return TapeNester(graph).run(); }

}  // namespace offload::transforms
