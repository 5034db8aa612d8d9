#include "core/analysis/counters.h"

#include <algorithm>
#include <set>
#include <vector>

namespace offload::analysis {

using namespace ir;

namespace {

using enum Function;

// Within this, none of the arithmetic below can wrap, here or in the program.
constexpr Range kModestRange{-(int64_t{1} << 40), int64_t{1} << 40};
constexpr int64_t kMaxStep = int64_t{1} << 20;

// A comparison of i64s, and what it must have given.
struct Fact {
  const Op* comparison = nullptr;
  bool holds = false;

  Function function() const { return comparison->as<Elementwise>()->function; }
};

// The comparisons that follow from an i1 being true.
std::vector<Fact> consequences(const Graph& graph, ValueId flag) {
  std::vector<Fact> facts;
  for (const auto& [value, holds] : conjuncts(graph, flag)) {
    const Fact fact{graph.defined_by<Elementwise>(value), holds};
    if (!fact.comparison || graph.type(fact.comparison->operands[0]).element != Element::kI64) continue;
    const Function function = fact.function();
    if (function == kEq || function == kLt || function == kLe || (function == kUlt && holds)) facts.push_back(fact);
  }
  return facts;
}

// The two sides of an inequality, the lesser first.
std::pair<ValueId, ValueId> ordered(const Fact& fact) {
  const Values& sides = fact.comparison->operands;
  return fact.holds ? std::pair(sides[0], sides[1]) : std::pair(sides[1], sides[0]);
}

Range mirrored(Range range) { return {-range.high, -range.low}; }

class CounterFinder {
 public:
  CounterFinder(const Graph& graph, const Op& loop, const std::function<Range(ValueId)>& range_of)
      : graph_(graph),
        loop_(loop),
        range_of_(range_of),
        inside_(loop.body.parameters.begin(), loop.body.parameters.end()) {
    for (const OpId id : loop.body.ops) inside_.insert(graph.op(id).results.begin(), graph.op(id).results.end());
  }

  Counters run() const {
    std::vector<Counter> counters;
    for (size_t i = 1; i < loop_.operands.size(); ++i) {
      const ValueId parameter = loop_.body.parameters[i];
      if (graph_.type(parameter) != Type{Element::kI64, {}}) continue;
      const int64_t step = offset_from(graph_, parameter, loop_.body.yields[i]).value_or(0);
      if (step != 0 && range_of_(loop_.operands[i]).within(kModestRange))
        counters.push_back({parameter, loop_.operands[i], step});
    }
    Counters found;
    for (const Counter& counter : counters) found.steps[counter.parameter] = counter.step;
    for (const Fact& fact : consequences(graph_, loop_.body.yields[0])) {
      for (const Counter& counter : counters) bound(counter, fact, found);
    }
    if (!found.test) return found;
    for (const auto& [parameter, first, step] : counters) {
      const int64_t reach = (found.most_iterations - 1) * step;
      const Range start = range_of_(first);
      found.ranges.try_emplace(
          parameter, Range{start.low + std::min<int64_t>(reach, 0), start.high + std::max<int64_t>(reach, 0)});
    }
    return found;
  }

 private:
  struct Counter {
    ValueId parameter{};
    ValueId first{};
    int64_t step = 0;
  };

  // Reasons about a counter that goes down as about its negation.
  void bound(const Counter& counter, const Fact& fact, Counters& found) const {
    const auto [lesser, greater] = ordered(fact);
    const bool rises = counter.step > 0;
    const bool is_first = fact.function() == kEq ? inside_.contains(lesser) : rises;
    const std::optional<int64_t> offset = offset_from(graph_, counter.parameter, is_first ? lesser : greater);
    const ValueId limit = is_first ? greater : lesser;
    if (!offset || inside_.contains(limit)) return;
    if (fact.function() != kUlt && !(fact.function() == kEq && fact.holds))
      found.limit_test = fact.comparison->result();
    if (fact.function() == kUlt && (!rises || range_of_(limit).low < 0)) return;
    // Only the far side of the limit's range matters, and a length that is not known has no near side.
    Range ends = range_of_(limit);
    (rises ? ends.low : ends.high) = rises ? ends.high : ends.low;
    if (!ends.within(kModestRange)) return;

    const Range start = rises ? range_of_(counter.first) : mirrored(range_of_(counter.first));
    const int64_t pace = std::abs(counter.step);
    int64_t last = rises ? ends.high - *offset : *offset - ends.low;
    if (fact.function() != kEq) {
      last += pace - (fact.holds == (fact.function() != kLe) ? 1 : 0);
    } else if (fact.holds || !arrives(counter, *offset, limit)) {
      return;
    }
    const Range range{start.low, fact.function() == kEq ? std::max(last, start.low) : std::max(last, start.high)};
    const int64_t iterations = (range.high - range.low) / pace + 1;
    // Of two tests that allow as many iterations, one for equality lets the last of them run to its end.
    if (found.test && found.most_iterations < iterations + (fact.function() == kEq ? 0 : 1)) return;
    found.ranges[counter.parameter] = rises ? range : mirrored(range);
    found.test = fact.comparison->result();
    found.tested = counter.parameter;
    found.most_iterations = iterations;
  }

