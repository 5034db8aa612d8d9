// The order of the passes for a CPU.
#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// From whole-array ops to those that xla::emit takes. The parameters and results stay.
ir::Graph optimize(ir::Graph graph, bool has_kernels);

}  // namespace offload::cpu
