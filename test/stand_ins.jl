# Whatever reads an OnDevice from the host gets the device's data, and never the memory of a stand-in.

using Offload: OnDevice
using Serialization

mutable struct Holder
    first::Any
    second::Any
end

round_trip(x) = (buffer = IOBuffer(); serialize(buffer, x); deserialize(seekstart(buffer)))
is_on_device(d) = Offload.bytes_per_device(d) > 0

@testset "serializing $(typeof(x))" for x in (
    [1.5, 2.5], (W = fill(1.5, 4, 4), b = Float32[1, 2]), Holder([1], 2), Dict(:a => [1.0]), [[1], [2, 3]], trues(70),
    view([1 2; 3 4], :, 2), 1.5, Float64[],
)
    d = to_device(x)
    restored = round_trip(d)
    @test typeof(restored) === typeof(d) && same(x, to_host(restored))
    @test is_on_device(restored) == is_on_device(d)
end

@testset "serializing has the latest data, and keeps what is shared" begin
    x = [1.0, 2.0]
    d = to_device((a = x, b = x, c = Holder(to_device(3x), nothing)))
    offload(a -> a .*= 2)(d.a)
    whole, part = round_trip((d, d.b))
    offload(a -> a .+= 1)(part)
    @test to_host((whole.a, whole.b, whole.c.first, d.a)) == ([3, 5], [3, 5], [3, 6], [2, 4])
end

"The arrays that a walk over fields finds."
arrays_in(x) = x isa Array ? [x] : [a for i in 1:nfields(x) for a in arrays_in(getfield(x, i))]

@testset "reflection" begin
    d = to_device((; W = [1.25, 2.5]))
    @test arrays_in(d) == []
    @test occursin("[1.25, 2.5]", sprint(dump, d))
    @test d.W === d.W && hash(d.W) == hash(d.W) && !isequal(d, deepcopy(d))
    @test_throws "to_host" d == (; W = [1.25, 2.5])

    # As a serializer that knows nothing of Offload would restore it.
    forged = Offload.new_struct(typeof(d), Any[deepcopy(getfield(d, 1))])
    @test_throws "its arrays are lost" to_host(forged)
    @test_throws "its arrays are lost" offload(m -> sum(m.W))(forged)
end

struct Ragged <: AbstractVector{Int}
    stops::Vector{Int}
end

Base.size(x::Ragged) = (last(x.stops),)

struct SelfCopying
    values::Vector{Float64}
end

Base.deepcopy_internal(x::SelfCopying, ::IdDict) = SelfCopying(copy(x.values))

@testset "methods of the user's that read an array" begin
    d = to_device(Ragged([3, 7]))
    @test (size(d), size(d, 1), size(d, 2), length(d), ndims(d)) == ((7,), 7, 1, 7, 1)

    made = offload(x -> SelfCopying(2x))(to_device([1.0, 2.0]))
    @test to_host(made).values == to_host(deepcopy(made)).values == [2, 4]

    keyed = Dict([k, k] => [0.5k] for k in 1:20)
    @test to_host(to_device(keyed)) == keyed
end
