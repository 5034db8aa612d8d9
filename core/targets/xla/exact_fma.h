#pragma once

#include "core/ir/builder.h"

namespace offload::xla {

// x * y + z with one rounding, for f32 or f64, out of ops that each round. StableHLO has no such op.
ir::ValueId exact_fma(ir::Builder& b, ir::ValueId x, ir::ValueId y, ir::ValueId z);

}  // namespace offload::xla
