# Functions of numbers. Those that are one IR function have their rules in core/ir/ops/elementwise.cpp.

"The derivative of `f` at `x`, where its value is `y`."
slope(::typeof(exp), x::Number, y::Number) = y
slope(::typeof(exp2), x::Number, y::Number) = y * log(oftype(real(x), 2))
slope(::typeof(exp10), x::Number, y::Number) = y * log(oftype(real(x), 10))
slope(::typeof(expm1), x::Number, y::Number) = exp(x)
slope(::typeof(log), x::Number, y::Number) = inv(x)
slope(::typeof(log2), x::Number, y::Number) = inv(x * log(oftype(real(x), 2)))
slope(::typeof(log10), x::Number, y::Number) = inv(x * log(oftype(real(x), 10)))
slope(::typeof(log1p), x::Number, y::Number) = inv(1 + x)
slope(::typeof(inv), x::Number, y::Number) = -y * y
slope(::typeof(sqrt), x::Number, y::Number) = inv(2y)
slope(::typeof(cbrt), x::Number, y::Number) = inv(3 * y * y)
slope(::typeof(sin), x::Number, y::Number) = cos(x)
slope(::typeof(cos), x::Number, y::Number) = -sin(x)
slope(::typeof(tan), x::Number, y::Number) = 1 + y * y
slope(::typeof(sinpi), x::Number, y::Number) = π * cospi(x)
slope(::typeof(cospi), x::Number, y::Number) = -(π * sinpi(x))
slope(::typeof(tanpi), x::Number, y::Number) = π * (1 + y * y)
slope(::typeof(sind), x::Number, y::Number) = deg2rad(cosd(x))
slope(::typeof(cosd), x::Number, y::Number) = -deg2rad(sind(x))
slope(::typeof(sinh), x::Number, y::Number) = cosh(x)
slope(::typeof(cosh), x::Number, y::Number) = sinh(x)
slope(::typeof(tanh), x::Number, y::Number) = 1 - y * y
slope(::typeof(asin), x::Number, y::Number) = inv(sqrt((1 - x) * (1 + x)))
slope(::typeof(acos), x::Number, y::Number) = -inv(sqrt((1 - x) * (1 + x)))
slope(::typeof(atan), x::Number, y::Number) = inv(1 + x * x)
slope(::typeof(asinh), x::Number, y::Number) = inv(x isa Real ? hypot(x, one(x)) : sqrt(1 + x * x))
slope(::typeof(acosh), x::Number, y::Number) = inv(sqrt(x - 1) * sqrt(x + 1))
slope(::typeof(atanh), x::Number, y::Number) = inv((1 - x) * (1 + x))
slope(::typeof(significand), x::Number, y::Number) = iszero(x) ? one(x) : y / x

by_slope(f::Function, x::Inexact) = stated((dy, y, x) -> (dy * conj(slope(f, x, y)),), f, x)

for f in (:exp, :expm1, :log, :log1p, :sin, :cos, :tan, :tanh, :atan)
    @eval @derivative Base.$f(x::Union{Float16,Complex{<:IEEEFloat}}) = by_slope($f, x)
end
for f in (:exp2, :exp10, :log2, :log10, :sinpi, :cospi, :sinh, :cosh, :asin, :acos, :asinh, :acosh, :atanh)
    @eval @derivative Base.$f(x::Inexact) = by_slope($f, x)
end
for f in (:cbrt, :tanpi, :sind, :cosd, :significand)
    @eval @derivative Base.$f(x::IEEEFloat) = by_slope($f, x)
end
@derivative Base.inv(x::Complex{<:IEEEFloat}) = by_slope(inv, x)
@derivative Base.sqrt(x::Complex{<:IEEEFloat}) = by_slope(sqrt, x)

@derivative Base.sincos(x::Union{Float16,Complex{<:IEEEFloat}}) = (sin(x), cos(x))
@derivative Base.sincospi(x::Inexact) = (sinpi(x), cospi(x))
@derivative Base.cis(x::Complex{<:IEEEFloat}) = differentiated_as(constant(cis, x), exp(im * x))

@derivative function Base.:/(a::Complex{T}, b::Complex{T}) where {T<:IEEEFloat}
    return stated((dy, y, _, b) -> (dy * conj(inv(b)), -dy * conj(y / b)), /, a, b)
end

"The derivative of `x^p` with respect to `x`."
power_slope(x::Number, p::Number) = iszero(p) && iszero(x) ? zero(x) : p * x^(p - 1)

@derivative function Base.:^(x::IEEEFloat, n::Integer)
    return stated((dy, _, x, n) -> (dy * power_slope(x, n), nothing), ^, x, n)
end

@derivative function Base.:^(x::T, p::T) where {T<:IEEEFloat}
    return differentiated_as(constant(^, x, p), T(Primitives.apply(:pow, promote(x, p, 0f0)[1:2]...)))
end

@derivative function Base._cpow(x::Inexact, p::Inexact)
    return stated(Base._cpow, x, p) do dy, y, x, p
        dy * conj(power_slope(complex(x), p)), iszero(y) ? zero(y) : dy * conj(y * log(complex(x)))
    end
end

@derivative Base.fma(a::T, b::T, c::T) where {T<:IEEEFloat} = differentiated_as(constant(fma, a, b, c), a * b + c)

"`x * 2^n`, by products. The power alone may be out of range."
times_power(x::IEEEFloat, n::Integer) = x * ldexp(one(x), n >> 1) * ldexp(one(x), n - n >> 1)

@derivative Base.ldexp(x::IEEEFloat, n::Integer) = stated((dy, _, _, n) -> (times_power(dy, n), nothing), ldexp, x, n)
@derivative Base.frexp(x::IEEEFloat) = stated((dy, y, _) -> (times_power(dy[1], -y[2]),), frexp, x)
@derivative Base.nextfloat(x::IEEEFloat, n::Integer) = differentiated_as(constant(nextfloat, x, n), x)
@derivative Base.prevfloat(x::IEEEFloat, n::Integer) = differentiated_as(constant(prevfloat, x, n), x)
@derivative Base.rem2pi(x::IEEEFloat, mode::RoundingMode) = differentiated_as(constant(rem2pi, x, mode), x)

@derivative function Base.rem(x::Float16, y::Float16)
    return differentiated_as(constant(rem, x, y), Float16(rem(Float32(x), Float32(y))))
end
