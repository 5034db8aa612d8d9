"""
Zygote compiles from its source. This only tells when its tape cannot have a static length.
"""
module OffloadZygoteExt

using Offload.Primitives: Primitives, original, refuse
using Offload.Rules: @rule
using Zygote: Zygote

"No code is under more run-time branches than this, unless each turn of a loop adds one."
const MOST_BRANCHES = 24

"More than any tape holds whose length is known, or is bounded by the turns taken so far."
const UNBOUNDED = typemax(Int32)

# A refusal within a rolled loop makes the evaluator unroll it, which is all that a loop with a static count needs.
@rule function Zygote._push!(tape::Vector, pullback::Any)
    if Primitives.upper_bound(length(tape)) > UNBOUNDED || Primitives.branches() > MOST_BRANCHES
        refuse("Zygote's gradient of a loop whose number of turns is known only at run time",
               "Zygote keeps a closure for each turn. Use `Offload.gradient`, which differentiates any loop.")
    end
    return original(Zygote._push!, tape, pullback)
end

end
