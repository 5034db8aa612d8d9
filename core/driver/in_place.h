// On one CPU, generated code can update the caller's arrays where they are.
#pragma once

#include "core/ir/graph.h"
#include "core/signature/signature.h"

namespace offload::driver {

// Whether a host array is worth lending for that: it is large, and the graph writes all of it or only stores to it.
bool may_update_in_place(const ir::Graph& graph, const signature::Signature& signature,
                         const signature::Mutable& array);

// Gives the graph a parameter for each such array that it overwrites without reading, to leave the result in.
void add_destinations(ir::Graph& graph, signature::Signature& signature);

// Whether the array's result is its parameter after stores alone, in loops or not.
bool is_only_stored_to(const ir::Graph& graph, const signature::Signature& signature, const signature::Mutable& array);

}  // namespace offload::driver
