#include "core/targets/cpu/loops/drop_dead_fills.h"

#include <algorithm>
#include <map>
#include <optional>

#include "core/targets/cpu/loops/dependences.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;

// The values that a counter is sure to take.
struct Progression {
  ValueId counter;
  int64_t first;
  int64_t step;
  int64_t count;
};

class FillDropper : public LoopRewriter {
 public:
  using LoopRewriter::LoopRewriter;

 private:
  void rewrite(const Op& op) override {
    if (!is_loop(op)) return copy(op);
    Values operands = lookup(op.operands);
    for (size_t i = op.as<For>() ? 2 : 0; const State& state : states_of(op)) {
      if (is_fill(state.first) && is_overwritten(op, state))
        operands[i] = builder().add(Undefined{source().type(state.first)});
      ++i;
    }
    if (op.as<While>()) return copy_loop(op, operands);
    open_body(op);
    rewrite_ops(op.body);
    bind(op.results, builder().close(op.kind, std::move(operands), lookup(op.body.yields)));
  }

  bool is_fill(ValueId vector) const {
    const Op* loop = source().defined_by<For>(vector);
    return loop && loop->results.size() == 1 && source().type(vector).rank() > 0 &&
           source().defined_by<Undefined>(loop->operands.back());
  }

  bool is_overwritten(const Op& loop, const State& state) const {
    const std::optional<std::vector<Access>> accesses = find_nested_accesses(analysis(), state);
    return accesses && std::ranges::all_of(*accesses, &Access::is_store) &&
           std::ranges::any_of(*accesses, [&](const Access& store) { return covers(loop, *store.op); });
  }

  // Whether the counters of the loops around a store are the digits of its position.
  bool covers(const Op& outermost, const Op& store) const {
    if (source().splat(store.operands[3]) != 1) return false;
    Affine rest = analysis().facts().affine(store.operands[1]);
    std::multimap<int64_t, int64_t> counts;  // by stride
    for (const Op* loop = &store; loop != &outermost;) {
      loop = analysis().owner(loop->result());
      const std::optional<Progression> digit = find_progression(*loop, rest);
      if (!digit) return false;
      const int64_t factor = rest.terms.extract(digit->counter).mapped();
      const int64_t stride = Affine{}.plus({digit->step, {}}, factor).constant;
      rest = rest.plus({digit->first, {}}, factor).plus({std::min<int64_t>(stride, 0), {}}, digit->count - 1);
      counts.emplace(stride < 0 ? Affine{}.plus({stride, {}}, -1).constant : stride, digit->count);
    }
    int64_t covered = 1;
    for (const auto& [stride, count] : counts) {
      if (stride != covered || __builtin_mul_overflow(covered, count, &covered)) return false;
    }
    return rest == Affine{} && covered == source().type(store.result()).count();
  }

  std::optional<Progression> find_progression(const Op& loop, const Affine& position) const {
    if (loop.as<For>()) {
      const std::optional<int64_t> count = fixed_iterations(source(), loop);
      if (!count || !position.terms.contains(loop.body.parameters[0])) return std::nullopt;
      return Progression{loop.body.parameters[0], *source().splat(loop.operands[0]), 1, *count};
    }
    const std::optional<int64_t> count = loop.as<While>() ? trip_count(source(), loop) : std::nullopt;
    if (!count) return std::nullopt;
    for (const auto& [counter, step] : analysis().counters(loop).steps) {
      const std::optional<int64_t> first = source().splat(initial_value(loop, counter));
      if (first && position.terms.contains(counter)) return Progression{counter, *first, step, *count};
    }
    return std::nullopt;
  }
};

}  // namespace

Graph drop_dead_fills(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return FillDropper(analysis).run();
}

}  // namespace offload::cpu
