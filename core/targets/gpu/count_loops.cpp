#include "core/targets/gpu/count_loops.h"

#include <algorithm>

#include "core/analysis/counters.h"
#include "core/ir/rewriter.h"

namespace offload::gpu {
namespace {

using namespace analysis;
using namespace ir;

// Holding more elements than this would take longer than the wait that it saves.
constexpr int64_t kMostHeld = 1 << 20;
// An exception must not take much longer to arrive than it would have.
constexpr int64_t kMostIterations = 1 << 14;

class LoopCounter : public Rewriter {
 public:
  explicit LoopCounter(const Graph& graph) : Rewriter(graph), uses_(graph.count_uses()) {}

 private:
  void rewrite(const Op& op) override {
    const std::optional<int64_t> iterations =
        op.as<While>() && !trip_count(source(), op) ? iterations_to_take(op) : std::nullopt;
    if (!iterations) return copy(op);
    const Values first = lookup(op.operands);
    if (source().splat(op.operands[0]) == 1) return bind(op.results, count(op, first, *iterations));
    // A loop of at most one iteration stands for the branch.
    const auto entered = [&](const Values& state) {
      Values results = count(op, state, *iterations);
      results[0] = b_.boolean(false);
      return results;
    };
    bind(op.results, b_.loop(first, entered, {.most_iterations = 1}));
  }

  Values count(const Op& loop, const Values& first, int64_t iterations) {
    const bool holds_results = may_end_early(loop);
    return b_.repeat(iterations, first, [&](const Values& state) {
      Values next = apply(loop.body, state);
      for (size_t i = 0; holds_results && i < next.size(); ++i) {
        if (i == 0 || is_used(loop.results[i])) next[i] = b_.select(state[0], next[i], state[i]);
      }
      return next;
    });
  }

  std::optional<int64_t> iterations_to_take(const Op& loop) const {
    const std::optional<int64_t> iterations = planned_iterations(source(), loop);
    if (!may_end_early(loop)) return iterations;
    // The further iterations have states that Julia never reaches, from which a loop inside might not end.
    const bool has_loops =
        !find_ops<While>(source(), loop.body).empty() || !find_ops<Kernel>(source(), loop.body).empty();
    int64_t held = 0;
    for (const ValueId result : loop.results) held += is_used(result) ? source().type(result).count() : 0;
    return loop.as<While>()->is_counted && !has_loops && held <= kMostHeld && iterations <= kMostIterations
               ? iterations
               : std::nullopt;
  }

  bool may_end_early(const Op& loop) const { return conjuncts(source(), loop.body.yields[0]).size() > 1; }
  bool is_used(ValueId value) const { return uses_[index(value)] > 0; }

  Builder& b_ = builder();
  const std::vector<int> uses_;
};

}  // namespace

Graph count_loops(const Graph& graph) { return LoopCounter(graph).run(); }

}  // namespace offload::gpu
