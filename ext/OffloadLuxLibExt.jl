"""
LuxLib has threaded loops for the CPU, and broadcasts for arrays that it knows nothing about. This picks the latter.
"""
module OffloadLuxLibExt

using LuxLib: LuxLib
using Offload.Derivatives: @derivative
using Offload.Primitives: original
using Offload.Rules: @rule

@rule function LuxLib.internal_operation_mode(arrays::Tuple)
    mode = original(LuxLib.internal_operation_mode, arrays)
    return mode isa LuxLib.LoopedArrayOp ? LuxLib.GenericBroadcastOp{LuxLib.Utils.CPUDevice}() : mode
end

# The answer for a device that has no BLAS.
@rule LuxLib.Utils.maybe_reduce_BLAS_threads(::Any) = -1

@derivative LuxLib.Utils.within_autodiff(::Any) = LuxLib.Utils.True()

end
