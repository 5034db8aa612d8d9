#include "core/transforms/loops/speculate_loops.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/analysis/accesses.h"
#include "core/transforms/remove_dead_code.h"
#include "core/transforms/vectorize.h"

namespace offload::transforms {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

constexpr int64_t kBlockIterations = 32;
constexpr int64_t kMinIterations = 8 * kBlockIterations;

// With a greater one, a block would read memory that is far apart, most of it in vain.
constexpr int64_t kMaxPace = 4;

struct Speculation {
  std::map<const Op*, int64_t> paces;  // how far each load and store moves in an iteration
  std::map<size_t, const Op*> stores;  // by the state that each changes
  bool is_falling = false;             // whether the last access goes down, so that the lanes had better go backwards
};
using Speculations = std::map<const Op*, Speculation>;

std::optional<int64_t> pace_of(const LoopAnalysis& analysis, const Op& loop, const Op& access) {
  const std::map<ValueId, int64_t>& steps = analysis.counters(loop).steps;
  Affine pace;  // for its arithmetic, which wraps
  for (const auto& [value, coefficient] : analysis.facts().affine(access.operands[1]).terms) {
    if (const auto step = steps.find(value); step != steps.end()) {
      pace = pace.plus({step->second, {}}, coefficient);
    } else if (analysis.is_within(value, loop)) {
      return std::nullopt;
    }
  }
  return -kMaxPace <= pace.constant && pace.constant <= kMaxPace ? std::optional(pace.constant) : std::nullopt;
}

// The one store to a state, if no load can see what it wrote.
const Op* unseen_store(const LoopAnalysis& analysis, const Op& loop, size_t state, const Speculation& plan) {
  const auto accesses = find_accesses(analysis, loop, state);
  if (!accesses || std::ranges::count_if(*accesses, &Access::is_store) != 1 || !accesses->back().is_store()) {
    return nullptr;
  }
  const Access& store = accesses->back();
  const int64_t pace = plan.paces.at(store.op);
  const auto is_ahead = [&](const Access& access) {
    const Affine lead = analysis.facts().affine(access.offset()).plus(analysis.facts().affine(store.offset()), -1);
    return lead.terms.empty() && (pace > 0 ? lead.constant >= 0 : lead.constant <= 0);
  };
  return pace != 0 && std::ranges::all_of(*accesses, is_ahead) ? store.op : nullptr;
}

std::optional<Speculation> plan_blocks(const LoopAnalysis& analysis, const Op& loop) {
  if (loop.as<While>()->most_iterations < kMinIterations) return std::nullopt;
  const Graph& graph = analysis.graph();
  Speculation plan;
  for (const OpId id : loop.body.ops) {
    const Op& op = graph.op(id);
    if (graph.type(op.as<Store>() ? op.operands[2] : op.result()).rank() != 0) return std::nullopt;
    if (op.is(Trait::kPointwise)) continue;
    const auto pace = op.as<Load>() || op.as<Store>() ? pace_of(analysis, loop, op) : std::nullopt;
    if (!pace) return std::nullopt;
    plan.paces[&op] = *pace;
    plan.is_falling = *pace < 0;
  }
  for (size_t state = 0; state < loop.results.size(); ++state) {
    const ValueId parameter = loop.body.parameters[state];
    if (analysis.uses().of(parameter).empty() || analysis.counters(loop).steps.contains(parameter)) continue;
    const Op* store = unseen_store(analysis, loop, state, plan);
    if (!store) return std::nullopt;
    plan.stores[state] = store;
  }
  const auto stores = std::ranges::count_if(loop.body.ops, [&](OpId id) { return graph.op(id).as<Store>(); });
  return stores == std::ssize(plan.stores) && !plan.paces.empty() ? std::optional(plan) : std::nullopt;
}

class Speculator : public LoopRewriter {
 public:
  Speculator(const LoopAnalysis& analysis, const Speculations& plans) : LoopRewriter(analysis), plans_(plans) {}

 private:
  void rewrite(const Op& op) override {
    if (!op.as<While>()) return copy(op);
    Values state = lookup(op.operands);
    if (const auto found = plans_.find(&op); found != plans_.end()) state = take_blocks(op, found->second, state);
    copy_loop(op, state);
  }

