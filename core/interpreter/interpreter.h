// A slow and evident meaning for the IR, to test the passes against.
#pragma once

#include "core/ir/graph.h"
#include "core/ir/rules/tensor.h"

namespace offload::interpreter {

// The graph's results. Nothing if it calls a kernel, or would touch more than `budget` elements. With a `filler`, each
// element that an op leaves unspecified is that number instead.
std::optional<ir::Tensors> interpret(const ir::Graph& graph, const ir::Tensors& arguments, int64_t budget,
                                     std::optional<int> filler = std::nullopt);

}  // namespace offload::interpreter
