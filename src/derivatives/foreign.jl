# Following the derivatives that are written for another package, as the ChainRulesCore and Zygote extensions do.

"""
Packages whose rules, and whose extensions' rules, spare Zygote some mutation or indexing. Offload gets the same
derivatives from their source, along with forward mode and the fused kernels.
"""
const FROM_SOURCE = (
    "AbstractFFTs", "ChainRules", "FillArrays", "Flux", "Lux", "LuxCore", "LuxLib", "MLUtils",
    "Optimisers", "StaticArrays", "Zygote",
)

"The name of the package that a module belongs to or extends."
function package_name(mod::Module)::String
    id = Base.PkgId(Base.moduleroot(mod))
    return first(get(Base.EXT_PRIMED, id, [id])).name
end

"""
The result of a `call` by a foreign rule, or `otherwise()` if `rule(call...)` is `nothing`. If not, that is the result
and a function from its cotangent and a copy of the call to a cotangent for each item of the call.
"""
function by_foreign_rule(rule::Any, otherwise::Any, call::Tuple)
    # A rule for a broadcast expects the arrays that Zygote gives it.
    given = call[1] === Broadcast.broadcasted ? map(Broadcast.materialize, call) : call
    inputs, lower = Primitives.copied(given), Primitives.order() - 1
    ruled = Primitives.detach_changes(() -> Primitives.at_order(() -> rule(given...), lower))
    ruled === nothing && return otherwise()
    y, pullback = ruled
    pull_back(shadow::Any) = Primitives.copied(pullback)(derivative(shadow, Cotangent()), inputs)
    return Primitives.at_order(() -> Primitives.attach(Primitives.detach(y), inputs, pull_back, pair_arguments), lower)
end
