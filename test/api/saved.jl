using Offload: SavedException, SignatureMismatch

const FOLDER = mktempdir()

function reloaded(f, args...; kwargs = (;), options...)
    path = tempname(FOLDER)
    Offload.save(path, Offload.compile(f, args...; kwargs); options...)
    return Offload.load(path)
end

"Whether `f`, saved and loaded, returns, throws and changes what Julia does."
function survives(f, inputs)
    loaded = reloaded(f, inputs(Xoshiro(1))...)
    return all(seed -> same(outcome(f, inputs(Xoshiro(seed))), outcome(loaded, inputs(Xoshiro(seed)))), 1:4)
end

function caught(f)
    try
        return f()
    catch exception
        return exception
    end
end

mutable struct Link
    value::Float64
    next::Any
end

struct Scaled{F}
    weight::Matrix{Float32}
    scale::Float32
    activation::F
end

(layer::Scaled)(x) = layer.activation.(layer.scale .* layer.weight * x)

const TABLE = [1.0, 2.0, 4.0]
offset = 1.0

@testset "results have Julia's types" begin
    inputs(rng) = (randn(rng, 3, 2), rand(rng, UInt8, 70), randn(rng, ComplexF32), rand(rng, Int128))
    @test survives(inputs) do A, b, z, w
        return (A', Diagonal(A[:, 1]), view(A, 2, :), b .> 99, z .* b, 1:Int(b[1]), w + 1, Char(b[2] % 64), Int, :a)
    end
    @test survives(rng -> (randn(rng, 6), bitrand(rng, 6))) do x, mask
        mixed = (v -> v > 0 ? v : 0).(x)
        table = Dict(:a => x, :b => TABLE)
        return (; kept = filter(>(0), x), mixed, found = findfirst(mask), table, text = "$(x[1])")
    end
end

@testset "arguments are changed, and aliasing is kept" begin
    @test survives(rng -> (randn(rng, 3), Link(rand(rng), nothing), Dict("k" => rand(rng)))) do x, link, table
        push!(x, link.value += table["k"])
        link.next = x
        table["k"] *= 2
        return sqrt(x[1])
    end

    x = [1.0, 2.0]
    twice = reloaded((a, b) -> (a .+= b; (a, reshape(a, 1, 2), Link(0.0, a))), x, [0.0, 0.0])
    a, row, link = twice(x, [1.0, 1.0])
    @test a === x === link.next && x == [2, 3] && pointer(row) == pointer(x)
    @test_throws "a and b share memory" twice(x, x)
    @test_throws "b is a separate object" reloaded((a, b) -> (a .+= 1; sum(b)), x, x)(x, copy(x))

    ring = reloaded(v -> (own = Link(v, nothing); own.next = own), 1.0)(2.0)
    @test ring.next === ring && ring.value == 2
end

@testset "exceptions have Julia's contents" begin
    f(x, i) = x[i] > 0 ? log(x[i] - 1) : error("element $i is $(x[i])")
    loaded = reloaded(f, zeros(2), 1)
    for arguments in (([-1.5, 0.0], 1), ([0.5, 0.0], 1), (zeros(2), 3))
        @test sprint(showerror, caught(() -> loaded(arguments...))) == sprint(showerror, caught(() -> f(arguments...)))
    end
end

@testset "the signature is checked" begin
    f(x, n, unused; mode, scale) = mode === :sum ? sum(x) .* ones(n) .* scale : x
    loaded = reloaded(f, zeros(2, 3), 2, Link(1.0, "text"); kwargs = (; mode = :sum, scale = 1.0))
    x, link = rand(Xoshiro(1), 2, 3), Link(0.0, 0)
    @test loaded(x, 2, link; scale = 3.0, mode = :sum) ≈ f(x, 2, link; mode = :sum, scale = 3.0)
    call(args...; mode = :sum, scale = 1.0) = caught(() -> loaded(args...; mode, scale))::SignatureMismatch
    @test call(zeros(3, 2), 2, link).reason == "x is of size (3, 2), but the program was compiled for size (2, 3)"
    @test contains(call(Float32.(x), 2, link).reason, "x is an array of Float32")
    @test contains(call(reinterpret.(Int, x), 2, link).reason, "x is an array of Int64")
    @test contains(call(x', 2, link).reason, "x is a Adjoint")
    @test contains(call(x, 3, link).reason, "n is 3, but the program was compiled for 2")
    @test contains(call(x, 2, link; scale = 1).reason, "scale is a Int64")
    @test contains(call(x, 2, link; mode = :other).reason, "mode is :other")
    @test contains(call(x, 2).reason, "takes 3 arguments")
    @test_throws "its keywords are mode, scale, not scale" loaded(x, 2, link; scale = 1.0)
end

@testset "arguments on the device, as for a compiled program" begin
    function step!(layer, x, link)
        layer.weight .+= x'
        link.value += 1
        return layer(x), sum(x)
    end
    inputs() = (Scaled(ones(Float32, 2, 3), 2.0f0, tanh), Float32[1, -2, 0.5], Link(0.0, nothing))
    loaded, theirs = reloaded(step!, inputs()...), inputs()
    layer, x, link = inputs()
    remote = to_device(layer)
    for _ in 1:2
        y, total = loaded(remote, x, link)
        @test y isa Offload.OnDevice && same(step!(theirs...), (to_host(y), total))
    end
    @test to_host(remote).weight == theirs[1].weight && link.value == 2
    @test_throws "x is of size (2,)" loaded(remote, to_device(x[1:2]), link)
    @test_throws "cannot be resized" reloaded(x -> push!(x, 1), [1])(to_device([1]))
end

@testset "a file keeps the program's structure, and a reader finds what was written again" begin
    function update!(x, positions, n)
        x[positions] .= -1
        for i in 1:n
            x[i] = sqrt(x[i])
        end
        return x .+ 1
    end
    inputs(rng) = (rand(rng, 2000), rand(rng, 3:2000, 3), rand(rng, (2, 50, 2000)))
    path = tempname(FOLDER)
    Offload.save(path, Offload.compile(update!, inputs(Xoshiro(1))...))
    @test all(op -> occursin(" = $op ", read(path, String)), ("map", "while", "load", "store"))
    @test survives(update!, inputs)
    @test survives((x, positions) -> (x[positions] .= 0; nothing), rng -> inputs(rng)[1:2])
end

@testset "a NamedTuple stands in for a struct" begin
    layer, x = Scaled(randn(Xoshiro(1), Float32, 2, 3), 2.0f0, tanh), ones(Float32, 3)
    loaded = reloaded((layer, x) -> layer(x), layer, x)
    @test loaded((; layer.scale, layer.weight), x) ≈ layer(x)
    @test_throws "layer.activation is sin" loaded((; layer.weight, layer.scale, activation = sin), x)
    @test_throws "layer.scale is missing" loaded((; layer.weight), x)
    @test_throws "layer is a Scaled{typeof(sin)}" loaded(Scaled(layer.weight, 2.0f0, sin), x)
end

@testset "weights" begin
    layer, x = Scaled(randn(Xoshiro(1), Float32, 2, 3), 2.0f0, tanh), ones(Float32, 3)
    path, weights = joinpath(FOLDER, "layer.offload"), joinpath(FOLDER, "layer.safetensors")
    program = Offload.compile(layer, x)
    layer.weight .*= 2
    Offload.save(path, program; weights)
    @test Offload.load(path; weights)(x) ≈ layer(x)
    @test_throws "missing: f.scale::Float32, f.weight::Float32[2, 3]" Offload.load(path)
    other = Dict("f.weight" => ones(Float32, 2, 3), "f.scale" => 0.25f0)
    @test Offload.load(path; weights = other)(x) ≈ fill(tanh(0.75f0), 2)
    @test_throws "f.weight must be Float32 of size (2, 3)" Offload.load(path; weights = Dict("f.weight" => x))
    @test reloaded(to_device(layer), x)(x) ≈ layer(x)

    program = Offload.compile(x -> x + offset, 1.0)
    global offset = 5.0
    Offload.save(path, program)
    global offset = 1
    @test Offload.load(path)(1.0) == 6
    @test_throws SignatureMismatch Offload.save(path, program)
end

@testset "the default generator is Julia's" begin
    after_seeding(f) = (Random.seed!(1); (f(1.0), f(2.0), rand(), copy(Random.get_tls_seed())))
    for f in (x -> x .+ rand(300), x -> (Random.seed!(7); x + rand()))
        @test after_seeding(reloaded(f, 1.0)) == after_seeding(f)
    end
end

@testset "what cannot be saved leaves the old file" begin
    path, state = joinpath(mktempdir(), "kept"), zeros(2)
    write(path, "old")
    @test_throws "changes f.state" Offload.save(path, Offload.compile(x -> state .+= x, 1.0))
    @test_throws "is the same object as f.state" Offload.save(path, Offload.compile(x -> x + state, state))
    @test_throws "depends on a Regex" Offload.save(path, Offload.compile(x -> (x, r"a"), 1.0))
    @test read(path, String) == "old" && readdir(dirname(path)) == ["kept"]
    @test_throws "No such file" Offload.save(joinpath(FOLDER, "no", "folder"), Offload.compile(sin, 1.0))
    @test_throws "not a program" Offload.load(path)
end

module Version1
include("../saved/version1.jl")
end

# Its types were in a module that this process does not have.
@testset "a file of version 1" begin
    loaded = Offload.load(joinpath(@__DIR__, "..", "saved", "version1", "program.offload"))
    endings = map(1:4) do seed
        ours, theirs = Version1.inputs(Xoshiro(seed)), Version1.inputs(Xoshiro(seed))
        want, got = caught(() -> Version1.f(theirs...)), caught(() -> loaded(ours...))
        @test isapprox(ours[2].total, theirs[2].total; rtol = 1e-4) && same(ours[2].probes, theirs[2].probes)
        want isa Exception && @test got.type == "TooLarge" && same((; want.value, want.note), got.fields)
        want isa Exception || @test same(want, got)
        return got isa SavedException
    end
    @test 0 < count(endings) < 4
    image, tally, rest... = Version1.inputs(Xoshiro(1))
    @test_throws "a mutable Tally, whose fields it changes" loaded(image, (; tally.total, tally.probes), rest...)
end

module Version2
using Offload
include("../saved/version2.jl")
end

@testset "varying sizes, in a file of version 2" begin
    fresh = joinpath(FOLDER, "varying.offload")
    program = Offload.compile(Version2.f, Version2.EXAMPLES...)
    Offload.save(fresh, program)
    @test read(fresh)[9] == 2
    for loaded in map(Offload.load, (fresh, joinpath(@__DIR__, "..", "saved", "version2", "program.offload")))
        for (m, n, k) in ((4, 8, 5), (1, 1, 1), (3, 5, 0))
            inputs() = (randn(Xoshiro(n), Float32, m, n), rand(Xoshiro(k), Float32, k))
            @test same(outcome(Version2.f, inputs()), outcome(loaded, inputs()))
        end
        @test_throws "x is of size (2, 9), but the program was compiled for size (1:4, 1:8)" loaded(ones(Float32, 2, 9), [1f0])
    end
    @test_throws "varying sizes cannot be exported" Offload.export_stablehlo(joinpath(FOLDER, "varying.mlir"), program)
    Offload.save(fresh, Offload.compile(sin, 1.0))
    @test read(fresh)[9] == 1
end

@testset "the order of keywords and of a NamedTuple's fields" begin
    table(; scale = 1, columns...) = scale * hcat(values(columns)...)
    loaded = reloaded(table; kwargs = (; a = [1], scale = 2, b = [2]))
    @test loaded(; scale = 3, a = [1], b = [2]) == [3 6]
    @test_throws "they must come as a, b" loaded(; b = [2], scale = 3, a = [1])
    side_by_side = reloaded(columns -> hcat(columns...), (; a = [1], b = [2]))
    @test side_by_side((; a = [3], b = [4])) == [3 4]
    @test_throws "the fields a, b" side_by_side((; b = [4], a = [3]))
end
