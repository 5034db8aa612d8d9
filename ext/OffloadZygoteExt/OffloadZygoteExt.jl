"""
Zygote compiles from its source. These rules change only where it keeps the closures for its backward pass.
"""
module OffloadZygoteExt

using Offload: Offload, Primitives, Rules
using Offload.Primitives: is_static, original, refuse, unconditionally
using Offload.Rules: @rule
using Zygote: Zygote, ZygoteRuleConfig

include("tapes.jl")
include("elementwise.jl")

end
