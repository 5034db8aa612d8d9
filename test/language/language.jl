# The evaluator reads Julia's own code through Julia's own dispatch.

vector(rng) = (randn(rng, Float32, 5),)
vector_and_number(rng) = (randn(rng, Float32, 5), randn(rng, Float32))

@testset "closures" begin
    @test agrees((x, a) -> (y -> y .* a)(x), vector_and_number)
    @test agrees((f, x) -> f(x), rng -> (let w = randn(rng, 3); x -> w .* x end, randn(rng, 3)))
    @test agrees(x -> (sum ∘ Base.Fix1(map, abs2))(x) |> sqrt, vector)
    function boxed(x, a)
        total = a
        add!(y) = (total += y)
        foreach(add!, x)
        return total
    end
    @test agrees(boxed, vector_and_number; exact = true)

    returned = Offload.compile((x, a) -> (y = 2x; z -> y .+ a .* z), [1.0, 2.0], 0.0)([3.0, 4.0], 10.0)
    @test returned(2) == [26, 28]
end

affine(x, power = 2; scale = 2, shift = zero(eltype(x))) = scale .* x .^ power .+ shift
forwarding(x; keywords...) = affine(x; scale = 5, keywords...)
required(x; by) = x .* by

@testset "keyword and optional arguments" begin
    @test agrees(affine, vector)
    @test agrees((x, a) -> affine(x, 3; shift = a), vector_and_number)
    @test agrees((x, a) -> (forwarding(x; shift = a), forwarding(x; scale = a)), vector_and_number)
    x = [1.0, 2.0]
    program = Offload.compile(affine, x; kwargs = (scale = 1.0, shift = 0.0))
    @test program(x; scale = 3.0, shift = 1.0) == affine(x; scale = 3.0, shift = 1.0)
    @test program(x; shift = 3.0, scale = 1.0) == affine(x; scale = 1.0, shift = 3.0)
    @test_throws UndefKeywordError Offload.compile(required, x)
    @test_throws MethodError Offload.compile(affine, x; kwargs = (; unknown = 1))
end

@testset "tuples and named tuples" begin
    triple(rng) = ((randn(rng), rand(rng, 1:9), randn(rng, Float32, 2)),)
    @test agrees(((a, b, c),) -> (c, (b, a), nothing, :name, "text", Int), triple; exact = true)
    @test agrees(t -> (map(sum, t), reverse(t), t[2:3], Base.front(t), ntuple(i -> i * t[2], 4)), triple)
    @test agrees((t, i) -> t[i], rng -> (Tuple(randn(rng, 4)), rand(rng, 1:4)); exact = true)
    named(rng) = ((w = randn(rng, 3), b = randn(rng), tag = :layer),)
    @test agrees(p -> (; p..., b = 2p.b, extra = p.w .+ p[:b]), named; exact = true)
    @test agrees(p -> (keys(p), values(p), haskey(p, :w), get(p, :absent, 1), map(typeof, p)), named; exact = true)
    @test agrees((; b, w)::NamedTuple -> w .- b, named; exact = true)
end

abstract type Shape end

struct Circle{T} <: Shape
    radius::T
end

struct Box <: Shape
    sides::Vector{Float64}
    label::Any
    Box(sides, label = nothing) = new(abs.(sides), label)
end

area(circle::Circle) = π * circle.radius^2
area(box::Box) = prod(box.sides)
(circle::Circle)(factor) = Circle(circle.radius * factor)

struct Dual{T} <: Number
    value::T
    slope::T
end

Base.:+(a::Dual, b::Dual) = Dual(a.value + b.value, a.slope + b.slope)
Base.:*(a::Dual, b::Dual) = Dual(a.value * b.value, a.value * b.slope + a.slope * b.value)
Base.getproperty(d::Dual, name::Symbol) = name === :both ? (d.value, d.slope) : getfield(d, name)

@enum Side left right

