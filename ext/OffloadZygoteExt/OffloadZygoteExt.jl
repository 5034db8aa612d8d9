"""
Zygote compiles from its source. These rules change only where it keeps the closures for its backward pass, and let
`Offload.gradient` follow the adjoints that users write for it.
"""
module OffloadZygoteExt

using Offload: Offload, @eager, Derivatives, DeviceValue, OnDevice, Primitives, Rules, eagerly, operate
using Offload.Primitives: is_static, original, refuse, unconditionally
using Offload.Rules: @rule
using Zygote: Zygote, ZygoteRuleConfig

include("tapes.jl")
include("elementwise.jl")
include("adjoints.jl")

# A gradient with respect to something on the device is one call there.
for f in (:gradient, :withgradient, :jacobian)
    @eval @eager Zygote.$f(f::Any, x::OnDevice, others::Any...)
end

@eager Zygote.pullback(f::Union{Function,DeviceValue}, x::OnDevice, others::Any...)

# Within any other gradient, a call of a model on the device has its pullback there.
function Zygote._pullback(::Zygote.AContext, model::DeviceValue, args::Any...)
    result, back = eagerly(Zygote.pullback, operate, model, args...)
    return result, cotangent -> cotangent === nothing ? nothing : back(cotangent)
end

end
