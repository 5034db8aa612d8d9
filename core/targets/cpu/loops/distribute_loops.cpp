#include "core/targets/cpu/loops/distribute_loops.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "core/analysis/demand.h"
#include "core/targets/cpu/loops/cycles.h"
#include "core/targets/cpu/loops/dependences.h"
#include "core/targets/cpu/loops/induction.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

// In cycles for each iteration.
constexpr double kCostOfStoring = 1.2;
constexpr double kLeastGain = 3.5;
constexpr double kWorthThreads = 100;

// In iterations. A block of cheap ones stays in the first cache, and one of costly ones has enough for each thread.
constexpr int64_t kShortBlock = 512;
constexpr int64_t kLongBlock = 16384;
// A loop that may stop at any time starts with this many, and doubles them.
constexpr int64_t kFirstBlock = 32;
constexpr int64_t kLeastIterations = 8;

struct Plan {
  Induction induction;
  std::vector<OpId> ahead = {};  // the ops that can be done ahead
  Values stored = {};
  int64_t block = 0;
};

class Planner {
 public:
  Planner(const LoopAnalysis& analysis, const Op& loop)
      : analysis_(analysis), graph_(analysis.graph()), loop_(loop), plan_{Induction(analysis, loop)} {}

  std::optional<Plan> run() && {
    const int64_t most = loop_.as<While>()->most_iterations;
    if (most > 0 && most < kLeastIterations) return std::nullopt;
    for (const auto& [counter, step] : plan_.induction.steps()) costs_[counter] = 0;
    find_early_loads();
    for (const OpId id : loop_.body.ops) consider(id);
    double gain = 0;
    std::set<ValueId> stored;
    const auto need = [&](ValueId used) {
      if (costs_.contains(used) && costs_.at(used) > kCostOfStoring) stored.insert(used);
    };
    for (const OpId id : loop_.body.ops) {
      const Op& op = graph_.op(id);
      if (!costs_.contains(op.result())) graph_.for_each_use(op, need);
      if (costs_.contains(op.result())) gain += arithmetic(op);
    }
    std::ranges::for_each(loop_.body.yields, need);
    if (stored.empty() || gain - kCostOfStoring * static_cast<double>(stored.size()) < kLeastGain) return std::nullopt;
    plan_.stored = {stored.begin(), stored.end()};
    plan_.block = std::min(gain > kWorthThreads ? kLongBlock : kShortBlock, most > 0 ? most : kLongBlock);
    return std::move(plan_);
  }

 private:
  // Those of the loop's own vectors that no other iteration's store can reach.
  void find_early_loads() {
    for (const State& state : states_of(loop_)) {
      const auto accesses = graph_.type(state.result).rank() > 0 ? find_nested_accesses(analysis_, state) : std::nullopt;
      if (!accesses) continue;
      for (const Access& load : *accesses) {
        const auto reaches = [&](const Access& store) {
          return store.is_store() && may_meet_across_iterations(analysis_, loop_, store, load);
        };
        if (!load.is_store() && load.op->operands[0] == state.parameter && std::ranges::none_of(*accesses, reaches)) early_loads_.insert(load.op);
      }
    }
  }

  void consider(OpId id) {
    const Op& op = graph_.op(id);
    double cost = arithmetic(op);
    if (!is_independent(op, op, cost)) return;
    for (const ValueId result : op.results) costs_[result] = cost;
    plan_.ahead.push_back(id);
  }

  // Of `top`, or an op in it. Adds the most that an operand costs.
  bool is_independent(const Op& op, const Op& top, double& cost) const {
    const auto is_scalar = [&](ValueId result) { return graph_.type(result).rank() == 0; };
    if (op.is(Trait::kForeign) || !std::ranges::all_of(op.results, is_scalar)) return false;
    // An iteration that the loop never gets to may have any operands.
    if (op.as<While>() && !plan_.induction.is_counted() && !Induction(analysis_, op).is_bounded_within(loop_)) return false;
    if (op.as<For>() && !plan_.induction.is_counted() && !is_short(op)) return false;
    const auto is_ready = [&](ValueId used) {
      if (costs_.contains(used)) cost = std::max(cost, arithmetic(top) + costs_.at(used));
      return costs_.contains(used) || analysis_.owner(used) != &loop_;
    };
    return std::ranges::all_of(std::span(op.operands).subspan(early_loads_.contains(&op) ? 1 : 0), is_ready) &&
           std::ranges::all_of(op.body.yields, is_ready) &&
           std::ranges::all_of(op.body.ops, [&](OpId id) { return is_independent(graph_.op(id), top, cost); });
  }

  double most_iterations(const Op& loop) const {
    const Range range = analysis_.facts().range(loop.body.parameters[0]);
    const int64_t promised = loop.as<While>() ? loop.as<While>()->most_iterations : 0;
    return loop.as<For>() ? static_cast<double>(range.high) - static_cast<double>(range.low) + 1 : promised > 0 ? static_cast<double>(promised) : INFINITY;
  }

  bool is_short(const Op& loop) const { return likely_iterations(most_iterations(loop), true) == most_iterations(loop); }

