# Functions with kinks, written so that core/autodiff/ties.h sees those as it sees the kinks of `max`, `min` and `abs`.

# Comparing `x` with a bound would put a tie on one side of it.
@derivative function Base.clamp(x::T, low::Real, high::Real) where {T<:IEEEFloat}
    y = constant(clamp, x, low, high)
    model = low > high ? Primitives.original(clamp, x, low, high) : x - low < high - x ? max(x, low) : min(x, high)
    return differentiated_as(y, oftype(y, model))
end

# In this form, core/autodiff/odd_functions.h finds the slope of `sign(x) * g(abs(x))` at zero.
@derivative function Base.sign(x::IEEEFloat)
    fixed = Primitives.stop_gradient(x)
    return ifelse(x == 0, fixed, ifelse(isnan(x), fixed, ifelse(signbit(x), -one(x), one(x))))
end

@derivative Base.flipsign(x::T, y::T) where {T<:IEEEFloat} = ifelse(signbit(y), -x, x)

# By way of `abs(x)`, an odd function such as `copysign(log1p(abs(x)), x)` would have no slope at zero.
@derivative function Base.copysign(x::T, y::T) where {T<:IEEEFloat}
    return Primitives.is_static(x) ? Primitives.original(copysign, x, y) : ifelse(signbit(x) != signbit(y), -x, x)
end

"""
`y`, the Euclidean norm of `xs`. Its square has second derivatives at zero, which core/autodiff/soften_roots.h finds if
nothing scales the root.
"""
function with_plain_root(y::IEEEFloat, xs::Any)
    return Primitives.order() > 1 && iszero(y) ? sqrt(sum(abs2, xs; init = zero(y))) : y
end

# At zero the derivative is taken to be zero, as that of `abs` is.
function stated_hypot(xs::IEEEFloat...)
    y = stated((dy, y, xs...) -> map(x -> iszero(y) ? zero(y) : dy * (x / y), xs), hypot, xs...)
    return with_plain_root(y, xs)
end

@derivative Base.Math._hypot(x::T, y::T) where {T<:IEEEFloat} = stated_hypot(x, y)
@derivative Base.Math._hypot(xs::Tuple{T,Vararg{T}}) where {T<:IEEEFloat} = stated_hypot(xs...)

@derivative function LinearAlgebra.norm2(x::StridedArray{<:LinearAlgebra.BlasFloat})
    return with_plain_root(Rules.rule(Val(LinearAlgebra), LinearAlgebra.norm2, x), x)
end

# StaticArrays has a norm of its own.
function Rules.derivative_rule(::Val, ::typeof(LinearAlgebra.norm), x::AbstractArray{<:Inexact})
    y = Offload.by_first_of((Rules.rule,), LinearAlgebra.norm, x)
    return is_tuple_array(typeof(x)) ? with_plain_root(y, x) : y
end
