#pragma once

#include "core/ir/graph.h"

namespace offload::xla {

// Rewrites the ops whose meaning StableHLO's counterparts do not have: bitcasts to and from i1, scatters in which the
// last writer must win, and conversions from f64 to 16 bits, which must round once.
ir::Graph legalize(ir::Graph graph);

}  // namespace offload::xla