  // The cycles that lanes would save. Indices and loads are much the same either way.
  double arithmetic(const Op& op) const {
    double total = 0;
    for (const OpId id : op.body.ops) total += arithmetic(graph_.op(id));
    if (is_loop(op)) return (total + 1) * likely_iterations(most_iterations(op), op.as<For>() || op.as<While>()->is_counted);
    const bool is_of_floats = op.as<Elementwise>() && is_float(graph_.type(op.operands.back()).element);
    return total + ((is_of_floats || op.as<Convert>()) && has_vector_form(graph_, op) ? scalar_cycles(graph_, op) : 0);
  }

  const LoopAnalysis& analysis_;
  const Graph& graph_;
  const Op& loop_;
  Plan plan_;
  std::set<const Op*> early_loads_;
  std::unordered_map<ValueId, double> costs_;  // of the values that can be computed ahead, along their longest path
};

class Distributor : public LoopRewriter {
 public:
  explicit Distributor(const LoopAnalysis& analysis) : LoopRewriter(analysis), implications_(analysis.graph()) {}

 private:
  // Within a For, that one's lanes do better.
  void rewrite(const Op& op) override {
    if (op.as<While>()) {
      const std::optional<Plan> plan = fors_ == 0 ? Planner(analysis(), op).run() : std::nullopt;
      return plan ? distribute(op, *plan) : copy_loop(op, lookup(op.operands));
    }
    const int more = op.as<For>() ? 1 : 0;
    fors_ += more;
    copy(op);
    fors_ -= more;
  }

  void distribute(const Op& loop, const Plan& plan) {
    const bool may_stop = !plan.induction.is_counted() && !loop.as<While>()->is_counted;
    const ValueId first_size = b_.integer(may_stop ? std::min(kFirstBlock, plan.block) : plan.block);
    const auto take_block = [&](Values state) {
      const ValueId size = state.back();
      state.pop_back();
      bind(loop.body.parameters, state);
      const ValueId left = plan.induction.emit_count(b_, [&](ValueId old) { return lookup(old); });
      const ValueId count = b_.apply(kMin, {b_.apply(kMin, {left, size}), b_.integer(plan.block)});
      const Values stored = compute_ahead(loop, plan, count);
      const ValueId next_size = b_.apply(kMin, {b_.apply(kAdd, {size, size}), b_.integer(plan.block)});
      return concat(take_in_order(loop, plan, state, count, stored), Values{next_size});
    };
    bind(loop.results, b_.loop(concat(lookup(loop.operands), Values{first_size}), take_block));
  }

  // A value is stored under its guard, so that a block of lanes that do not need it can skip it.
  Values compute_ahead(const Op& loop, const Plan& plan, ValueId count) {
    const Demand demand(source(), implications_, loop.body);
    const auto is_ahead = [&](ValueId x) {
      const std::optional<OpId> id = source().defining_op(x);
      return analysis().owner(x) != &loop || (id && std::ranges::count(plan.ahead, *id) > 0);
    };
    Values empty;
    for (const ValueId value : plan.stored) empty.push_back(b_.add(Undefined{{source().type(value).element, {plan.block}}}));
    return b_.for_each(b_.integer(0), count, empty, {Dims(empty.size(), For::kNoFold)}, [&](ValueId i, Values vectors) {
      for (const auto& [counter, step] : plan.induction.steps()) {
        bind(counter, b_.sum(b_.facts().affine(lookup(counter)).plus(b_.facts().affine(i), step)));
      }
      ++fors_;
      rewrite_ops({{}, plan.ahead, {}});
      --fors_;
      for (size_t k = 0; const ValueId value : plan.stored) {
        Guard guard = demand.of(value);
        std::erase_if(guard, [&](const Literal& literal) { return !is_ahead(literal.value); });
        const ValueId is_needed = emit(b_, guard, [&](ValueId old) { return lookup(old); });
        const ValueId kept = b_.select(is_needed, lookup(value), b_.zeros(source().type(value)));
        vectors[k] = b_.store(vectors[k], i, kept, b_.boolean(true));
        ++k;
      }
      return vectors;
    });
  }

  // The new state is whether the block goes on, the place in it, and then the loop's own.
  Values take_in_order(const Op& loop, const Plan& plan, const Values& state, ValueId count, const Values& stored) {
    const auto own = [](const Values& all) { return Values(all.begin() + 2, all.end()); };
    const auto iteration = [&](const Values& in) {
      bind(loop.body.parameters, own(in));
      for (const OpId id : loop.body.ops) {
        rewrite_ops({{}, {id}, {}});
        for (const ValueId result : source().op(id).results) {
          const auto found = std::ranges::find(plan.stored, result);
          if (found != plan.stored.end()) bind(result, b_.load(stored[static_cast<size_t>(found - plan.stored.begin())], in[1]));
        }
      }
      const Values next = lookup(loop.body.yields);
      const ValueId place = b_.apply(kAdd, {in[1], b_.integer(1)});
      const ValueId has_more = b_.apply(kLt, {place, count});
      return concat({plan.induction.is_counted() ? has_more : b_.apply(kAnd, {next[0], has_more}), place}, next);
    };
    return own(b_.loop(concat({b_.boolean(true), b_.integer(0)}, state), iteration, {plan.block, /*is_counted=*/true}));
  }

  Builder& b_ = builder();
  const Implications implications_;
  int fors_ = 0;
};

}  // namespace

Graph distribute_loops(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return Distributor(analysis).run();
}

}  // namespace offload::cpu
