// Where a program runs, and how its arrays cross its boundary, given where its example inputs are.
#pragma once

#include <vector>

#include "core/backend/lower.h"
#include "core/eval/values/interface.h"
#include "core/julia/device.h"

namespace offload::julia {

// For each of an interface's inputs, its elements if they are on a device, and otherwise null.
using Residents = std::vector<SharedArray>;

Residents find_residents(Roots& roots, const eval::Interface& interface, std::span<const Object> call);

// The device that the residents share, or null if there are none. Throws if they are on several.
const backend::Device* common_device(const eval::Interface& interface, const Residents& residents);

// A resident that the program updates gives its memory to the new contents. On one chip every array is a vector, so
// that a buffer suits each shape that its elements are seen in. On several, arrays have their own dimensions to be cut
// along, and a resident keeps its sharding.
backend::Boundary plan_boundary(const ir::Graph& graph, const eval::Interface& interface, const Residents& residents,
                                const backend::Device& device);

// XLA's dimensions for an Array of the size `size`, a tuple, that is sent as `scalars` numbers.
std::vector<int64_t> dims_of(Object size, int64_t scalars);

}  // namespace offload::julia
