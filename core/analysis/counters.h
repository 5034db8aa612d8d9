// The counters of a loop: the i64 states that move by a constant step in each iteration.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/ir/graph.h"
#include "core/ir/integer_facts.h"

namespace offload::analysis {

struct Counters {
  std::map<ir::ValueId, int64_t> steps;  // by the body's parameter
  // A comparison of a counter with a fixed limit that ends the loop, and is not a bounds check.
  std::optional<ir::ValueId> limit_test;

  // The comparison that bounds the iterations most tightly. Without one, the fields below say nothing.
  std::optional<ir::ValueId> test;
  ir::ValueId tested{};  // its counter
  int64_t most_iterations = 0;
  std::map<ir::ValueId, ir::Range> ranges;
};

// What a parameter of a loop's body is in the first iteration.
ir::ValueId initial_value(const ir::Op& loop, ir::ValueId parameter);

// The k for which `value` is `parameter + k`.
std::optional<int64_t> offset_from(const ir::Graph& graph, ir::ValueId parameter, ir::ValueId value);

// The i1s whose values follow from `flag` being true, each with that value. None is a negation or a conjunction.
std::set<std::pair<ir::ValueId, bool>> conjuncts(const ir::Graph& graph, ir::ValueId flag);

// `range_of` is asked only about values from outside the loop.
Counters find_counters(const ir::Graph& graph, const ir::Op& loop,
                       const std::function<ir::Range(ir::ValueId)>& range_of);

// How many iterations a loop takes unless something else ends it, if it compares a counter with a constant.
std::optional<int64_t> planned_iterations(const ir::Graph& graph, const ir::Op& loop);
// How many iterations a loop takes, if it is always entered and nothing else can end it.
std::optional<int64_t> trip_count(const ir::Graph& graph, const ir::Op& loop);

}  // namespace offload::analysis
