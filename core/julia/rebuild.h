// From a program's results back to Julia objects.
#pragma once

#include <vector>

#include "core/backend/array.h"
#include "core/eval/interface.h"
#include "core/julia/bind.h"

namespace offload::julia {

// Throws if the inputs cannot take the updates that the call makes.
void check_updates(const eval::Interface& interface, const std::vector<Bound>& inputs);

// Updates the inputs that the call changes, unless told not to, and then returns its value or throws its exception as
// a Thrown. If any input is resident, the result's arrays are left on the device, as stand-ins.
Object rebuild(Roots& roots, const eval::Interface& interface, const std::vector<Bound>& inputs,
               std::vector<backend::Array> results, bool updates_inputs);

}  // namespace offload::julia
