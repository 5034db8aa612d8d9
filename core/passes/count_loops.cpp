#include "core/passes/count_loops.h"

#include <algorithm>

#include "core/ir/counters.h"
#include "core/ir/rewriter.h"

namespace offload::passes {
namespace {

using namespace ir;
using enum Function;

// Holding more elements than this would take longer than the wait that it saves.
constexpr int64_t kMostHeld = 1 << 20;
// An exception must not take much longer to arrive than it would have.
constexpr int64_t kMostTurns = 1 << 14;

class LoopCounter : public Rewriter {
 public:
  explicit LoopCounter(const Graph& graph) : Rewriter(graph), uses_(graph.count_uses()) {}

 private:
  void rewrite(const Op& op) override {
    const std::optional<int64_t> turns = op.as<While>() ? turns_to_take(op) : std::nullopt;
    if (!turns) return copy(op);
    const auto turn = [&](const Values& in) {
      const Values state(in.begin() + 2, in.end());
      Values next = apply(op.body, state);
      for (size_t i = 0; i < next.size(); ++i) {
        if (i == 0 || is_used(op.results[i])) next[i] = b_.select(state[0], next[i], state[i]);
      }
      return concat({b_.apply(kLt, {in[1], b_.integer(*turns)}), b_.apply(kAdd, {in[1], b_.integer(1)})}, next);
    };
    const Values all = b_.loop(concat({b_.boolean(true), b_.integer(1)}, lookup(op.operands)), turn);
    bind(op.results, {all.begin() + 2, all.end()});
  }

  // The further iterations have states that Julia never reaches, from which a loop inside might not end.
  std::optional<int64_t> turns_to_take(const Op& loop) const {
    const bool has_loops = !find_ops<While>(source(), loop.body).empty() || !find_ops<Kernel>(source(), loop.body).empty();
    if (!loop.as<While>()->is_counted || has_loops || may_be_skipped(loop) || trip_count(source(), loop)) return std::nullopt;
    int64_t held = 0;
    for (const ValueId result : loop.results) held += is_used(result) ? source().type(result).count() : 0;
    const std::optional<int64_t> turns = planned_turns(source(), loop);
    return held <= kMostHeld && turns <= kMostTurns ? turns : std::nullopt;
  }

  // A loop under a branch that is not taken must cost nothing.
  bool may_be_skipped(const Op& loop) const { return source().splat(loop.operands[0]) != 1; }
  bool is_used(ValueId value) const { return uses_[index(value)] > 0; }

  Builder& b_ = builder();
  const std::vector<int> uses_;
};

}  // namespace

Graph count_loops(const Graph& graph) { return LoopCounter(graph).run(); }

}  // namespace offload::passes
