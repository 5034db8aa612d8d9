// From a program's results back to Julia objects.
#pragma once

#include <vector>

#include "core/eval/interface.h"
#include "core/julia/bind.h"
#include "core/runtime/buffer.h"

namespace offload::julia {

// Updates the inputs that the call changes, unless told not to, and then returns its value or throws its exception as
// a Thrown. If any input is resident, the result's arrays are left on the device, as stand-ins.
Object rebuild(Roots& roots, const eval::Interface& interface, const std::vector<Bound>& inputs,
               std::vector<runtime::Buffer> results, bool updates_inputs);

}  // namespace offload::julia
