// Dropping what a program turns out not to need, from both its graph and its signature.
#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/signature/signature.h"

namespace offload::driver {

// Takes one option of each choice that the graph has come to decide, such as a check that cannot fail.
void settle_choices(const ir::Graph& graph, signature::Signature& signature);

// Drops the objects and the results that the signature no longer leads to, and then the dead code.
void prune_results(ir::Graph& graph, signature::Signature& signature);

// Drops the parameters that nothing reads. Their inputs are still tested, but not sent.
void prune_parameters(ir::Graph& graph, signature::Signature& signature);

}  // namespace offload::driver
