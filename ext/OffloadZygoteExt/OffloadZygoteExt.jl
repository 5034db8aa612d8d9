"""
Zygote compiles from its source. These rules change only where it keeps the closures for its backward pass, and let
`Offload.gradient` follow the adjoints that users write for it.
"""
module OffloadZygoteExt

using Offload: Offload, @eager, Derivatives, OnDevice, Primitives, Rules
using Offload.Primitives: is_static, original, refuse, unconditionally
using Offload.Rules: @rule
using Zygote: Zygote, ZygoteRuleConfig

include("tapes.jl")
include("elementwise.jl")
include("adjoints.jl")

# A gradient with respect to something on the device is one call there.
for f in (:gradient, :withgradient, :pullback, :jacobian)
    @eval @eager Zygote.$f(f::Any, x::OnDevice, others::Any...)
end

end
