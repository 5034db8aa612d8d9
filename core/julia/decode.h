#pragma once

#include "core/eval/values/code.h"
#include "core/julia/api.h"

namespace offload::julia {

// Reads a method's lowered CodeInfo. With src/reflection.jl, this is what depends on Julia's version.
eval::Code decode(Roots& roots, Object method, Object code_info);

// The same for code that Julia may run. Statements that the evaluator ignores or refuses have, as operands, the
// variables that they read then.
eval::Code decode_for_julia(Roots& roots, Object method, Object code_info);

}  // namespace offload::julia