  // Whether `counter + offset` is sure to hit the limit exactly.
  bool arrives(const Counter& counter, int64_t offset, ValueId limit) const {
    const Range from = range_of_(counter.first);
    const Range to = range_of_(limit);
    const bool rises = counter.step > 0;
    const bool is_fixed = from.low == from.high && to.low == to.high;
    if (std::abs(counter.step) != 1 && !(is_fixed && (to.low - from.low - offset) % counter.step == 0)) return false;
    if (rises ? from.high + offset <= to.low : from.low + offset >= to.high) return true;
    const auto is_ahead = [&](const Fact& fact) {
      return fact.function() != kEq && fact.function() != kUlt &&
             ordered(fact) == (rises ? std::pair(counter.first, limit) : std::pair(limit, counter.first));
    };
    return offset == 0 && std::ranges::any_of(consequences(graph_, loop_.operands[0]), is_ahead);
  }

  const Graph& graph_;
  const Op& loop_;
  const std::function<Range(ValueId)>& range_of_;
  std::set<ValueId> inside_;
};

}  // namespace

ValueId initial_value(const Op& loop, ValueId parameter) {
  const Values& parameters = loop.body.parameters;
  return loop.operands[static_cast<size_t>(std::ranges::find(parameters, parameter) - parameters.begin())];
}

std::optional<int64_t> offset_from(const Graph& graph, ValueId parameter, ValueId value) {
  int64_t offset = 0;
  while (value != parameter) {
    const Op* sum = graph.defined_by(kAdd, value);
    const Op* op = sum ? sum : graph.defined_by(kSub, value);
    const auto k = op ? graph.splat(op->operands[1]) : std::nullopt;
    if (!k || *k < -kMaxStep || *k > kMaxStep) return std::nullopt;
    offset += sum ? *k : -*k;
    if (std::abs(offset) > kMaxStep) return std::nullopt;
    value = op->operands[0];
  }
  return offset;
}

std::set<std::pair<ValueId, bool>> conjuncts(const Graph& graph, ValueId flag) {
  std::set<std::pair<ValueId, bool>> found;
  std::set<std::pair<ValueId, bool>> seen;
  for (std::vector<std::pair<ValueId, bool>> pending{{flag, true}}; !pending.empty();) {
    const auto [value, holds] = pending.back();
    pending.pop_back();
    if (!seen.emplace(value, holds).second) continue;
    if (const Op* negation = graph.defined_by(kNot, value)) {
      pending.emplace_back(negation->operands[0], !holds);
    } else if (const Op* both = graph.defined_by(holds ? kAnd : kOr, value)) {
      for (const ValueId operand : both->operands) pending.emplace_back(operand, holds);
    } else {
      found.emplace(value, holds);
    }
  }
  return found;
}

Counters find_counters(const Graph& graph, const Op& loop, const std::function<Range(ValueId)>& range_of) {
  return CounterFinder(graph, loop, range_of).run();
}

// With a fixed start and limit, the bound on the iterations is tight.
std::optional<int64_t> planned_iterations(const Graph& graph, const Op& loop) {
  const Counters counters = find_counters(graph, loop, [&](ValueId value) {
    const std::optional<int64_t> bits = graph.splat(value);
    return bits ? Range{*bits, *bits} : Range::of(Element::kI64);
  });
  return counters.test && counters.test == counters.limit_test ? std::optional(counters.most_iterations) : std::nullopt;
}

std::optional<int64_t> trip_count(const Graph& graph, const Op& loop) {
  const bool is_plain = graph.splat(loop.operands[0]) == 1 && conjuncts(graph, loop.body.yields[0]).size() == 1;
  return is_plain ? planned_iterations(graph, loop) : std::nullopt;
}

}  // namespace offload::analysis
