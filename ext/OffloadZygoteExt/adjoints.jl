# Makes Offload's own differentiation follow what users tell Zygote: `@adjoint`, `@nograd`, `hook` and their kin.

"The first argument of the derivative rule for a call that has a `_pullback` of its own."
struct ByAdjoint end

function has_adjoint(@nospecialize(signature::DataType))::Bool
    signature.parameters[1] === typeof(Zygote.hook) && return true
    found = Offload.find_method(Tuple{typeof(Zygote._pullback),Zygote.Context{false},signature.parameters...}, nothing)
    return found !== nothing && !(Derivatives.package_name(found[1].module) in Derivatives.FROM_SOURCE)
end

# As in Zygote, an adjoint comes before an `rrule`.
function Rules.derivative_owner(
    @nospecialize(signature::DataType), @nospecialize(owner::Union{Val,Offload.Custom,Offload.CustomKeywords}),
)
    return has_adjoint(signature) ? ByAdjoint() : invoke(Rules.derivative_owner, Tuple{DataType,Any}, signature, owner)
end

function Rules.derivative_rule(::ByAdjoint, call::Any...)
    return Derivatives.by_foreign_rule(Returns(nothing), call) do given::Any...
        y, back = Zygote._pullback(Zygote.Context(), given...)
        y, (dy, _) -> Zygote.wrap_chainrules_output(Zygote.unthunk_tangent(back(dy)))
    end
end

# These two are deprecated, and their warning would not compile.
@rule Zygote.dropgrad(x::Any) = Zygote.ChainRulesCore.ignore_derivatives(x)
@rule Zygote.ignore(f::Any) = Zygote.ChainRulesCore.ignore_derivatives(f)

@rule Zygote.isderiving(::Any...) = Primitives.order() > 0
