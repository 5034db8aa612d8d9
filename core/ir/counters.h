// The counters of a loop: the i64 states that move by a constant step in each turn.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/ir/graph.h"
#include "core/ir/integer_facts.h"

namespace offload::ir {

struct Counters {
  std::map<ValueId, int64_t> steps;  // by the body's parameter
  // A comparison of a counter with a fixed limit that ends the loop, and is not a bounds check.
  std::optional<ValueId> limit_test;

  // The comparison that bounds the turns most tightly. Without one, the fields below say nothing.
  std::optional<ValueId> test;
  ValueId tested{};  // its counter
  int64_t most_turns = 0;
  std::map<ValueId, Range> ranges;
};

// What a parameter of a loop's body is in the first turn.
ValueId initial_value(const Op& loop, ValueId parameter);

// The k for which `value` is `parameter + k`.
std::optional<int64_t> offset_from(const Graph& graph, ValueId parameter, ValueId value);

// The i1s whose values follow from `flag` being true, each with that value. None is a negation or a conjunction.
std::set<std::pair<ValueId, bool>> conjuncts(const Graph& graph, ValueId flag);

// `range_of` is asked only about values from outside the loop.
Counters find_counters(const Graph& graph, const Op& loop, const std::function<Range(ValueId)>& range_of);

// How many turns a loop takes unless something else ends it, if it compares a counter with a constant.
std::optional<int64_t> planned_turns(const Graph& graph, const Op& loop);
// How many turns a loop takes, if it is always entered and nothing else can end it.
std::optional<int64_t> trip_count(const Graph& graph, const Op& loop);

}  // namespace offload::ir
