// For the batching rules of the ops whose first operand is a vector. The lanes' vectors are flattened into one.
#pragma once

#include "core/ir/rules/batching.h"

namespace offload::ir {

// How far apart the vectors of successive lanes then lie. They may vary over only the last lanes.
Dims lane_strides(const Type& vectors, const Dims& lanes);

// These take positions within each lane's own vector, with all the lanes.
ValueId gather_in_lanes(const Batching& site, ValueId positions);
ValueId scatter_in_lanes(const Kind& kind, const Batching& site, ValueId positions);

}  // namespace offload::ir
