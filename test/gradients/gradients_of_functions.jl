# The derivatives of Base's and LinearAlgebra's functions, at special points too.

"A number that depends on each element of `y` in another way."
weigh(y::AbstractArray) = sum(real.(vec(y)) .* sin.(1:length(y)) .+ imag.(vec(y)) .* cos.(1:length(y)))
weigh(y::Tuple) = weigh(collect(y))

"Whether each of `functions` is differentiated right, from one executable."
function all_differentiate(functions, inputs; options...)
    return differentiates((args...) -> weigh(map(f -> weigh(f(args...)), functions)), inputs; options...)
end

each(functions) = map(f -> x -> f.(x), functions)

@testset "functions of reals" begin
    around_zero = (
        exp, exp2, exp10, expm1, log1p, sin, cos, tan, sinh, cosh, tanh, asin, acos, atan, asinh, atanh, sinpi, cospi,
        sinc, sind, cis, nextfloat, x -> x^4, x -> fma(x, x, x), x -> ldexp(x, 3), x -> hypot(x, 2.0), x -> atan(x, 2),
    )
    @test all_differentiate(each(around_zero), rng -> ([0.0, 0.5, -0.3],))
    positive = (
        log, log2, log10, sqrt, cbrt, inv, mod2pi, x -> acosh(x + 1), x -> x^2.0, x -> x^-3, x -> x^x, x -> 3.0^x,
        x -> rem(3.3, x), x -> mod(-x, 0.7), x -> frexp(1.1x)[1], x -> significand(1.1x), x -> copysign(x, -1.0),
        x -> abs(-x), x -> max(x, 1.5),
    )
    @test all_differentiate(each(positive), rng -> ([1.0, 2.0, 0.25, 10.0],))
    @test Offload.gradient(x -> exp(x) * sin(x), Float16(0)) === (Float16(1),)
end

@testset "functions of complex numbers" begin
    functions = (exp, log, sqrt, sin, inv, abs, angle, z -> z^2.5, z -> z / (2 + z))
    @test all_differentiate(each(functions), rng -> ([1.0 + 0im, 2.0im, 0.3 - 0.4im],); forward = false)
end

@testset "ranges of floats" begin
    inputs(rng) = (rand(rng, (0.0, -1.0, 0.1)), 0.5)
    @test differentiates((a, b) -> weigh(b .* range(a, b; length = 5) .+ a), inputs; seeds = 1:4, forward = false)
    @test differentiates((a, b) -> weigh(range(a; step = b, length = 4)), inputs; seeds = 1:4, forward = false)
end

@testset "arrays" begin
    functions = (
        x -> prod(x; dims = 2), x -> minimum(x; dims = 1), x -> cumsum(x; dims = 2), x -> sort(vec(x)), permutedims,
        x -> x[[1, 7, 7, 30]], x -> x[2:2:end, end:-1:1], x -> [x; x[1:1, :] .* x[2:2, :]], x -> x[x .> 0.4],
        x -> (y = copy(x); y[[3, 3, 5]] = x[1:3] .^ 2; y), x -> (std(x), norm(x, 3)),
    )
    @test all_differentiate(functions, rng -> (rand(rng, 5, 7),); forward = false)
    @test differentiates(prod, rng -> ([2.0, 0.0, 3.0, 4.0, 5.0],))
    scaled_product(a, α, β) = weigh(mul!(copy(a), a, a, α, β))
    @test differentiates(scaled_product, rng -> (randn(rng, 2, 2), rand(rng, 0.0:1), 0.0))
end

@testset "convolution and pooling" begin
    inputs(rng) = (randn(rng, 7, 6, 2, 2), randn(rng, 3, 2, 2, 3))
    network(x, w) = weigh(Ops.meanpool(Ops.maxpool(tanh.(Ops.conv(x, w; pad = 1)), 2; stride = 1), 2))
    @test differentiates(network, inputs)
    @test differentiates((x, w) -> sum(g -> sum(abs2, g), Offload.gradient(network, x, w)), inputs; seeds = 1:1)
end

"A matrix that LinearAlgebra takes a shortcut for, or one with nothing special."
special(rng) = rand(rng, (Matrix(1.0I, 3, 3), diagm([1.0, 2.0, 3.0]), triu(ones(3, 3)), randn(rng, 3, 3) + 3I))

@testset "solves and factorizations" begin
    inputs(rng) = (special(rng), [1.0, 0.0, 2.0])
    @test differentiates((a, b) -> weigh(a \ b), inputs; seeds = 1:10)
    functions = (
        (a, b) -> logabsdet(a)[1] .* b, (a, b) -> exp(a), (a, b) -> abs.(diag(qr(a).R)),
        (a, b) -> cholesky(Symmetric(a'a)).L * b,
    )
    @test all_differentiate(functions, inputs; seeds = 1:10, forward = false)
    @test differentiates(det, rng -> (rand(rng, (zeros(2, 2), diagm([2.0, 0.0]), ones(2, 2))),); seeds = 1:6)
end

@testset "eigenvalues and singular values" begin
    inputs(rng) = (rand(rng, (diagm([3.0, 1.0, 2.0]), randn(rng, 3, 3))),)
    leading(a) = (v = eigen(Symmetric(a)).vectors[:, end]; v * v')
    polar(a) = (f = svd(a[:, 1:2]); f.U * Diagonal([1, 2]) * f.Vt)
    @test all_differentiate((leading, polar), inputs; seeds = 1:4, forward = false)
    @test differentiates(a -> sum(abs2, eigvals(Symmetric(a))), rng -> (Matrix(1.0I, 2, 2),); forward = false)
    @test any(isnan, only(Offload.gradient(a -> weigh(leading(a)), Matrix(1.0I, 2, 2))))
end
