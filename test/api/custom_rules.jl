# Users' rules. Some of these differ from the method that they replace, which shows which of the two was compiled.

using Offload: @rule, original

compiled(f, args...) = Offload.compile(f, args...)(args...)

c_hypot(x::Float64, y::Float64) = @ccall hypot(x::Cdouble, y::Cdouble)::Cdouble
c_hypot(x::Float32, y::Float32) = @ccall hypotf(x::Cfloat, y::Cfloat)::Cfloat
pair(rng) = (randn(rng, 3), randn(rng, 3))
@test refusal(c_hypot, 3.0, 4.0) !== nothing
@rule c_hypot(x, y) = sqrt(x^2 + y^2)

@testset "a rule covers each method of the function's own package" begin
    @test agrees((x, y) -> (c_hypot.(x, y), c_hypot(Float32(x[1]), 1f0)), pair)
    @test_throws MethodError compiled(c_hypot, 3, 4)
end

struct Scale{T}
    factor::T
end
(::Scale)(x) = :native
shifted(x, y = 1; by = 0) = :native
positional(x; by = 0) = :native
typed(x) = :native

@rule (scale::Scale)(x::Number) = scale.factor * x
@rule Scale(factor::Int) = Scale{Int}(-factor)
@rule Scale{T}(factor::Bool) where {T} = Scale{T}(7)
@rule positional(x) = :rule
@rule (typed(::Vector{T})::Float64) where {T<:Integer} = sizeof(T)
@rule function shifted(x, y = 10; by = 100)
    return x + y + by
end

@testset "forms of definition" begin
    @test compiled(x -> (Scale(2.0)(x), Scale(2)(x), Scale{Int}(true)(x), Scale(2)("")), 3) === (6.0, -6, 21, :native)
    @test compiled(x -> (shifted(x), shifted(x, 20), shifted(x; by = 200)), 3) === (113, 123, 213)
    @test compiled(x -> (positional(x), positional(x; by = 1)), 3) === (:rule, :native)
    @test compiled((x, y) -> (typed(x), typed(y)), Int16[1], [1.0]) === (2.0, :native)
    @test shifted(3) === :native
end

# These two replace methods of Base, for types that no other test has.
abstract type Money end
struct Euro <: Money end
struct Franc <: Money end
Base.length(::Money) = 1
Base.length(::Franc) = 2
@rule Base.length(::Money) = 10
@rule Base.repr(x::Money) = Symbol(original(repr, x))

@testset "another package's function" begin
    @test compiled(() -> (length(Euro()), length(Franc()))) === (10, 2)
    @test compiled(() -> repr(Euro())) === Symbol(repr(Euro()))
end

countdown(n; step = 1) = n <= 0 ? 0 : countdown(n - step)
@rule countdown(n; options...) = 1 + original(countdown, n; options...)

@testset "original" begin
    @test compiled(() -> (countdown(3), countdown(3; step = 3))) === (4, 2)
    @test original(countdown, 3; step = 2) === 0
end

@testset "a rule's body is what is differentiated" begin
    @test all(Offload.gradient(c_hypot, 3.0, 4.0) .≈ (0.6, 0.8))
end

late(x) = x
program, cached = Offload.compile(late, 1), offload(late)
@test cached(1) == 1
@rule late(x) = x + 1
@test_throws Offload.SignatureMismatch program(1)
@test cached(1) == 2

@testset "in a precompiled package" begin
    mktempdir() do folder
        write(joinpath(folder, "Wrapper.jl"), """
            module Wrapper
            import Offload
            magnitude(x) = @ccall fabs(x::Cdouble)::Cdouble
            Offload.@rule magnitude(x) = abs(x)
            end
            """)
        push!(LOAD_PATH, folder)
        pushfirst!(DEPOT_PATH, folder)
        try
            wrapper = Base.require(Main, :Wrapper)
            @test Base.isprecompiled(Base.PkgId(wrapper))
            @test invokelatest(() -> compiled(wrapper.magnitude, -2.0)) === 2.0
        finally
            pop!(LOAD_PATH)
            popfirst!(DEPOT_PATH)
        end
    end
end

@testset "malformed: $form" for form in (:late, :(late(x)), :(x = 1), :(x -> x), :(function late end), 3)
    @test_throws "@rule needs a method definition" macroexpand(@__MODULE__, :(@rule $form))
end
@test_throws "built into Julia" @eval @rule getfield(x::Scale, name) = 0
@test_throws UndefVarError @eval @rule misspelt(x) = 0
