# Derivatives where a library takes a shortcut, where kinks meet, and where a root is zero.

using Offload: gradient, value_and_gradient, hessian

weigh(y) = sum(vec(y) .* sin.(1:length(y)))

"A diagonal matrix, the identity, a symmetric one, or one with nothing special, by the seed."
square(rng) = rand(rng, (diagm([1.0, 2.0, 3.0]), Matrix(1.0I, 3, 3), [2.0 1 0; 1 3 1; 0 1 4], randn(rng, 3, 3) + 3I))

@testset "a library's shortcuts" begin
    @test differentiates((x, a) -> dot(x, a, x), rng -> (randn(rng, 4) .* rand(rng, Bool, 4), randn(rng, 4, 4)))
    @test differentiates(a -> weigh(cosh(a / 4)), rng -> (square(rng),); seeds = 1:10, forward = false)
    @test differentiates(a -> weigh(pinv(a)), rng -> (square(rng),); seeds = 1:10, forward = false)
    couplings(rng) = rand(rng, (0.0, 0.3)) .* ones(3)
    @test differentiates(rng -> (couplings(rng), [2.0, 3, 4, 5], couplings(rng)); seeds = 1:6) do below, d, above
        weigh(Tridiagonal(below, d, above) \ ones(4))
    end
    @test differentiates(rng -> (rand(rng, (0.0, 0.5)), randn(rng, 2, 2), randn(rng, 2, 2)); seeds = 1:4) do α, x, y
        weigh(axpy!(α, x', y)) + sum(abs2, y)
    end
    update_row!(α, x, large) = weigh(axpy!(α, x', view(large, 1:1, :)))
    @test differentiates(update_row!, rng -> (0.0, randn(rng, 40), randn(rng, 300, 40)); forward = false)
    @test differentiates(rng -> (rand(rng, 0.0:1), rand(rng, 0.0:1), randn(rng, 2, 2)); seeds = 1:6) do α, β, a
        weigh(mul!(copy(a), [1 2; 3 4], a, α, β))
    end
    rotation(f, g) = ((G, r) = givens(f, g, 1, 2); G.c + 2G.s + 3r)
    @test differentiates(rotation, rng -> rand(rng, ((2.0, 0.0), (0.0, 2.0), (-2.0, 0.0), (1.0, 1.0))); seeds = 1:8)

    @testset "in a loop, and in a batch" begin
        inputs(rng) = (randn(rng, 3, 9) .* rand(rng, Bool, 3, 9), randn(rng, 3, 3))
        @test differentiates((xs, a) -> sum(x -> dot(x, a, x), eachcol(xs)), inputs; forward = false)
        @test differentiates((xs, a) -> sum(Offload.batch(x -> dot(x, a, x), xs)), inputs; forward = false)
    end

    @testset "values and guards stay Julia's" begin
        hidden(x, a) = dot(ones(2), a, x)
        @test value_and_gradient(hidden, [1.0, 0.0], [1.0 Inf; 2.0 NaN]) == (3.0, ([3.0, 0.0], [1.0 0; 1 0]))
        @test value_and_gradient(a -> sin(a)[1, 2], diagm([1.0, 2.0]))[1] === 0.0
        @test value_and_gradient(rotation, 0.0, 0.0) == (1.0, (3.0, 0.0))
        @test value_and_gradient(rotation, 0.0, -2.0)[1] == rotation(0.0, -2.0)
        @test_throws SingularException gradient(d -> sum(Tridiagonal(zeros(2), d, zeros(2)) \ ones(3)), [1.0, 0, 1])
        root(a) = sum(cholesky(a).U)
        @test_throws PosDefException gradient(root, [4.0 1; 0 4])
        @test value_and_gradient(root, [4.0 0; 0 4]) == (4.0, ([0.25 0.5; 0 0.25],))
    end
end

@testset "the user's own tests for equality" begin
    @test gradient(x -> x == 0 ? 0.0 : x * log(x), 0.0) == (0.0,)
    function weighted(w, x)
        total = 0.0
        for i in eachindex(w)
            w[i] == 0 && continue
            total += w[i] * x[i]^2
        end
        return total
    end
    @test differentiates(weighted, rng -> (randn(rng, 20) .* rand(rng, Bool, 20), randn(rng, 20)))
    @test gradient(weighted, [0.0, 2.0], [NaN, 3.0]) == ([0.0, 9.0], [0.0, 12.0])
    # The two arms agree here by chance.
    @test gradient((p, label) -> label == 1 ? -log(p) : -log(1 - p), 0.5, 1.0) == (-2.0, 0.0)
    function fixed_point(a)
        x, before = 1.0, 0.0
        while x != before
            x, before = x / 2 + a, x
        end
        return x
    end
    @test only(gradient(fixed_point, 1.0)) ≈ 2
end

@testset "kinks that cancel" begin
    softplus(z) = max(z, 0) + log1p(exp(-abs(z)))
    smooth = (
        (a, b) -> softplus(a) - a * b, (a, b) -> max(a, b) + log1p(exp(-abs(b - a))), (a, b) -> max(a, b) + min(a, b),
        (a, b) -> max(a, 0) - max(-a, 0), (a, b) -> maximum([a, b]) + minimum([a, b]),
        (a, b) -> clamp(a, -1, 0) + clamp(a, 0, 1), (a, b) -> copysign(tanh(abs(a)), a),
        (a, b) -> (a >= 0 ? 1.0 : exp(-abs(a))) / (1 + exp(-abs(a))),
    )
    @testset "number $k" for (k, f) in enumerate(smooth)
        @test differentiates(f, rng -> (0.0, 0.0); seeds = 1:1)
    end
    X = randn(Xoshiro(1), 8, 3)
    @test only(gradient(w -> sum(softplus, X * w), zeros(3))) ≈ vec(sum(X; dims = 1)) / 2
    @test hessian(w -> sum(softplus, X * w), zeros(3)) ≈ X'X / 4
end

@testset "kinks that stay" begin
    @test gradient((x, y, z) -> abs(x) + max(y, 0) + norm(z), 0.0, 0.0, zeros(2)) == (0.0, 0.0, zeros(2))
    @test gradient((a, b) -> max(a, b) + 10 * min(a, b), 1.0, 1.0) == (5.5, 5.5)
    @test gradient(maximum, [1.0, 3.0, 3.0]) == ([0.0, 0.5, 0.5],)
    @test gradient(x -> sum(sort(x) .* (1:6)), zeros(6)) == (1.0:6.0,)
    # A floor under a root keeps the root's infinite slope out.
    distances(x) = sum(sqrt.(max.(x .^ 2 .+ x' .^ 2 .- 2 .* x .* x', 0)))
    @test gradient(distances, [1.0, 2.0]) == ([-2.0, 2.0],)
end

@testset "second derivatives at zero" begin
    A = [2.0 0.5; 0.25 1.5]
    @test hessian(x -> norm(A * x - A[:, 1])^2, [1.0, 0.0]) ≈ 2A'A
    @test hessian(x -> exp(-norm(x)^2 / 2), zeros(Float32, 2)) ≈ -I
    @test hessian(r -> sum(hypot.(1, r)), [0.0, 1.0]) ≈ Diagonal([1, 2^-1.5])
    @test hessian(x -> abs(x[1])^2 + abs(complex(x[1], x[2]))^2, zeros(2)) ≈ Diagonal([4, 2])
    @test !any(isfinite, diag(hessian(norm, zeros(2))))

    curvature = Offload.compile(hessian, det, zeros(3, 3))
    # A determinant is linear in each element, so differences of one are exact.
    units = [reshape(1:9 .== k, 3, 3) for k in 1:9]
    for a in (zeros(3, 3), ones(3, 3), diagm([2.0, 3.0, 0.0]), reshape(0.1:0.1:0.9, 3, 3), [2.0 1 0; 1 3 1; 0 1 4])
        want = [det(a + u + v) - det(a + u) - det(a + v) + det(a) for u in units, v in units]
        @test curvature(det, Matrix(a)) ≈ want atol = 1e-10
    end
end

@testset "odd functions that are written with sign" begin
    points(rng) = ([0.0, -0.0, randn(rng)],)
    @test differentiates(z -> sum(sign.(z) .* log1p.(abs.(z))), points)
    @test differentiates(z -> sum(z -> tanh(abs(z)) * sign(z), z), points)
    @test gradient((z, w) -> sign(z) * w, 0.0, 0.0) == (0.0, 0.0)
    @test gradient(z -> sign(z) * max(abs(z) - 1, 0), 0.0) == (0.0,)
end

@testset "a Hessian at a norm of zero, where the terms that are linear in the norm cancel" begin
    matern(r, ℓ) = (s = sqrt(5) * r / ℓ; 3 * (1 + s + s^2 / 3) * exp(-s))
    for (g, curvature) in (
        (r -> (1 + r) * exp(-r), -1), (r -> matern(r, 1e-3), -5e6), (r -> matern(r, 1e3), -5e-6),
        (r -> exp(r) + exp(-r), 2), (r -> r - log1p(r), 1), (r -> r^2 * exp(-r), 2),
    )
        program = Offload.compile(x -> Offload.hessian(x -> g(norm(x)), x), zeros(2))
        @test program(zeros(2)) ≈ curvature * I
        x, h = [3e-4, 4e-4], 1e-6
        away = (g(norm(x + [h, 0])) - 2g(norm(x)) + g(norm(x - [h, 0]))) / h^2
        @test isapprox(program(x)[1, 1], away; rtol = 1e-2, atol = 1e-2)
    end
    # In a broadcast, in Float32, and with a parameter that is differentiated too.
    kernel(p) = (r = sqrt.(p[1]^2 .+ (p[2] .- Float32[0, 0]) .^ 2); sum(p[3] .* (1 .+ r) .* exp.(-r)))
    @test Offload.hessian(kernel, Float32[0, 0, 3]) ≈ Diagonal([-6, -6, 0])
    @test !isfinite(Offload.hessian(x -> (1 + 2norm(x)) * exp(-norm(x)), zeros(2))[1, 1])
end
