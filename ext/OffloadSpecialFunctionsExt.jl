"""
The real functions that SpecialFunctions takes from C. Each is a smooth factor times an elementary function, and that
factor is interpolated from SpecialFunctions' own values when this extension is precompiled.
"""
module OffloadSpecialFunctionsExt

using Base: IEEEFloat
using Offload.Derivatives: Derivatives, @derivative, by_slope
using Offload.Primitives: apply, original
using Offload.Rules: Hardware, @rule
using SpecialFunctions: SpecialFunctions, besselhx, besselj0, besselj1, bessely0, bessely1, dawson, digamma, erf, erfc,
    erfcinv, erfcx, erfi, erfinv, gamma, logabsgamma, loggamma, trigamma

"A polynomial on [-1, 1], by its coefficients in Chebyshev's basis, highest first."
struct Chebyshev{N,T}
    coefficients::NTuple{N,T}
end

"The polynomial of `n` terms that equals `f` at Chebyshev's nodes."
function Chebyshev(f::Function, n::Int)
    turns = [(big(k) - 0.5) / n for k in 1:n]
    values = [f(Float64(cospi(turn))) for turn in turns]
    coefficient(j::Int) = oftype(values[1], sum(values .* cospi.(j .* turns)) * (j == 0 ? 1 : 2) / n)
    return Chebyshev(ntuple(i -> coefficient(n - i), n))
end

# By Clenshaw's recurrence.
function (p::Chebyshev{N,T})(t::Float64)::T where {N,T}
    b₀, b₁ = foldl(((b₁, b₂), c) -> (c + 2t * b₁ - b₂, b₁), p.coefficients; init = (zero(T), zero(T)))
    return b₀ - t * b₁
end

"`x`, which is at least 0, as a point of [-1, 1]; and back."
squeezed(x::Float64)::Float64 = 1 - 8 / (x + 4)
stretched(t::Float64)::Float64 = 4 * (1 + t) / (1 - t)

const ERFCX = Chebyshev(t -> (x = stretched(t); erfcx(x) * (1 + 2x)), 26)
const DAWSON = Chebyshev(t -> (x = stretched(t); dawson(x) * (2x + 1 / x)), 88)

"`exp(sign * x^2)`. Squaring the leading bits apart keeps the rounding of `x^2` out of the result."
function exp_square(sign::Int, x::Float64)::Float64
    bounded = min(abs(x), 30.0)
    high = Float64(Float32(bounded))
    return exp(sign * high * high) * exp(sign * (bounded - high) * (bounded + high))
end

erfcx_of_abs(x::Float64)::Float64 = ERFCX(squeezed(abs(x))) / (1 + 2 * abs(x))

@rule function SpecialFunctions._erfc(x::T) where {T<:Hardware}
    tail = exp_square(-1, Float64(x)) * erfcx_of_abs(Float64(x))
    return T(x < 0 ? 2 - tail : tail)
end

@rule SpecialFunctions._erfcx(x::Float64) = x < 0 ? 2 * exp_square(1, x) - erfcx_of_abs(x) : erfcx_of_abs(x)
@rule SpecialFunctions._dawson(x::Float64) = DAWSON(squeezed(abs(x))) / (2x + 1 / x)
@rule SpecialFunctions._erfi(x::Float64) = isinf(x) ? x : 2 / sqrt(π) * dawson(x) * exp_square(1, x)

"`(Γ(x) - 1) / ((x - 2) * (x - 1))` on [1, 2], so that whole numbers have exact results."
const GAMMA = Chebyshev(t -> (x = (big(t) + 3) / 2; Float64((gamma(x) - 1) / ((x - 2) * (x - 1)))), 24)

"Beyond this, in either direction, Γ overflows or underflows."
const GAMMA_RANGE = 190.0

@rule function SpecialFunctions._gamma(given::T) where {T<:Hardware}
    x = Float64(given)
    (x < 0 && x == floor(x)) && throw(DomainError(given, "NaN result for non-NaN input."))
    x < -GAMMA_RANGE && return T(isodd(floor(x)) ? -0.0 : 0.0)
    x, scale = min(x, GAMMA_RANGE), 1.0
    while x > 2 || x < 1
        x, scale = x > 2 ? (x - 1, scale * (x - 1)) : (x + 1, scale / x)
    end
    return T(scale * (1 + (x - 2) * (x - 1) * GAMMA(2x - 3)))
end

# For a negative `x` it calls itself, to a depth that the evaluator cannot see is bounded.
@rule function SpecialFunctions._trigamma(x::Float64)
    reflected = x <= 0 ? 1 - x : x
    y = reflected <= 0 ? NaN : original(SpecialFunctions._trigamma, reflected)
    return x <= 0 ? (π / sinpi(x))^2 - y : y
end

"Below this, Bessel's functions are series in `x^2`. Above it they are waves, whose envelopes are series in `1 / x`."
const BESSEL_SPLIT = 8.0

