#include "core/targets/cpu/loops/distribute_loops.h"

#include <algorithm>
#include <utility>

#include "core/analysis/demand.h"
#include "core/targets/cpu/loops/cycles.h"
#include "core/targets/cpu/loops/distribution_plan.h"
#include "core/targets/cpu/loops/iteration_rewriter.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;
using Plan = DistributionPlan;

// A loop that may stop at any time starts with so many iterations, and doubles them.
constexpr int64_t kFirstBlock = 32;

// An inner loop that has taken so many iterations ahead of time is left to the While.
constexpr int64_t kMostGuessedIterations = int64_t{1} << 20;

// The iterations in a block of `overrun`.
constexpr int64_t kOverrun = 32768;
constexpr int64_t kEagerOverrun = 5;

class Distributor : public IterationRewriter {
 public:
  explicit Distributor(const LoopAnalysis& analysis) : IterationRewriter(analysis), implications_(analysis.graph()) {}

 private:
  // Within a For, that one's lanes do better.
  void rewrite(const Op& op) override {
    if (op.as<While>()) {
      const std::optional<Plan> plan = is_settled_ ? std::nullopt : plan_distribution(analysis(), op);
      const bool is_solved = is_settled_ || (plan && plan->rest);
      if (const std::optional<Independence> all = is_solved ? std::nullopt : plan_overrun(analysis(), op))
        return overrun(op, *all);
      return plan ? distribute(op, *plan) : copy_loop(op, lookup(op.operands));
    }
    const bool outer = std::exchange(is_settled_, is_settled_ || op.as<For>());
    copy(op);
    is_settled_ = outer;
  }

  // The new state is whether another block follows, its size, and then the loop's own.
  void distribute(const Op& loop, const Plan& plan) {
    const bool is_counted = plan.induction.is_counted();
    const bool may_stop = !is_counted && !loop.as<While>()->is_counted;
    const Values first = lookup(loop.operands);
    const auto take_block = [&](const Values& in) {
      const Values state(in.begin() + 2, in.end());
      bind(loop.body.parameters, state);
      const ValueId all = plan.induction.emit_count(b_, [&](ValueId old) { return lookup(old); });
      const ValueId left = b_.apply(kSub, {all, b_.integer(is_counted ? 0 : 1)});
      const ValueId count = b_.apply(kMin, {b_.apply(kMin, {left, in[1]}), b_.integer(plan.block)});
      Values stored = compute_ahead(loop, plan, state, count);
      const ValueId taken = b_.apply(kMin, {stored.back(), count});
      const Values next = plan.rest ? take_rest_side_by_side(loop, plan, state, taken, stored)
                                    : take_in_order(loop, plan, state, taken, stored);
      const ValueId has_more = b_.apply(kAnd, {b_.apply(kEq, {taken, count}), b_.apply(kLt, {count, left})});
      const ValueId size = b_.apply(kMin, {b_.apply(kAdd, {in[1], in[1]}), b_.integer(plan.block)});
      return concat({plan.knows_flag ? has_more : b_.apply(kAnd, {has_more, next[0]}), size}, next);
    };
    const ValueId first_size = b_.integer(may_stop ? std::min(kFirstBlock, plan.block) : plan.block);
    Values state = b_.loop(concat({first[0], first_size}, first), take_block);
    state.erase(state.begin(), state.begin() + 2);
    if (is_counted) return state[0] = b_.boolean(false), bind(loop.results, state);

    // The last iteration sets the states that no iteration reads.
    for (size_t i = 0; plan.knows_flag && i < state.size(); ++i) {
      const bool is_unread = b_.type(state[i]).rank() == 0 && analysis().uses().of(loop.body.parameters[i]).empty();
      if (i == 0 || is_unread) state[i] = first[i];
    }
    const bool outer = std::exchange(is_settled_, is_settled_ || plan.knows_flag);
    copy_loop(loop, state);
    is_settled_ = outer;
  }

