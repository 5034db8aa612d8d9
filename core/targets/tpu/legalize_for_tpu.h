#pragma once

#include "core/ir/graph.h"

namespace offload::tpu {

// A TPU has no 64-bit arithmetic, and its compiler spells out most ops on such types in 32-bit ones. This rewrites the
// rest: integer products and convolutions, and the scatter into a window's extremum. The results are the same.
ir::Graph legalize_for_tpu(const ir::Graph& graph);

}  // namespace offload::tpu