near_zero(f::Function) = Chebyshev(t -> Float64(f(BESSEL_SPLIT * sqrt((big(t) + 1) / 2))), 18)
envelope(order::Int) = Chebyshev(t -> (x = 2 * BESSEL_SPLIT / (t + 1); besselhx(order, 1, x) * sqrt(x)), 18)

const J0, J1 = near_zero(besselj0), near_zero(x -> besselj1(x) / x)
const Y0 = near_zero(x -> bessely0(x) - 2 * log(x) * besselj0(x) / π)
const Y1 = near_zero(x -> (bessely1(x) - 2 * (log(x) * besselj1(x) - 1 / x) / π) / x)
const ENVELOPES = (envelope(0), envelope(1))

"`J + iY` of order 0 or 1, at an `x` that is not negative."
function hankel(order::Int, x::Float64)::ComplexF64
    if x > BESSEL_SPLIT
        wave = complex(apply(:cos, x), apply(:sin, x)) * ENVELOPES[order + 1](2 * BESSEL_SPLIT / x - 1)
        return isinf(x) ? zero(wave) : wave / apply(:sqrt, x)
    end
    t, logarithm = 2 * (x / BESSEL_SPLIT)^2 - 1, apply(:log, x)
    order == 0 && return complex(J0(t), Y0(t) + 2 * logarithm * J0(t) / π)
    return complex(x * J1(t), iszero(x) ? -Inf : x * Y1(t) + 2 * (logarithm * x * J1(t) - 1 / x) / π)
end

function second_kind(order::Int, x::T)::T where {T<:Hardware}
    return x < 0 ? throw(DomainError(x, "NaN result for non-NaN input.")) : imag(hankel(order, abs(Float64(x))))
end

@rule SpecialFunctions.besselj0(x::T) where {T<:Hardware} = T(real(hankel(0, abs(Float64(x)))))
@rule SpecialFunctions.besselj1(x::T) where {T<:Hardware} = flipsign(T(real(hankel(1, abs(Float64(x))))), x)
@rule SpecialFunctions.bessely0(x::Hardware) = second_kind(0, x)
@rule SpecialFunctions.bessely1(x::Hardware) = second_kind(1, x)

"The Bessel function of order `n` whose first two are `low` and `high`."
function raised(low::Float64, high::Float64, n::Int, x::Float64)::Float64
    for k in 1:n
        low, high = high, isinf(high) ? high : 2k / x * high - low
    end
    return low
end

# Past the order `x` that recurrence is unstable for J, and is run backwards, on the ratios of neighbouring orders.
function first_kind(n::Int, x::Float64)::Float64
    stable = x < n ? unsafe_trunc(Int, x) : n
    y, ratio = raised(real(hankel(0, x)), real(hankel(1, x)), stable, x), 0.0
    for k in (stable == n ? n : n + 20 + unsafe_trunc(Int, 3 * apply(:sqrt, Float64(n)))):-1:(stable + 1)
        ratio = x / (2k - x * ratio)
        y *= k <= n ? ratio : 1.0
    end
    return y
end

@rule function SpecialFunctions.besselj(n::Cint, x::T) where {T<:Hardware}
    y = T(first_kind(abs(Int(n)), abs(Float64(x))))
    return isodd(n) && (n < 0) != signbit(x) ? -y : y
end

@rule function SpecialFunctions.bessely(n::Cint, x::T) where {T<:Hardware}
    x < 0 && throw(DomainError(x, "`x` must be nonnegative."))
    y = T(raised(imag(hankel(0, Float64(x))), imag(hankel(1, Float64(x))), abs(Int(n)), Float64(x)))
    return isodd(n) && n < 0 && !iszero(x) ? -y : y
end

# These work on `abs(x)`, or return constants at special points, so their code would give wrong derivatives there.
gaussian(x::IEEEFloat) = oftype(x, 2 / sqrt(π)) * exp(-x * x)

for (f, slope) in (
    :erf => :(gaussian(x)), :erfc => :(-gaussian(x)), :erfcx => :(2x * y - gaussian(zero(x))),
    :erfi => :(gaussian(zero(x)) * exp(x * x)), :dawson => :(1 - 2x * y),
    :erfinv => :(inv(gaussian(y))), :erfcinv => :(-inv(gaussian(y))),
    :gamma => :(y * digamma(x)), :loggamma => :(digamma(x)), :digamma => :(trigamma(x)),
    :besselj0 => :(-besselj1(x)), :besselj1 => :(iszero(x) ? one(x) / 2 : besselj0(x) - y / x),
    :bessely0 => :(-bessely1(x)), :bessely1 => :(bessely0(x) - y / x),
)
    @eval Derivatives.slope(::typeof($f), x::Number, y::Number) = $slope
    @eval @derivative SpecialFunctions.$f(x::IEEEFloat) = by_slope($f, x)
end

@derivative function SpecialFunctions.logabsgamma(x::IEEEFloat)
    return Derivatives.stated((dy, _, x) -> (dy[1] * digamma(x),), logabsgamma, x)
end

end