  // Runs whole iterations side by side, including those after one that throws. The scalar states describe the
  // exception, and each iteration that throws leaves its own in a vector. The new state is whether another block
  // follows, and then the loop's own.
  void overrun(const Op& loop, const Independence& plan) {
    const Induction induction(analysis(), loop);
    const int64_t block = is_eager() ? kEagerOverrun : std::min(kOverrun, loop.as<While>()->most_iterations);
    const auto is_scalar = [&](const State& own) { return source().type(own.result).rank() == 0; };
    const auto take_block = [&](const Values& in) {
      Values state(in.begin() + 1, in.end());
      bind(loop.body.parameters, state);
      const ValueId all = induction.emit_count(b_, [&](ValueId old) { return lookup(old); });
      const ValueId left = b_.apply(kSub, {all, b_.integer(1)});
      const ValueId count = b_.apply(kMin, {left, b_.integer(block)});
      Values first;
      for (const State& own : plan.states) {
        first.push_back(is_scalar(own) ? b_.add(Undefined{{source().type(own.result).element, {block}}})
                                       : lookup(own.parameter));
      }
      first.push_back(count);
      For kind = plan.kind;
      kind.folds.push_back(static_cast<int64_t>(kMin));
      const Values last = for_iterations(loop, induction, state, count, first, kind, [&](ValueId place, Values own) {
        for (size_t k = 0; k < plan.states.size(); ++k) {
          if (!is_scalar(plan.states[k])) bind(plan.states[k].parameter, own[k]);
        }
        rewrite_ops(loop.body);
        const ValueId throws = b_.apply(kNot, {lookup(loop.body.yields[0])});
        for (size_t k = 0; k < plan.states.size(); ++k) {
          const ValueId next = lookup(plan.states[k].next);
          own[k] = is_scalar(plan.states[k]) ? b_.store(own[k], place, next, throws) : next;
        }
        own.back() = b_.select(throws, b_.apply(kMin, {own.back(), place}), own.back());
        return own;
      });
      const ValueId stop = last.back();
      const ValueId has_thrown = b_.apply(kLt, {stop, count});
      for (size_t k = 0; k < plan.states.size(); ++k) {
        ValueId& own = state[number_of(loop, plan.states[k].parameter)];
        own = is_scalar(plan.states[k]) ? b_.select(has_thrown, b_.load(last[k], stop), own) : last[k];
      }
      advance_counters(loop, induction, state, b_.apply(kMin, {b_.apply(kAdd, {stop, b_.integer(1)}), count}));
      state[0] = b_.apply(kNot, {has_thrown});
      return concat({b_.apply(kAnd, {state[0], b_.apply(kLt, {count, left})})}, state);
    };
    const Values first = lookup(loop.operands);
    const Values state = b_.loop(concat({first[0]}, first), take_block);
    const bool outer = std::exchange(is_settled_, true);
    copy_loop(loop, {state.begin() + 1, state.end()});
    is_settled_ = outer;
  }

  // Returns a vector for each stored value, and then how many iterations are sure not to be the last.
  Values compute_ahead(const Op& loop, const Plan& plan, const Values& state, ValueId count) {
    const Demand demand(source(), implications_, loop.body);
    const auto is_ahead = [&](const Literal& literal) {
      const std::optional<OpId> id = source().defining_op(literal.value);
      return analysis().owner(literal.value) != &loop || (id && plan.ahead.contains(*id));
    };
    Values first;
    for (const ValueId value : plan.stored)
      first.push_back(b_.add(Undefined{{source().type(value).element, {plan.block}}}));
    first.push_back(count);
    For kind{Dims(plan.stored.size(), For::kNoFold)};
    kind.folds.push_back(static_cast<int64_t>(kMin));
    const bool outer = std::exchange(is_settled_, true);
    Values last = for_iterations(loop, plan.induction, state, count, first, kind, [&](ValueId place, Values own) {
      ValueId passes = b_.boolean(true);
      for (const OpId id : loop.body.ops) {
        if (plan.unbounded.contains(&source().op(id))) {
          passes = b_.apply(kAnd, {passes, try_loop(source().op(id))});
        } else if (plan.ahead.contains(id)) {
          rewrite_ops({{}, {id}, {}});
        }
      }
      if (plan.knows_flag && !plan.induction.is_counted())
        passes = b_.apply(kAnd, {passes, lookup(loop.body.yields[0])});
      own.back() = b_.select(passes, own.back(), b_.apply(kMin, {own.back(), place}));
      // A value is stored under its guard, so that lanes that do not need it can skip it.
      for (size_t k = 0; k < plan.stored.size(); ++k) {
        Guard guard = demand.of(plan.stored[k]);
        std::erase_if(guard, std::not_fn(is_ahead));
        const ValueId is_needed = emit(b_, guard, [&](ValueId old) { return lookup(old); });
        const ValueId kept = b_.select(is_needed, lookup(plan.stored[k]), b_.zeros(source().type(plan.stored[k])));
        own[k] = b_.store(own[k], place, kept, b_.boolean(true));
      }
      return own;
    });
    is_settled_ = outer;
    return last;
  }

