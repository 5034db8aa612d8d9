#pragma once

#include "core/eval/values/code.h"
#include "core/julia/api.h"

namespace offload::julia {

// Reads a method's lowered CodeInfo. With src/reflection.jl, this is what depends on Julia's version.
eval::Code decode(Roots& roots, Object method, Object code_info);

}  // namespace offload::julia
