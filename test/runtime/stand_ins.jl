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
    @test d == (; W = [1.25, 2.5])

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

struct Rejected <: Exception
    values::Vector{Float64}
end

@testset "an array that is both on the device and in the host's hands" begin
    x = to_device([1.0, 2.0])
    @test offload(x -> (y = 2x; (y, string(y))))(x)[2] == "[2.0, 4.0]"

    holder = Holder(x, nothing)
    offload(h -> (h.first = h.second = 3 * h.first; nothing))(holder)
    @test to_host(holder.first::OnDevice) == holder.second::Vector == [3, 6]

    state = to_device(Holder([1.0, 2.0], nothing))
    thrown = try offload(s -> throw(Rejected((s.first = 4 * s.first;))))(state) catch error; error end
    @test thrown.values == to_host(state.first) == [4, 8]
end

@testset "an array of some of a stand-in's elements" begin
    for f in (A -> resize!(vec(A), 2), A -> (v = vec(A); popfirst!(v); v))
        @test to_host(offload(f)(to_device([1.0 2; 3 4]))) == f([1.0 2; 3 4])
    end
end

@testset "messages and exceptions" begin
    x = collect(1.25:400)
    program = Offload.compile(h -> h.first === :name, to_device(Holder(:name, 0)))
    @test_throws "is a Vector{Float64}, but" program(to_device(Holder(x, 0)))

    in_sections(f) = offload(x -> (y = 2x; ccall(:getpid, Cint, ()); f(y .+ 1, y)))
    thrown(f, x) = try f(x) catch error; error end
    @test thrown(offload(x -> x[0]), to_device(x)).a == x
    for input in (x, to_device(x))
        @test thrown(in_sections((z, y) -> y[Int(z[1] - 3.5)]), input).a == 2x
        @test thrown(in_sections((z, y) -> throw(Rejected(z[1] > 0 ? y : z))), input).values == 2x
        logged = Test.collect_test_logs(() -> in_sections((z, y) -> (@info "sums" y z; z))(input))[1]
        @test only(logged).kwargs[:y] == 2x
        report(z, y) = (try y[Int(z[1] - 3.5)] catch error; @info "caught" error end; z)
        @test only(Test.collect_test_logs(() -> in_sections(report)(input))[1]).kwargs[:error].a == 2x
    end
end

@testset "a host object that a result has wrapped stays readable" begin
    holder, x = Holder([1.0, 2.0], nothing), to_device([1.0, 1.0])
    step!(h, x) = (h.first = h.first + x; h)
    wrapped = offload(step!)(holder, x)
    offload(step!)(wrapped::OnDevice, x)
    @test holder.first == to_host(wrapped).first == [3, 4]
    offload(h -> (h.second = h.first; nothing))(wrapped)
    @test holder.second === holder.first && is_on_device(to_device(wrapped))
end

@testset "threads that read while another updates" begin
    d = to_device(zeros(3000))
    raise!, spread = offload(x -> (x .+= 1; nothing)), offload(x -> maximum(x) - minimum(x))
    readers = [Threads.@spawn all(_ -> spread(d) == 0 && allequal(to_host(d)), 1:200) for _ in 1:2]
    foreach(_ -> raise!(d), 1:200)
    @test all(fetch, readers) && all(==(200), to_host(d))
end
