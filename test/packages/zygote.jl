# Zygote's generated pullbacks and ChainRules, as ordinary code.

include("support.jl")

mutable struct Spring
    stiffness::Float64
    rest::Vector{Float64}
end

function energy(spring, x)
    total = 0.0
    for i in eachindex(x)
        total += spring.stiffness * (x[i] - spring.rest[i])^2
    end
    return total
end

function power(x, n)
    y = one(x)
    for _ in 1:n
        y *= x
    end
    return y
end

function halvings(x)
    while x > 1
        x /= 2
    end
    return x
end

function squares(x)
    buffer = Zygote.Buffer(x)
    for i in eachindex(x)
        buffer[i] = x[i]^2
    end
    return sum(copy(buffer))
end

matrix(rng) = (randn(rng, 4, 4),)

@testset "$name" for (name, f, inputs) in (
    ("a branch on data", x -> x[1] > 0 ? sum(abs2, x) : sum(x .* x'), matrix),
    ("a branch whose arms have gradients of different types", (x, y) -> x > 0 ? x * y : x,
     rng -> (randn(rng), randn(rng))),
    ("a loop and a mutable struct", energy, rng -> (Spring(rand(rng), randn(rng, 9)), randn(rng, 9))),
    ("a loop that an argument counts", power, rng -> (randn(rng), 30)),
    ("a branch in a loop", x -> (s = 0.0; for v in x; s += v > 0 ? v^2 : s * v; end; s), rng -> (randn(rng, 30),)),
    ("a closure that branches, in a broadcast", (x, a) -> sum((v -> v > 0 ? a * v : v^2).(x)),
     rng -> (randn(rng, 30_000), randn(rng))),
    ("closures in map and sum", (x, a) -> sum(v -> sin(a * v), map((u, v) -> a * u + v^2, x, reverse(x))),
     rng -> (randn(rng, 30_000), randn(rng))),
    ("a closure that draws", (rng, x) -> sum(map(v -> v * rand(rng), x)), rng -> (rng, randn(rng, 4))),
    ("map and comprehensions", x -> sum(map(tanh, x)) + sum([x[i, i]^2 for i in 1:4]), matrix),
    ("indexing and concatenation",
     x -> sum(abs2, [x[:, 1] x[2, :]]) + sum(cat(x, 2x; dims = 3)[[1, 3, 3], :, 2]), matrix),
    ("reductions",
     x -> maximum(x) + sum(minimum(x; dims = 1)) + prod(x) + std(x) + norm(x) + sum(cumsum(x; dims = 2)), matrix),
    ("linear algebra", x -> sum((x * x' + I) \ x[:, 1]) + logdet(x' * x + I) + tr(inv(x + 5I)), matrix),
    ("slices", x -> sum(norm, eachcol(x)) + sum(stack(map(row -> sin.(row), eachrow(x)))), matrix),
    ("a Dict", x -> (d = Dict(:a => x, :b => 2x); sum(d[:a] .* d[:b])), matrix),
    ("complex numbers", z -> sum(abs2, exp.(z) .* conj(z)), rng -> (randn(rng, ComplexF64, 5),)),
    ("a Buffer", squares, rng -> (randn(rng, 9),)),
)
    @test agrees((args...) -> Zygote.withgradient(f, args...), inputs)
end

struct Optional
    weight::Float64
    is_used::Bool
end

@testset "flags in a model are part of the signature" begin
    apply(layers, x) = foldl((x, layer) -> layer.is_used ? sin(layer.weight * x) : x, layers; init = x)
    layers(rng) = ntuple(i -> Optional(randn(rng), isodd(i)), 12)
    @test agrees((args...) -> Zygote.gradient(apply, args...), rng -> (layers(rng), randn(rng)))
end

@testset "Jacobians and Hessians" begin
    @test agrees(x -> Zygote.jacobian(x -> tanh.(x .* reverse(x)), x), rng -> (randn(rng, 3),))
    @test agrees(x -> Zygote.hessian(x -> sum(sin, x .* x'), x), rng -> (randn(rng, 3),))
end

@testset "a loop with a run-time count" begin
    error = refusal(x -> Zygote.gradient(halvings, x), 10.0)
    @test occursin("Offload.gradient", error.hint)
    @test occursin(r"\n  in halvings at .*zygote\.jl", sprint(showerror, error))
    breaking(x) = (for _ in 1:3; x > 1 || break; x /= 2; end; x)
    @test occursin("Offload.gradient", refusal(x -> Zygote.gradient(breaking, x), 10.0).hint)
    @test Offload.gradient(halvings, 10.0) == Zygote.gradient(halvings, 10.0)
end

@testset "Zygote's own errors" begin
    mutating(x) = (x[1] = 0; sum(x))
    @test_throws "Mutating arrays is not supported" Offload.compile(x -> Zygote.gradient(mutating, x), ones(2))
end

reversed(x; by = 1.0) = x
Zygote.@adjoint reversed(x; by = 1.0) = x, d -> (-by .* d,)

struct Point
    x::Float64
    y::Float64
end
width(p::Point) = p.x
Zygote.@adjoint width(p::Point) = p.x, d -> (Point(2d, d),)
Zygote.@adjoint Point(x, y) = Point(x, y), d -> (d.x, -d.y)

frozen(x) = 2 .* x
Zygote.@nograd frozen

@testset "Offload.gradient follows $name" for (name, loss) in (
    ("@adjoint", x -> sum(abs2, reversed(x)) + sum(reversed(x; by = 3.0)) + width(Point(x[1], x[2]))),
    ("hook", x -> sum(abs2, Zygote.hook(d -> clamp.(d, -1, 1), x)) + Zygote.hook(-, x[1])),
    ("@nograd", x -> sum(x .* frozen(x))),
    ("dropgrad and ignore", x -> sum(x .* Zygote.dropgrad(x) .* Zygote.ignore(() -> exp.(x)))),
    ("isderiving", x -> Zygote.isderiving() ? sum(x) : sum(abs2, x)),
)
    @test agrees_with_zygote(loss, rng -> (randn(rng, 5),))
end
