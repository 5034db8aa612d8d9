# The functions that SpecialFunctions takes from C, and their derivatives.

using SpecialFunctions

const SPECIAL = [0.0, 1.0, 2.0, 5.0, 8.0, 20.0, 1e-300, 1e-9, 26.5, 171.5, 172.0, 1e10, 1e300, Inf, NaN]

"The largest error at `xs`, relative to the value or to `floor`, in units of the last place."
function worst_error(f, xs::Vector{T}, floor) where {T}
    got = Offload.compile(xs -> f.(xs), xs)(xs)
    least = max(T(floor), floatmin(T) / eps(T))  # subnormals are flushed
    distance(want, got) = isequal(want, got) ? zero(T) : abs(want - got) / max(abs(want), least)
    return maximum(distance.(f.(xs), got)) / eps(T)
end

@testset "$f of $T" for T in (Float64, Float32), (f, low, high, floor) in (
    (erf, -7, 7, 0), (erfc, -7, 28, 0), (erfcx, -9, 60, 0), (dawson, -40, 40, 0), (erfi, -9, 9, 0),
    (gamma, -170, 172, 0), (gamma, -4, 9, 0), (loggamma, 0, 50, 1), (digamma, 0.01, 50, 1),
    (besselj0, -30, 30, 1), (besselj1, -30, 30, 1), (bessely0, 0, 30, 1), (bessely1, 0, 30, 1),
    (Base.Fix1(besselj, -3), -30, 30, 1), (Base.Fix1(besselj, 25), 0, 20, 0), (Base.Fix1(bessely, 4), 0, 30, 1),
)
    xs = T[low .+ (high - low) .* rand(Xoshiro(1), 2000); SPECIAL]
    @test worst_error(f, xs, floor) < 50
end

@testset "domains and exact values" begin
    @test agrees(gamma, rng -> (rand(rng, [-3.0, -Inf, -0.0, 6.0, 15.0]),); exact = true, seeds = 1:12)
    @test agrees(bessely0, rng -> (rand(rng, [-1.0, 0.0]),); exact = true, seeds = 1:4)
    @test occursin("C function", refusal(besselk, 0.5, 2.0).construct)
end

@testset "the derivative of $f" for f in (erf, erfc, erfcx, dawson, erfi, besselj0, besselj1)
    @test differentiates(x -> sum(f, x), rng -> ([randn(rng, 40); 0.0],))
end

@testset "the derivative of $f" for f in (gamma, loggamma, digamma, bessely0, bessely1)
    @test differentiates(x -> sum(f, x), rng -> ([0.5 .+ 4 .* rand(rng, 40); 1.0; 2.0],))
end
