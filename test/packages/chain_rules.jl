# Offload.gradient follows a user's rules. Each of these is wrong on purpose, so that it shows when it is used.

using ChainRulesCore
include("support.jl")

straight(x) = round(x)
ChainRulesCore.rrule(::typeof(straight), x::Real) = straight(x), dy -> (NoTangent(), dy)

scaled(x; by = 1.0) = by .* x
ChainRulesCore.rrule(::typeof(scaled), x; by = 1.0) = scaled(x; by), dy -> (NoTangent(), @thunk(-by .* unthunk(dy)))

struct Affine
    w::Matrix{Float64}
    b::Vector{Float64}
end
(layer::Affine)(x) = (; y = layer.w * x .+ layer.b, n = length(x))

function ChainRulesCore.rrule(layer::Affine, x)
    return layer(x), d -> (Tangent{Affine}(; w = 2 .* unthunk(d.y) * x'), layer.w' * unthunk(d.y))
end

twice(f, x) = f(x)

function ChainRulesCore.rrule(config::RuleConfig{>:HasReverseMode}, ::typeof(twice), f, x)
    y, pullback = rrule_via_ad(config, f, x)
    return y, dy -> (NoTangent(), pullback(2 .* unthunk(dy))...)
end

doubled(x) = 2x
@scalar_rule doubled(x) x^2
@opt_out rrule(::typeof(doubled), ::Float32)

track!(mean, x) = (mean .= 0.5 .* (mean .+ x); mean)
@non_differentiable track!(::Any, ::Any)

noisy(rng, x) = x .* rand(rng)
ChainRulesCore.rrule(::typeof(noisy), rng, x) = (r = rand(rng); (x .* r, dy -> (NoTangent(), NoTangent(), -r .* dy)))

vector(rng) = (randn(rng, 40),)

@testset "$name" for (name, loss, inputs) in (
    ("a rule for numbers", x -> sum(v -> straight(3v)^2, x), vector),
    ("keywords and thunks", x -> sum(abs2, scaled(x; by = 3.0) .+ scaled(x)), vector),
    ("a callable struct", (f, x) -> sum(abs2, f(x).y), rng -> (Affine(randn(rng, 2, 3), randn(rng, 2)), randn(rng, 3))),
    ("rrule_via_ad", (w, x) -> sum(twice(x -> sin.(w .* x), x)), rng -> (randn(rng, 3), randn(rng, 3))),
    ("@scalar_rule and @opt_out", (x, y) -> doubled(x) * doubled(y), rng -> (randn(rng), randn(rng, Float32))),
    ("@non_differentiable that mutates", (m, x) -> sum(x .* track!(m, x)), rng -> (randn(rng, 3), randn(rng, 3))),
    ("a rule that draws", (rng, x) -> sum(noisy(rng, x) .* noisy(rng, x)), rng -> (rng, randn(rng, 3))),
    ("ignore_derivatives", x -> sum(x .* ignore_derivatives(x) .* @ignore_derivatives(exp.(x))), vector),
    ("under a branch", x -> x[1] > 0 ? sum(scaled(x)) : straight(x[2]), vector),
)
    @test agrees_with_zygote(loss, inputs; seeds = 1:3)
end

@testset "forward mode, second derivatives and loops" begin
    @test Offload.jvp(doubled, (3.0,), (1.0,)) == (6.0, 9.0)
    @test Offload.hessian(x -> doubled(x[1]), [3.0]) == [6.0;;]
    grow(x) = (while x < 10; x = doubled(x); end; x)
    @test Offload.gradient(grow, 3.0) == (9.0 * 36,)
end

late(x) = x^2

@testset "a rule that is defined later" begin
    @test Offload.gradient(late, 3.0) == (6.0,)
    @eval ChainRulesCore.rrule(::typeof(late), x) = late(x), dy -> (NoTangent(), -dy)
    @test invokelatest(Offload.gradient, late, 3.0) == (-1.0,)
end
