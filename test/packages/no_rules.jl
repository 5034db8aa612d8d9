# Packages that compile from their source alone.

using ForwardDiff, StaticArrays

rosenbrock(x) = sum(100 * (x[i + 1] - x[i]^2)^2 + (1 - x[i])^2 for i in 1:length(x)-1)
field(x) = tanh.(x .* reverse(x)) .+ norm(x)

function newton_root(a)
    x = a
    while abs(x * x - a) > 1e-12
        x = (x + a / x) / 2
    end
    return x
end

@testset "ForwardDiff: $name" for (name, f, inputs) in (
    ("a derivative", x -> ForwardDiff.derivative(x -> sin(x) * exp(-x^2) / sqrt(1 + abs(x)), x), rng -> (randn(rng),)),
    ("a loop on data", a -> ForwardDiff.derivative(newton_root, a), rng -> (1 + 9rand(rng),)),
    ("a gradient", x -> ForwardDiff.gradient(rosenbrock, x), rng -> (randn(rng, 5),)),
    ("a gradient in chunks", x -> ForwardDiff.gradient(rosenbrock, x), rng -> (randn(rng, 30),)),
    ("a Jacobian", x -> ForwardDiff.jacobian(field, x), rng -> (randn(rng, 4),)),
    ("a Hessian", x -> ForwardDiff.hessian(rosenbrock, x), rng -> (randn(rng, 3),)),
    ("products", (w, x) -> ForwardDiff.gradient(x -> sum(abs2, w * x), x), rng -> (randn(rng, 6, 4), randn(rng, 4))),
    ("duals as inputs", x -> exp.(x) .* x', rng -> (ForwardDiff.Dual.(randn(rng, 9), 1.0, randn(rng, 9)),)),
    ("static arrays", x -> ForwardDiff.jacobian(field, x), rng -> (randn(rng, SVector{3}),)),
)
    @test agrees(f, inputs)
end

function accelerations(positions)
    return [sum((q - p) / (norm(q - p)^2 + 0.1)^1.5 for q in positions) for p in positions]
end

function filled(x)
    m = zeros(MMatrix{3,3})
    for i in 1:3
        m[i, i] = x[i]
    end
    m[:, 1] .+= x
    return m
end

matrix(rng) = randn(rng, SMatrix{3,3,Float64})
vector(rng) = randn(rng, SVector{3,Float64})

@testset "StaticArrays: $name" for (name, f, inputs) in (
    ("arithmetic", (a, x) -> (a * x .+ 1, x × (a' * x), x ⋅ x, normalize(x), sum(a; dims = 1)),
     rng -> (matrix(rng), vector(rng))),
    ("linear algebra", (a, x) -> (a \ x, inv(a), det(a), cholesky(a * a' + I).U, exp(a)),
     rng -> (matrix(rng), vector(rng))),
    ("eigenvalues", a -> eigvals(Symmetric(a)), rng -> (matrix(rng),)),
    ("run-time indices", (a, i) -> (a[i], a[:, i], setindex(a, 0.0, i, i)), rng -> (matrix(rng), rand(rng, 1:4))),
    ("an array of them", accelerations, rng -> ([vector(rng) for _ in 1:12],)),
    ("mutable ones", filled, rng -> (vector(rng),)),
    ("a mutable argument", (m, i) -> (m[i] += 1; m .*= 2; sum(m)), rng -> (MVector(vector(rng)), rand(rng, 1:3))),
)
    @test agrees(f, inputs)
end

@testset "gradients of static arrays" begin
    f(x) = norm(x × SVector(1.0, 2.0, x[1]))
    x = vector(Xoshiro(1))
    @test same(ForwardDiff.gradient(f, x), only(Offload.gradient(f, x)))
end
