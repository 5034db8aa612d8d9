// Running totals as loops.
#pragma once

#include "core/targets/cpu/arrays/elements.h"

namespace offload::cpu {

// The vector of a CumulativeSum's elements.
ir::ValueId emit_scan(const ir::Graph& source, const ir::Op& scan, ir::Builder& b, Elements& elements);

}  // namespace offload::cpu
