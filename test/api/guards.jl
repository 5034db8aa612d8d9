# A program never gives a stale result: it refuses a call that it was not compiled for, and `offload` compiles again.

using Offload: SignatureMismatch, compile

"How many executables `f()` compiles."
function compilations(f)
    before = Offload.stats().compilations
    f()
    return Offload.stats().compilations - before
end

@testset "types and sizes" begin
    program = compile((x, a) -> x .* a, ones(2, 3), 1.0)
    @test program(fill(2.0, 2, 3), 4.0) == fill(8.0, 2, 3)
    executions = Offload.stats().executions
    @test_throws SignatureMismatch program(ones(Float32, 2, 3), 1.0)
    @test_throws SignatureMismatch program(ones(2, 3), 1)
    @test_throws SignatureMismatch program(ones(3, 2), 1.0)
    @test_throws SignatureMismatch program(ones(2, 4), 1.0)
    @test_throws SignatureMismatch program(ones(6), 1.0)
    @test_throws SignatureMismatch program(view(ones(2, 3), :, :), 1.0)
    @test_throws "it takes 2 arguments, not 1" program(ones(2, 3))
    @test_throws ["Int64", "compiled for a Float64", "offload"] program(ones(2, 3), 1)
    @test Offload.stats().executions == executions
end

struct Holder
    item::Any
end

@testset "what arguments hold" begin
    program = compile(holder -> sum(sum, holder.item), Holder([[1.0], [2.0, 3.0]]))
    @test program(Holder([[4.0], [5.0, 6.0]])) == 15
    @test_throws SignatureMismatch program(Holder([[1.0, 2.0], [3.0]]))
    @test_throws SignatureMismatch program(Holder([[1.0], [2.0, 3.0], [4.0]]))
    @test_throws SignatureMismatch program(Holder(([1.0], [2.0, 3.0])))
end

@testset "symbols, strings, functions and types" begin
    f(x, mode, name, g, T) = T(g(mode === :up && name == "a" ? x + 1 : x - 1))
    program = compile(f, 1, :up, "a", abs, Float32)
    @test program(-5, :up, "a", abs, Float32) === 4.0f0
    @test_throws SignatureMismatch program(1, :down, "a", abs, Float32)
    @test_throws SignatureMismatch program(1, :up, "b", abs, Float32)
    @test_throws SignatureMismatch program(1, :up, "a", abs2, Float32)
    @test_throws SignatureMismatch program(1, :up, "a", abs, Float64)
    @test offload(f)(1, :up, "a", abs, Float32) === 2.0f0
    @test offload(f)(1, :down, "a", abs, Float64) === 0.0
end

@testset "keywords" begin
    f(x; a = 1, b = 2) = a * x + b
    program = compile(f, 1; kwargs = (; a = 1))
    @test program(2; a = 5) == 12
    @test_throws SignatureMismatch program(2)
    @test_throws SignatureMismatch program(2; b = 5)
    @test_throws SignatureMismatch program(2; a = 5, b = 5)
    @test_throws SignatureMismatch program(2; a = 5.0)
    @test compile(f, 1; kwargs = Dict(:b => 1))(2; b = 7) == 9
    # An option and a keyword may have the same name.
    @test compile((x; kernels) -> x * kernels, 1; kwargs = (; kernels = 3), kernels = false)(2; kernels = 4) == 8
end

@testset "the order of keywords" begin
    table(; scale = 1, columns...) = scale * hcat(values(columns)...)
    program = compile(table; kwargs = (; a = [1], scale = 2, b = [2]))
    before = Offload.stats().compilations
    @test program(; scale = 3, a = [1], b = [2]) == [3 6]
    @test Offload.stats().compilations == before
    @test program(; b = [2], scale = 3, a = [1]) == [6 3]
    @test_throws SignatureMismatch program(; b = [2, 2], scale = 3, a = [1, 1])
    @test @offload(table(a = [1], b = [2])) == [1 2] && @offload(table(b = [2], a = [1])) == [2 1]
    # Those after the semicolon come last.
    @test @offload(table(b = [2]; a = [1])) == table(b = [2]; a = [1])
end

@testset "specialised integers" begin
    x = [1.0 2; 3 4]
    for (f, first, second) in (
        ((x, dims) -> sum(x; dims), 1, 2),
        ((x, n) -> zeros(n) .+ x[1], 3, 4),
        ((x, n) -> reshape(x, n, :), 1, 4),
        ((x, stride) -> Ops.maxpool(reshape(x, 4, 1, 1), 2; stride), 1, 2),
    )
        program = compile(f, x, first)
        @test program(2x, first) == f(2x, first)
        # Either is right: to have needed no assumption, or to guard it.
        answer = try
            program(x, second)
        catch exception
            exception
        end
        @test answer isa SignatureMismatch || answer == f(x, second)
        @test [offload(f)(x, n) for n in (first, second, first)] == [f(x, n) for n in (first, second, first)]
    end
    @test_throws SignatureMismatch compile((x, stride) -> Ops.maxpool(x, 2; stride), ones(4, 1, 1), 1)(ones(4, 1, 1), 2)