  // Copies a While that gives up in the end. Returns whether it has not had to.
  ValueId try_loop(const Op& loop) {
    const Builder::From from(b_, loop.place);
    const Values first = lookup(loop.operands);
    const Values last = b_.loop(concat({first[0], b_.integer(1)}, first), [&](const Values& in) {
      const Values next = apply(loop.body, {in.begin() + 2, in.end()});
      const ValueId has_time = b_.apply(kLt, {in[1], b_.integer(kMostGuessedIterations)});
      return concat({b_.apply(kAnd, {next[0], has_time}), b_.apply(kAdd, {in[1], b_.integer(1)})}, next);
    });
    bind(loop.results, {last.begin() + 2, last.end()});
    return b_.apply(kNot, {last[2]});
  }

  void rewrite_rest(const Op& loop, const Plan& plan, const Values& stored, ValueId place) {
    for (const OpId id : loop.body.ops) {
      rewrite_ops({{}, {id}, {}});
      for (const ValueId result : source().op(id).results) {
        const auto found = std::ranges::find(plan.stored, result);
        if (found != plan.stored.end())
          bind(result, b_.load(stored[static_cast<size_t>(found - plan.stored.begin())], place));
      }
    }
  }

  Values take_rest_side_by_side(const Op& loop, const Plan& plan, const Values& state, ValueId count,
                                const Values& stored) {
    const bool outer = std::exchange(is_settled_, true);
    Values next = take_side_by_side(loop, plan.induction, *plan.rest, state, count,
                                    [&](ValueId place) { rewrite_rest(loop, plan, stored, place); });
    is_settled_ = outer;
    return next;
  }

  // The new state is whether the block goes on, the place in it, and then the loop's own.
  Values take_in_order(const Op& loop, const Plan& plan, const Values& state, ValueId count, const Values& stored) {
    const auto own = [](const Values& all) { return Values(all.begin() + 2, all.end()); };
    const auto iteration = [&](const Values& in) {
      bind(loop.body.parameters, own(in));
      bind(loop.body.parameters[0], b_.boolean(true));
      rewrite_rest(loop, plan, stored, in[1]);
      const Values next = lookup(loop.body.yields);
      const ValueId place = b_.apply(kAdd, {in[1], b_.integer(1)});
      const ValueId has_more = b_.apply(kLt, {place, count});
      return concat({plan.knows_flag ? has_more : b_.apply(kAnd, {next[0], has_more}), place}, next);
    };
    const Values first = concat({b_.apply(kLt, {b_.integer(0), count}), b_.integer(0)}, state);
    return own(b_.loop(first, iteration, {plan.block, /*is_counted=*/true}));
  }

  Builder& b_ = builder();
  const Implications implications_;
  bool is_settled_ = false;  // whether the loops here are to stay as they are
};

}  // namespace

Graph distribute_loops(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return Distributor(analysis).run();
}

}  // namespace offload::cpu
