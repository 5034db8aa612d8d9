// The partial evaluator: from a Julia call to a graph. docs/internals.md is a tour of it.
#pragma once

#include <span>

#include "core/eval/values/budget.h"
#include "core/eval/values/host.h"
#include "core/eval/values/refusal.h"
#include "core/ir/graph.h"
#include "core/signature/signature.h"

namespace offload::eval {

struct Evaluation {
  ir::Graph graph;
  Signature signature;
  std::vector<CallSite> first_effect;
};

// `call` is a function, a NamedTuple of keywords, and arguments, which are examples and are only read. Throws a Refusal
// for what cannot be compiled.
Evaluation evaluate(Host& host, std::span<const Object> call, Budget& budget);

}  // namespace offload::eval