end

@testset "integers that are not specialised on" begin
    inputs(rng) = (randn(rng, 20), rand(rng, 1:15), rand(rng, Bool))
    @test agrees((x, i, flag) -> (x[i:i+3], sum(x[1:i]), x .* i, flag ? x : -x), inputs; seeds = 1:6)
end

@testset "aliasing" begin
    bump!(x, y) = (x .+= 1; sum(y))
    x, y = ones(4), ones(4)
    separate, shared = compile(bump!, x, y), compile(bump!, x, x)
    @test x == ones(4)
    @test_throws SignatureMismatch separate(x, x)
    @test_throws SignatureMismatch shared(x, y)
    @test_throws SignatureMismatch compile(bump!, x, ones(2, 2))(x, reshape(x, 2, 2))
    @test_throws SignatureMismatch compile(bump!, x, view(y, 1:2))(x, view(x, 1:2))
    @test x == ones(4)
    @test (separate(x, y), shared(y, y)) == (4, 8)
    @test (offload(bump!)(x, y), offload(bump!)(x, x)) == (8, 16)
    @test compile(+, x, y)(x, x) == 2x
    @test_throws SignatureMismatch compile(===, x, y)(x, x)
end

const WEIGHTS = [1.0, 2.0]
const COUNTER = Ref(0)
factor = 2.0

@testset "globals are inputs" begin
    program = compile(x -> (COUNTER[] += 1; factor .* WEIGHTS .* x), 1.0)
    @test COUNTER[] == 0
    @test program(1.0) == [2, 4]
    WEIGHTS[1] = 10
    global factor = 3.0
    @test program(1.0) == [30, 6]
    @test COUNTER[] == 2
    global factor = 3
    @test_throws SignatureMismatch program(1.0)
    global factor = 3.0
    push!(WEIGHTS, 1)
    @test_throws SignatureMismatch program(1.0)
end

const OFFSET = 1
inner(x::Number) = x + OFFSET
outer(x) = 2 * inner(x)

@testset "redefinition: $change" for (change, expected) in (
    (:(inner(x::Number) = x - OFFSET), 18),
    (:(const OFFSET = 3), 14),
    (:(inner(x::Int) = 5x), 100),
    (:(Base.delete_method(which(inner, (Int,)))), 14),
    (:(outer(x) = x), 10),
)
    program = compile(outer, 10)
    @test offload(outer)(10) == program(10) != expected
    eval(change)
    @test_throws "redefined" program(10)
    @test offload(outer)(10) == expected
end

@testset "an unrelated definition changes nothing" begin
    program = compile(inner, 1)
    expected = offload(inner)(1)
    @eval inner(::String) = 0
    @test compilations(() -> @test program(1) == offload(inner)(1) == expected) == 0
end

@testset "offload caches" begin
    double(x) = 2x
    run(x; options...) = compilations(() -> @test offload(double; options...)(x) == 2x)
    @test run([1.0]) == 1
    @test run([2.0]) == 0
    @test run([1.0, 2.0]) == 1
    @test run([1]) == 1
    @test run([3.0]) == 0
    @test run([3.0]; kernels = false) == 1
    scaler(a) = x -> a * x
    @test compilations(() -> @test [offload(scaler(a))(2) for a in 1:3] == [2, 4, 6]) == 1
end

@testset "the cache drops what was used least recently" begin
    measure = offload(name -> sizeof(name))
    foreach(n -> measure("x"^n), [1:Offload.CACHED_PER_SIGNATURE; 1; 100])
    @test compilations(() -> measure("x")) == 0
    @test compilations(() -> measure("xx")) == 1
end

@testset "compiled code calls offloaded code in line" begin
    scale(x; by = 2) = by .* x
    offloaded, program = offload(scale), compile(scale, [1.0]; kwargs = (; by = 1))
    f(x) = (offloaded(x), offloaded(x; by = 3), program(x; by = 4), @offload(scale(x; by = 5)), to_host(to_device(x)))
    compiled = compile(f, [0.0])
    executions = Offload.stats().executions
    @test compiled([1.0]) == ([2], [3], [4], [5], [1])
    @test Offload.stats().executions == executions + 1
end
