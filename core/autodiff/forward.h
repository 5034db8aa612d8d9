// Forward mode: a graph that computes tangents beside the values.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/ir/graph.h"

namespace offload::autodiff {

// A custom gradient states only a pullback. For transposing it is left in place, as a linear op that cannot be run.
enum class Purpose : uint8_t { kEvaluate, kTranspose };

// Takes the graph's parameters and then tangents for the first `inputs` of them, and yields the tangents of its
// results. Assumes no maps.
ir::Graph linearize(const ir::Graph& graph, size_t inputs, Purpose purpose);

}  // namespace offload::autodiff
