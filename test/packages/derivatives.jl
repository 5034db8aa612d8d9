# The derivative tester, on the functions of packages that are smooth where their code has kinks or shortcuts.

using NNlib, SpecialFunctions, StaticArrays
import Flux
include("../derivatives/Tester.jl")

const POSITIVE = (erfinv, erfcinv, gamma, loggamma, digamma, bessely0, bessely1, first ∘ logabsgamma)

@testset "$name" for (name, f) in (
    "sigmoids" => (x, y) -> (sigmoid(x), sigmoid_fast(y), tanh_fast(x), logsigmoid(y), softplus(x), logcosh(y)),
    "gates" => (x, y) -> (swish(x), mish(y), gelu(x), lisht(y), tanhshrink(x)),
    "softmax" => (x, y) -> (softmax([x, y]), logsoftmax([x, y]), logsumexp([x, y])),
    "relu beside abs" => (x, y) -> relu(x) + log1p(exp(-abs(x))),
    "losses" => (x, y) -> (Flux.logitbinarycrossentropy([x], [y]), Flux.huber_loss([x / 4], [y / 4])),
    "special functions" => (x, y) -> map(f -> f(x / 2), (erf, erfc, erfcx, erfi, dawson, besselj0, besselj1)),
    "special functions of positive numbers" => (x, y) -> map(f -> f(0.5 + x / 8), POSITIVE),
    "a static matrix" => (x, y) -> (exp(SA[1.0 x; y 2.0]), eigvals(Symmetric(SA[1.0 x; x 3.0])), norm(SA[x, y])^2),
)
    case = Tester.Case(; name, f, domain = Tester.Numbers())
    @test Tester.try_case!(Tester.Tally(), case; is_thorough = false).failures == []
end

@testset "relu has no slope at zero, whatever else has a kink there" begin
    @test Offload.gradient(x -> relu(x) + 10 * relu(-x), 0.0) == (0.0,)
    @test Offload.gradient(x -> sum(relu.(x .* [1.0 2.0])), [0.0]) == ([0.0],)
end
