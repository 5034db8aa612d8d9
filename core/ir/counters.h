// The counters of a loop: the i64 states that move by a constant step in each turn.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/ir/graph.h"
#include "core/ir/integer_facts.h"

namespace offload::ir {

struct Counters {
  std::optional<ValueId> test;      // a comparison of a counter that ends the loop; without one, nothing is known
  int64_t most_turns = 0;           // at least 1
  std::map<ValueId, Range> ranges;  // of the body's parameters
};

// `range_of` is asked only about values from outside the loop.
Counters find_counters(const Graph& graph, const Op& loop, const std::function<Range(ValueId)>& range_of);

}  // namespace offload::ir
