// The partial evaluator: from a Julia call to a graph. docs/internals/evaluator.md is a tour of it.
#pragma once

#include <map>
#include <span>
#include <string>

#include "core/eval/values/budget.h"
#include "core/eval/values/host.h"
#include "core/eval/values/refusal.h"
#include "core/eval/values/request.h"
#include "core/ir/graph.h"
#include "core/signature/signature.h"

namespace offload::eval {

struct Evaluation {
  ir::Graph graph;
  Signature signature;
  std::vector<CallSite> first_effect;
  std::map<std::string, std::vector<CallSite>> first_calls;  // of each routine, and of a collective, by name
  std::map<ir::Place, std::vector<CallSite>> first_loops;    // that stayed loops, for each line
  bool has_asked_for_float64 = false;                        // so that it would be different for a device without
};

// `call` is a function, a NamedTuple of keywords, and arguments, which are examples and are only read. Throws a Refusal
// for what cannot be compiled.
Evaluation evaluate(Host& host, std::span<const Object> call, Budget& budget, const Request& request = {});

// The graph of a routine. `definition` is a Rules.RoutineDefinition.
ir::Graph evaluate_routine(Host& host, Object definition, const ir::Types& operands, const ir::Types& results);

}  // namespace offload::eval
