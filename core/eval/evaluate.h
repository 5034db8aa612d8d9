// The partial evaluator: from a Julia call to a graph. docs/internals/evaluator.md is a tour of it.
#pragma once

#include <map>
#include <span>
#include <string>

#include "core/eval/values/budget.h"
#include "core/eval/values/host.h"
#include "core/eval/values/refusal.h"
#include "core/ir/graph.h"
#include "core/signature/signature.h"
#include "core/signature/varying.h"

namespace offload::eval {

struct Evaluation {
  ir::Graph graph;
  Signature signature;
  std::vector<CallSite> first_effect;
  std::map<std::string, std::vector<CallSite>> first_calls;  // of each routine, by its name
};

// `call` is a function, a NamedTuple of keywords, and arguments, which are examples and are only read. Throws a Refusal
// for what cannot be compiled.
Evaluation evaluate(Host& host, std::span<const Object> call, Budget& budget, signature::Varying varying = {});

// The graph of a routine. `definition` is a Rules.RoutineDefinition.
ir::Graph evaluate_routine(Host& host, Object definition, const ir::Types& operands, const ir::Types& results);

}  // namespace offload::eval
