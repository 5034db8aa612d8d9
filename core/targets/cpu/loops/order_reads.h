#pragma once

#include <utility>
#include <vector>

#include "core/ir/graph.h"

namespace offload::cpu {

// For an op of loop form: each vector that it makes a result out of, before any Reshape, and that result.
using Replacements = std::vector<std::pair<ir::ValueId, ir::ValueId>>;
Replacements replacements(const ir::Graph& graph, const ir::Op& op);

// Moves the ops that read a vector ahead of the one that replaces it, wherever they can go there, so that it need not
// be copied. Assumes loop form.
ir::Graph order_reads(const ir::Graph& graph);

}  // namespace offload::cpu
