// One call of a compiled or a loaded program, from its arguments to its result.
#pragma once

#include "core/julia/caller.h"
#include "core/julia/launch.h"

namespace offload::julia {

// Returns the result and whether its arrays are on the device; or a SignatureMismatch, if the program does not apply;
// or a GaveUp, if the run gave up and has had no effect. Throws the program's own exception as a Thrown.
Object run(Roots& roots, const Runnable& program, Caller& caller, Purpose purpose);

}  // namespace offload::julia
