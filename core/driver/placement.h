// Where a program runs, and how its arrays cross its boundary, given where its example inputs are.
#pragma once

#include <memory>
#include <vector>

#include "core/backend/lower.h"
#include "core/signature/signature.h"

namespace offload::driver {

// By input, its array if that is on a device, and otherwise null.
using Residents = std::vector<std::shared_ptr<const backend::Array>>;

// Null if there are none. Throws std::invalid_argument if they are on several.
const backend::Device* common_device(const signature::Signature& signature, const Residents& residents);

// An array that is updated on the device gives its memory to its new contents. On several chips, arrays have their own
// dimensions, to be cut along.
backend::Boundary plan_boundary(const ir::Graph& graph, const signature::Signature& signature,
                                const Residents& residents, const backend::Device& device, bool may_lend);

// XLA's dimensions for an Array of that size, whose elements hold so many scalars in all.
std::vector<int64_t> dims_of(std::span<const int64_t> size, int64_t scalars);

}  // namespace offload::driver
