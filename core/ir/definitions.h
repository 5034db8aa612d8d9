#pragma once

#include <map>
#include <memory>
#include <set>
#include <utility>

#include "core/ir/graph.h"

namespace offload::ir {

// Elementary functions of f32 and f64, each as a graph from scalars to a scalar. With Julia's own algorithms here,
// generated code gives Julia's digits.
using Definitions = std::map<std::pair<Function, Element>, std::shared_ptr<const Graph>>;

// Those that a graph uses. A narrower float takes that of f32.
std::set<Definitions::key_type> elementary_functions(const Graph& graph);

}  // namespace offload::ir
