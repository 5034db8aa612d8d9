# Memory that is outside Julia's heap is freed with the objects that own it.

"The resident set, in MiB, after a full collection."
function resident_mebibytes()
    GC.gc()
    GC.gc()  # frees what the first one finalized
    @ccall malloc_trim(0::Csize_t)::Cint
    return parse(Int, split(read("/proc/self/statm", String))[2]) * @ccall(getpagesize()::Cint) / 2^20
end

"How many MiB the process grows by in `calls` calls of `step`, after it has settled."
function growth(step; calls = 10_000)
    function repeat_calls(n)
        for i in 1:n
            step()
            i % 250 == 0 && GC.gc(false)
        end
    end
    repeat_calls(calls ÷ 5)
    before = resident_mebibytes()
    repeat_calls(calls)
    grown = resident_mebibytes() - before
    @debug "Resident set" before grown
    return grown
end

# One array is 32 KiB, so losing one on each call would cost 312 MiB.
const ALLOWED_MEBIBYTES = 8

layer(x, w) = max.(Ops.conv(x, w; pad = 1), 0.0f0)

@testset "10,000 calls leave memory flat" begin
    rng = Xoshiro(1)
    x, w = randn(rng, Float32, 32, 32, 8, 1), randn(rng, Float32, 3, 3, 8, 8)
    program, dx, dw = Offload.compile(layer, x, w), to_device(x), to_device(w)
    @test growth(() -> program(x, w)) < ALLOWED_MEBIBYTES
    @test growth(() -> to_host(program(to_device(x), dw))) < ALLOWED_MEBIBYTES
    @test growth(() -> @offload dx .= .-dx) < ALLOWED_MEBIBYTES
    @test to_host(dx) == x
    @test same(layer(x, w), to_host(program(dx, dw)))
end

@testset "a program outlives the objects that it was compiled from" begin
    program = let name = Symbol("made", 1), text = "text"^2
        deepcopy(Offload.compile((x, name, text) -> (x .+ [1.0, 2.0], name, text), [0.0, 0.0], name, text))
    end
    bias = to_device((weight = [1.0], bias = [2.0, 3.0])).bias
    GC.gc()
    @test to_host(program(bias, :made1, "texttext")) == ([3, 5], :made1, "texttext")
end

mutable struct Link
    const weights::Vector{Float64}
    label::String
end

mutable struct Ring
    links::Dict{Symbol,Any}
    next::Ring
    Ring(links) = (ring = new(links); ring.next = ring)
end

struct Handle
    data::Vector{Int}
end
Base.deepcopy_internal(handle::Handle, ::IdDict) = handle

@testset "deepcopy" begin
    function f(x)
        link = Link(x, "first")
        ring = Ring(Dict(:a => link, :b => (link, reshape(x, 2, 2))))
        twin = deepcopy(ring)
        twin.links[:a].weights[1] += 1
        return twin.links[:b], twin.next === twin, twin.links[:a] === twin.links[:b][1], twin.links[:a] === link
    end
    @test agrees(f, rng -> (randn(rng, 4),))
    @test occursin("deepcopy_internal", refusal(deepcopy, [Handle([1])]).construct)
end

@testset "reinterpreted arrays" begin
    function f(z, bytes, i)
        reinterpret(reshape, Float32, z)[2, :] .= 1:3
        reinterpret(UInt16, z)[i] = 0x3f80
        pixels = reinterpret(NTuple{3,UInt8}, bytes)
        return reinterpret(UInt32, bytes)[2:3], pixels[2], collect(reinterpret(UInt8, z)), reinterpret(Int, z[1])
    end
    @test agrees(f, rng -> (randn(rng, ComplexF32, 3), rand(rng, UInt8, 12), rand(rng, 1:14)); exact = true)
end

mutable struct Fixed{N} <: AbstractVector{Float32}
    data::NTuple{N,Float32}
end

address(v::Fixed) = Base.unsafe_convert(Ptr{Float32}, pointer_from_objref(v))
Base.size(::Fixed{N}) where {N} = (N,)
Base.getindex(v::Fixed, i::Int) = (checkbounds(v, i); GC.@preserve v unsafe_load(address(v), i))
Base.setindex!(v::Fixed, x, i::Int) = (checkbounds(v, i); GC.@preserve v unsafe_store!(address(v), x, i))

@testset "an array that reaches its own tuple by a pointer" begin
    inputs(rng) = (Fixed(Tuple(rand(rng, Float32, 9))), rand(rng, 1:11))
    @test agrees((v, i) -> (v[i] += 1; v .*= 2; cumsum!(v, v); v[2]), inputs; seeds = 1:8)
    @test refusal(v -> UInt(address(v)), Fixed((1f0,))) !== nothing
end