@testset "structs" begin
    @test agrees(c -> (area(c), c(2.0)), rng -> (Circle(rand(rng, Float32)),); exact = true)
    @test agrees(x -> Box(x, sum(x)), rng -> (randn(rng, 3),))
    @test agrees(box -> box.label .* area(box), rng -> (Box(randn(rng, 3), randn(rng, 2)),))
    @test agrees(shapes -> sum(area, shapes), rng -> (Shape[Circle(rand(rng)), Box(randn(rng, 2)), Circle(2)],))
    @test agrees(x -> (d = Dual(x, one(x)); (d * d * d + d).both), rng -> (randn(rng),); exact = true)
    @test agrees(ds -> ds .* ds, rng -> (Dual.(randn(rng, 40), randn(rng, 40)),); exact = true)
    @test agrees((side, x) -> side == left ? (right, x) : (left, -x), rng -> (Side(rand(rng, 0:1)), randn(rng)))
end

count_and_add(xs...) = (length(xs), +(xs...))

@testset "splatting" begin
    @test agrees((x, a) -> count_and_add(a, x..., (a, 1)...), vector_and_number; exact = true)
    @test agrees(x -> count_and_add((2v for v in x)..., (1:3)...), vector; exact = true)
    @test agrees(x -> ((head, rest...) = x; (head, rest, [rest..., head])), vector; exact = true)
    @test agrees(x -> zeros(eltype(x), size(x)..., 2), vector)
end

@generated add_fields(x) = :(+($((:(getfield(x, $i)) for i in 1:fieldcount(x))...)))
@generated power(x, ::Val{n}) where {n} = foldl((product, _) -> :($product * x), 2:n; init = :x)
optionally_generated(t::NTuple{N,Any}) where {N} = @generated() ? :(t[$N]) : last(t)

@testset "generated functions" begin
    @test agrees((x, a) -> add_fields((x[1], a, 2)) + power(a, Val(5)), vector_and_number; exact = true)
    @test agrees((x, a) -> optionally_generated((a, x)), vector_and_number; exact = true)
    @test agrees((x, a) -> evalpoly(a, (1, x[2], 3)) + Base.Cartesian.@ncall(3, +, i -> x[i]), vector_and_number)
end

kind(::Number) = 1
kind(::AbstractFloat) = 2
kind(::Float32) = 3
kind(::Vector{T}) where {T} = T

@testset "dispatch sees true types" begin
    @test agrees((x, a) -> (kind(a), kind(a + 1.0), kind(a > 0), kind(x), typeof(x), x isa Array), vector_and_number)
    @test agrees((x, a) -> invoke(kind, Tuple{Number}, a) * x, vector_and_number)
    halves(x) = length(x) == 1 ? x[1] : halves(x[1:end÷2]) - halves(x[end÷2+1:end])
    @test agrees(halves, vector; exact = true)
end

struct Odd <: AbstractVector{Float64}
    data::Vector{Float64}
end

Base.size(x::Odd) = size(x.data)
Base.getindex(x::Odd, i::Int) = x.data[i]

# Each of these has a rule whose signature covers it.
Base.permutedims!(dest::Vector, x::Odd, ::Any) = fill!(dest, x[1])
Base.map!(::Any, dest::Vector, x::Odd) = fill!(dest, x[2])
Base.string(::Odd) = "odd"
Base.print(x::Odd) = x[3]

@testset "a user's more specific method beats a rule" begin
    odd(rng) = (Odd(randn(rng, 40)),)
    @test agrees(x -> (permutedims!(zeros(40), x, (1,)), map!(-, zeros(40), x), string(x), print(x)), odd; exact = true)
    @test agrees(x -> (sum(x), x .+ 1, x[2:4]), odd)
end

@testset "results that need no computation" begin
    @test agrees(() -> nothing, rng -> ())
    @test agrees(() -> [1, 2, 3], rng -> ())
    @test agrees(size, vector)
    x = [1.0, 2.0]
    @test Offload.compile(identity, [0.0, 0.0])(x) === x
    twice = Offload.compile(x -> (y = 2x; (y, y, copy(y))), x)(x)
    @test twice[1] === twice[2] !== twice[3]
    fresh = Offload.compile(() -> zeros(2))
    @test fresh() !== fresh()
end