  // A state that the body does not read stays as it is, since the old loop takes at least one more iteration.
  Values take_blocks(const Op& loop, const Speculation& plan, Values state) {
    const auto checked = [&](Values first) {
      first[0] = goes_on_throughout(loop, plan, first);
      return first;
    };
    const auto all_blocks = [&](const Values& start) {
      const auto block = [&](const Values& first) { return checked(take_block(loop, plan, first)); };
      return b_.loop(checked(start), block,
                     {.most_iterations = loop.as<While>()->most_iterations / kBlockIterations + 1});
    };
    // One iteration is cheaper than a block, and shows most loops that end within the first.
    const ValueId is_entered = state[0];
    state[0] = b_.apply(kAnd, {is_entered, apply(loop.body, after(loop, state, b_.integer(kBlockIterations - 1)))[0]});
    state = b_.loop(state, all_blocks, {.most_iterations = 1});
    state[0] = is_entered;
    return state;
  }

  // Also whether the block keeps within its vectors, since one position outside would spoil all lanes.
  ValueId goes_on_throughout(const Op& loop, const Speculation& plan, const Values& first) {
    const ValueId flag =
        apply(loop.body, after(loop, first, iteration_of(plan, b_.open_map({kBlockIterations}).front())))[0];
    ValueId goes_on = b_.add(Reduce{kAnd, {0}}, b_.close(Map{{kBlockIterations}}, {}, {flag}));
    for (const int64_t iteration : {int64_t{0}, kBlockIterations - 1}) {
      apply(loop.body, after(loop, first, b_.integer(iteration)));
      for (const OpId id : loop.body.ops) {
        if (plan.paces.contains(&source().op(id))) goes_on = b_.apply(kAnd, {goes_on, is_inside(source().op(id))});
      }
    }
    return goes_on;
  }

  Values take_block(const Op& loop, const Speculation& plan, const Values& first) {
    Values next = after(loop, first, b_.integer(kBlockIterations));
    for (const auto& [state, store] : plan.stores) {
      apply(loop.body, after(loop, first, iteration_of(plan, b_.open_map({kBlockIterations}).front())));
      const bool is_certain =
          std::ranges::includes(conjuncts(source(), loop.body.yields[0]), conjuncts(source(), store->operands[3]));
      const ValueId mask = is_certain ? b_.boolean(true) : lookup(store->operands[3]);
      const Values lanes = b_.close(Map{{kBlockIterations}}, {}, {lookup(store->operands[2]), mask});

      apply(loop.body, after(loop, first, iteration_of(plan, b_.integer(0))));
      const int64_t stride = plan.is_falling ? -plan.paces.at(store) : plan.paces.at(store);
      next[state] = b_.add(Store{{stride}}, concat({first[state], lookup(store->operands[1])}, lanes));
    }
    return next;
  }

  ValueId iteration_of(const Speculation& plan, ValueId lane) {
    return plan.is_falling ? b_.apply(kSub, {b_.integer(kBlockIterations - 1), lane}) : lane;
  }

  // The state with its counters moved on.
  Values after(const Op& loop, Values state, ValueId iterations) {
    const std::map<ValueId, int64_t>& steps = analysis().counters(loop).steps;
    for (size_t i = 0; i < state.size(); ++i) {
      const auto step = steps.find(loop.body.parameters[i]);
      if (step == steps.end()) continue;
      state[i] = b_.sum(b_.facts().affine(state[i]).plus(b_.facts().affine(iterations), step->second));
    }
    return state;
  }

  ValueId is_inside(const Op& access) {
    return b_.apply(kUlt, {lookup(access.operands[1]), b_.integer(source().type(access.operands[0]).count())});
  }

  Builder& b_ = builder();
  const Speculations& plans_;
};

}  // namespace

Graph speculate_loops(Graph graph) {
  const LoopAnalysis analysis(graph);
  Speculations plans;
  for (const Op* loop : analysis.loops()) {
    if (std::optional<Speculation> plan = plan_blocks(analysis, *loop)) plans.emplace(loop, *std::move(plan));
  }
  if (plans.empty()) return graph;
  return vectorize(remove_dead_code(Speculator(analysis, plans).run()));
}

}  // namespace offload::transforms
