#include "core/targets/cpu/loops/iteration_rewriter.h"

#include <algorithm>

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

ValueId advanced(Builder& b, ValueId counter, ValueId iterations, int64_t step) {
  return b.sum(b.facts().affine(counter).plus(b.facts().affine(iterations), step));
}

}  // namespace

size_t IterationRewriter::number_of(const Op& loop, ValueId parameter) {
  return static_cast<size_t>(std::ranges::find(loop.body.parameters, parameter) - loop.body.parameters.begin());
}

void IterationRewriter::advance_counters(const Op& loop, const Induction& induction, Values& state, ValueId count) {
  for (const auto& [counter, step] : induction.steps()) {
    ValueId& own = state[number_of(loop, counter)];
    own = advanced(builder(), own, count, step);
  }
}

Values IterationRewriter::for_iterations(const Op& loop, const Induction& induction, const Values& state, ValueId count,
                                         const Values& first, const For& kind,
                                         const std::function<Values(ValueId, const Values&)>& iteration) {
  Builder& b = builder();
  // Where the index can be the counter itself, it keeps that one's range.
  const analysis::Counters& counters = analysis().counters(loop);
  ValueId begin = b.integer(0);
  ValueId end = count;
  if (counters.test && counters.steps.at(counters.tested) == 1) {
    const Range range = counters.ranges.at(counters.tested);
    begin = b.apply(kMax, {state[number_of(loop, counters.tested)], b.integer(range.low)});
    end = b.apply(kMin, {b.apply(kAdd, {begin, count}), b.integer(range.high + 1)});
  }
  return b.for_each(begin, end, first, kind, [&](ValueId i, const Values& own) {
    const ValueId before = b.apply(kSub, {i, begin});
    bind(loop.body.parameters, state);
    bind(loop.body.parameters[0], b.boolean(true));
    for (const auto& [counter, step] : induction.steps()) {
      const bool is_index = counters.test && counter == counters.tested && step == 1;
      bind(counter, is_index ? i : advanced(b, lookup(counter), before, step));
    }
    return iteration(before, own);
  });
}

Values IterationRewriter::take_side_by_side(const Op& loop, const Induction& induction, const Independence& plan,
                                            Values state, ValueId count,
                                            const std::function<void(ValueId)>& rewrite_body) {
  Values first;
  for (const State& own : plan.states) first.push_back(state[number_of(loop, own.parameter)]);
  const Values last = for_iterations(loop, induction, state, count, first, plan.kind, [&](ValueId before, Values own) {
    for (size_t k = 0; k < own.size(); ++k) bind(plan.states[k].parameter, own[k]);
    rewrite_body ? rewrite_body(before) : rewrite_ops(loop.body);
    for (size_t k = 0; k < own.size(); ++k) own[k] = lookup(plan.states[k].next);
    return own;
  });
  for (size_t k = 0; k < last.size(); ++k) state[number_of(loop, plan.states[k].parameter)] = last[k];
  advance_counters(loop, induction, state, count);
  return state;
}

}  // namespace offload::cpu
