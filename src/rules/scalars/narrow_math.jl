# Julia computes these functions of a Float32 in Float64, which a TPU can only imitate, and slowly. There they are
# formulas in Float32, which are within a few units in the last place.

"Whether a function of `args` has to do without Float64. Constants keep Julia's own digits."
stays_narrow(args::Any...)::Bool = !is_static(args) && !Primitives.has_float64()

@rule function Base.sinh(x::Float32)
    stays_narrow(x) || return original(sinh, x)
    grown, root = expm1(abs(x)), exp(abs(x) / 2)
    # `exp(x)` overflows a little before `sinh(x)` does.
    return copysign(abs(x) < 20 ? (grown + grown / (grown + 1)) / 2 : root / 2 * root, x)
end

@rule function Base.log2(x::Float32)
    stays_narrow(x) || return original(log2, x)
    x < 0 && Base.Math.throw_complex_domainerror(:log2, x)
    # A power of two leaves a fraction of 1, and so gets an exact result.
    fraction, power = frexp(x)
    is_low = fraction < sqrt(0.5f0)
    return Float32(power - is_low) + apply(:log, is_low ? 2fraction : fraction) * Float32(log2(ℯ))
end

@rule function Base.asin(x::Float32)
    stays_narrow(x) || return original(asin, x)
    abs(x) > 1 && Base.Math.asin_domain_error(x)
    return atan(x, apply(:sqrt, (1 - x) * (1 + x)))
end

@rule function Base.cbrt(x::Float32)
    stays_narrow(x) || return original(cbrt, x)
    guess = copysign(apply(:pow, abs(x), 1f0 / 3), x)
    return iszero(x) || !isfinite(x) ? x : guess - (guess - x / guess / guess) / 3
end

@rule function Base.:^(x::Float32, n::Integer)
    stays_narrow(x, n) || return original(^, x, n)
    is_static(n) && 0 <= n <= 8 && return Base.power_by_squaring(x, n)
    size = apply(:pow, abs(x), Float32(n))
    return isodd(n) ? copysign(size, x) : size
end
