"""
Zygote compiles from its source. These rules change only where it keeps the closures for its backward pass, and let
`Offload.gradient` follow the adjoints that users write for it.
"""
module OffloadZygoteExt

using Offload: Offload, Derivatives, Primitives, Rules
using Offload.Primitives: is_static, original, refuse, unconditionally
using Offload.Rules: @rule
using Zygote: Zygote, ZygoteRuleConfig

include("tapes.jl")
include("elementwise.jl")
include("adjoints.jl")

end
