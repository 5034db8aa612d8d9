// The order of the passes for a TPU. Its compiler rejects the most, so they also serve a device that is not known.
#pragma once

#include "core/ir/graph.h"

namespace offload::tpu {

// From whole-array ops to those that xla::emit takes. The parameters and results stay.
ir::Graph optimize(ir::Graph graph);

}  // namespace offload::tpu
