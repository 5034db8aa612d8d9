#include "core/passes/unroll_loops.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/ir/rewriter.h"

namespace offload::passes {
namespace {

using namespace ir;

constexpr int kTurnsAtOnce = 4;

// Other loops would not repay the time that their copies take to compile.
constexpr int64_t kMinTurns = 256;
constexpr size_t kMaxOps = 64;

bool is_short_and_scalar(const Graph& graph, const Region& body) {
  return body.ops.size() <= kMaxOps && std::ranges::all_of(body.ops, [&](OpId id) {
           const Op& op = graph.op(id);
           if (op.as<Reshape>()) return true;
           const ValueId moved = op.as<DynamicUpdate>() ? op.operands[1] : op.result();
           return (op.as<Elementwise>() || op.as<Convert>() || op.as<Bitcast>() || op.as<DynamicSlice>() ||
                   op.as<DynamicUpdate>()) &&
                  graph.type(moved).count() == 1;
         });
}

// Whether the flag of any later turn follows from integer arithmetic on the state, so that it is cheap to ask early.
bool is_foreseeable(const Graph& graph, const Region& body) {
  std::unordered_set<ValueId> needed = {body.yields[0]};
  for (size_t before = 0; before != needed.size();) {
    before = needed.size();
    for (const OpId id : body.ops | std::views::reverse) {
      const Op& op = graph.op(id);
      if (!needed.contains(op.result())) continue;
      if (op.as<DynamicSlice>() || is_float(graph.type(op.result()).element)) return false;
      needed.insert(op.operands.begin(), op.operands.end());
    }
    for (size_t i = 0; i < body.parameters.size(); ++i) {
      if (needed.contains(body.parameters[i])) needed.insert(body.yields[i]);
    }
  }
  return true;
}

class Unroller : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const auto* kind = op.as<While>();
    if (!kind || kind->most_turns < kMinTurns || !is_short_and_scalar(source(), op.body) ||
        !is_foreseeable(source(), op.body)) {
      return copy(op);
    }
    // The state of the first loop is that of the second, behind a flag of its own.
    const auto several = [&](const Values& flagged) {
      Values state(flagged.begin() + 1, flagged.end());
      for (int i = 0; i < kTurnsAtOnce; ++i) state = apply(op.body, state);
      return concat({do_several_remain(op, state)}, state);
    };
    const Values start = lookup(op.operands);
    Unpacker most(b_.loop(concat({do_several_remain(op, start)}, start), several, {kind->most_turns / kTurnsAtOnce}));
    most.one();
    const auto one = [&](const Values& state) { return apply(op.body, state); };
    bind(op.results, b_.loop(most.rest(), one, {kTurnsAtOnce - 1}));
  }

  // All of these turns but their flags is dead code.
  ValueId do_several_remain(const Op& loop, Values state) {
    ValueId remain = state[0];
    for (int i = 1; i < kTurnsAtOnce; ++i) {
      state = apply(loop.body, state);
      remain = b_.apply(Function::kAnd, {remain, state[0]});
    }
    return remain;
  }

  Builder& b_ = builder();
};

}  // namespace

Graph unroll_loops(const Graph& graph) { return Unroller(graph).run(); }

}  // namespace offload::passes
