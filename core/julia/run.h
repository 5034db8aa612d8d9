// One call of a compiled or a loaded program, from its arguments to its result.
#pragma once

#include "core/julia/caller.h"
#include "core/julia/launch.h"

namespace offload::julia {

// Returns the result and whether its arrays are on the device; or a SignatureMismatch, if the program does not apply;
// or a GaveUp, if the run gave up and has changed nothing. Throws the program's own exception as a Thrown.
//
// `printed` counts the call's records that the host has acted on. A run that is made again with more room skips those.
Object run(Roots& roots, const Runnable& program, Caller& caller, Purpose purpose, int64_t& printed);

}  // namespace offload::julia
