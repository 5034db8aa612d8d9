"""
Makes Offload's differentiation follow `rrule`, and so `@non_differentiable`, `@scalar_rule` and `ignore_derivatives`.
"""
module OffloadChainRulesCoreExt

using ChainRulesCore: ChainRulesCore, AbstractThunk, AbstractZero, NotImplemented, Tangent, rrule, unthunk
using Offload: Offload, Derivatives, Primitives, Rules, find_method
using Offload.Derivatives: Cotangent, FROM_SOURCE, @derivative, package_name

struct Config <: ChainRulesCore.RuleConfig{Union{ChainRulesCore.HasReverseMode,ChainRulesCore.NoForwardsMode}} end

"""
Packages whose rules are followed only for functions of numbers, and where Offload has none. Their code has kinks that
cancel, as `abs` does in `sigmoid`, which only the rules know.
"""
const FOR_NUMBERS = ("NNlib", "SpecialFunctions")

"The package that has an `rrule` for a call with arguments of these types, the function's first, or `nothing`."
function rrule_package(@nospecialize(types::Core.SimpleVector))::Union{String,Nothing}
    for signature in (Tuple{typeof(rrule),Config,types...}, Tuple{typeof(rrule),types...})
        found = find_method(signature, nothing)
        found === nothing && return nothing
        # ChainRulesCore's own methods pass the call on, or say that there is no rule.
        found[1].module === ChainRulesCore || return package_name(found[1].module)
    end
    return nothing
end

"The first argument of the derivative rule for a call that has an `rrule`."
struct ByRRule end

function Rules.derivative_owner(@nospecialize(signature::DataType), @nospecialize(owner::Any))
    owner === nothing && return owner
    has_keywords = length(signature.parameters) >= 3 && signature.parameters[1] === typeof(Core.kwcall)
    types = has_keywords ? signature.parameters[3:end] : signature.parameters
    package = rrule_package(types)
    package === nothing && return owner
    if package in FOR_NUMBERS
        has_own = find_method(Tuple{typeof(Rules.derivative_rule),typeof(owner),types...}, nothing) !== nothing
        return !has_own && all(T -> T <: Number, types[2:end]) ? ByRRule() : owner
    end
    return package in FROM_SOURCE ? owner : ByRRule()
end

Rules.derivative_rule(::ByRRule, call::Any...) = by_rrule(() -> Offload.without_custom_rule(call...), (;), call)

function Rules.derivative_rule(::ByRRule, ::typeof(Core.kwcall), keywords::NamedTuple, call::Any...)
    return by_rrule(() -> Offload.without_custom_rule(Core.kwcall, keywords, call...), keywords, call)
end

"The result of a `call`, with the derivative that its `rrule` states; or `otherwise()`, if that has opted out."
function by_rrule(otherwise::Any, keywords::NamedTuple, call::Tuple)
    return Derivatives.by_foreign_rule(otherwise, call) do given::Any...
        ruled = rrule(Config(), given...; keywords...)
        ruled === nothing && return nothing
        y, pullback = ruled
        y, (dy, inputs) -> from_tangent(Tuple(pullback(to_tangent(dy, y))), inputs)
    end
end

function ChainRulesCore.rrule_via_ad(::Config, f::Any, args::Any...; keywords...)
    y, inputs, outputs = Primitives.trace((f, args...) -> f(args...; keywords...), (f, args...))
    function pullback(dy::Any)
        number = Derivatives.inner(outputs, from_tangent(dy, y), Cotangent())
        return map(to_tangent, Derivatives.cotangents(number, inputs), (f, args...))
    end
    return y, pullback
end

@derivative ChainRulesCore.ignore_derivatives(x::Any) = Primitives.detach(x)

@derivative function ChainRulesCore.ignore_derivatives(f::Function)
    return Primitives.detach(Primitives.detach_changes(() -> Primitives.at_order(f, 0)))
end

"A derivative of `x` in Zygote's convention, which is Offload's, as ChainRules writes it."
to_tangent(d::Any, ::Any) = d
to_tangent(::Nothing, ::Any) = ChainRulesCore.NoTangent()
to_tangent(d::Tuple, x::Any) = Tangent{typeof(x)}(map(to_tangent, d, x)...)
to_tangent(d::AbstractArray, x::Any) = eltype(d) <: Number ? d : map(to_tangent, d, x)

function to_tangent(d::NamedTuple{names}, x::Any) where {names}
    parts = map((part, name) -> to_tangent(part, isdefined(x, name) ? getfield(x, name) : nothing), Tuple(d), names)
    return Tangent{typeof(x)}(; NamedTuple{names}(parts)...)
end

"The other way."
from_tangent(d::Any, ::Any) = d
from_tangent(::Union{AbstractZero,NotImplemented}, ::Any) = nothing
from_tangent(d::AbstractThunk, x::Any) = from_tangent(unthunk(d), x)
from_tangent(d::Tangent, x::Any) = from_tangent(ChainRulesCore.backing(d), x)
from_tangent(d::Tuple, x::Any) = x isa Tuple && length(x) == length(d) ? map(from_tangent, d, x) : d

function from_tangent(d::NamedTuple{names}, x::Any) where {names}
    return NamedTuple{names}(map(name -> from_tangent(d[name], getfield(x, name)), names))
end

function from_tangent(d::AbstractArray, x::Any)
    x isa AbstractArray && length(x) == length(d) || return d
    shaped = size(d) == size(x) ? d : reshape(d, size(x))
    return eltype(d) <: Number ? shaped : map(from_tangent, shaped, x)
end

end
