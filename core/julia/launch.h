// Running an executable on a call's arrays, wherever they are, and updating those that it writes.
#pragma once

#include <vector>

#include "core/backend/executable.h"
#include "core/eval/interface.h"
#include "core/julia/bind.h"
#include "core/julia/rebuild.h"

namespace offload::julia {

// Returns the results, less those that have become the contents of stand-ins. Throws a Mismatch if an array is on
// another device, or sharded otherwise, than the executable was compiled for.
std::vector<backend::Array> launch(const backend::Executable& executable, const eval::Interface& interface,
                                   const std::vector<Bound>& inputs, Purpose purpose);

}  // namespace offload::julia
