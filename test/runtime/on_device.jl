using Offload: OnDevice

struct Layer{W}
    weight::W
    bias::Vector{Float32}
    scale::Float32
end

(layer::Layer)(x; shift = 0) = layer.scale .* (layer.weight * x .+ layer.bias) .+ shift

example_layer(scale = 2) = Layer(Float32[1 2; 3 4], Float32[5, 6], Float32(scale))

mutable struct State
    values::Any
    steps::Int
end

"The bytes that `f()` sends to the device, and those that it fetches."
function traffic(f)
    before = Offload.stats()
    f()
    after = Offload.stats()
    return after.bytes_to_device - before.bytes_to_device, after.bytes_to_host - before.bytes_to_host
end

@testset "there and back: $(typeof(x))" for x in (
    Float32[1, 2], rand(Int8, 2, 3, 2), ComplexF64[1 + 2im], [(1, 2.0f0)], fill(1.5), Float64[], [true, false],
    trues(70), [[1], [2, 3]], Any[1, [2.0], "three"], [1, missing], [nothing], view([1 2; 3 4], :, 2), [1.0 2.0]', 1:3,
    1.5, :name, example_layer(), State([1.0], 2), ([1], (a = [2.0], b = 3)), Dict(:a => [1.0]),
)
    d = to_device(x)
    @test d isa OnDevice{typeof(x)}
    @test same(x, to_host(d); exact = true)
end

@testset "moving makes a copy, and keeps aliasing" begin
    x = [1.0, 2.0]
    d = to_device((x, x, reshape(x, 1, 2)))
    x[1] = 0
    a, b, c = to_host(d)
    @test a == [1, 2] && a === b && pointer(c) == pointer(a)
    a[1] = 0
    @test to_host(d[1]) == [1, 2]
    @test to_device(d) === d

    cycle = State(nothing, 1)
    cycle.values = (cycle, [1.0])
    back = to_host(to_device(cycle))
    @test back.values[1] === back && back.values[2] == [1]
end

@testset "to_host goes through tuples, and leaves the rest" begin
    x = [1.0]
    @test to_host(x) === x
    @test to_host((to_device(x), (a = to_device(2x), b = 3))) == ([1], (a = [2], b = 3))
    @test to_host(to_device((to_device(x), 2x))) == ([1], [2])
end

@testset "results" begin
    d = to_device([1.0, 2.0])
    @test offload(typeof)(d) === Vector{Float64}
    @test offload(sum)(d) === 3.0
    @test offload(+)(d, [1.0, 1.0]) isa OnDevice{Vector{Float64}}

    y, total, nested, label = offload(x -> (2x, sum(x), (x .+ 1, 5), :label))(d)
    @test y isa OnDevice{Vector{Float64}} && nested isa OnDevice{Tuple{Vector{Float64},Int}}
    @test to_host((y, total, nested, label)) == ([2, 4], 3, ([2, 3], 5), :label)

    for f in (
        x -> (a = 2x, b = sum(x)), x -> State(2x, 1), x -> [x, 2x], x -> x .> 1, x -> view(2x, 2:2), x -> x[2:1],
        x -> x[x.>1], x -> Dict(:total => sum(x)), x -> copyto!(Memory{Float64}(undef, 2), x), x -> push!(2x, 1),
        x -> (v -> v > 1 ? v : 0).(x), x -> Ref(sum(x)), x -> zeros(2), x -> (y = 2x; popfirst!(y); y),
    )
        @test same(f([1.0, 2.0]), to_host(offload(f)(d)))
    end
end

device_global = to_device([1.0, 2.0])

@testset "they count wherever they sit" begin
    d = to_device([1.0, 2.0])
    for result in (
        offload(a -> a .* d)(2),
        offload(t -> 2 .* t.inner[1])((; inner = (d,))),
        offload(state -> 2 .* state.values)(State(d, 0)),
        offload(list -> list[1] + list[2])([d, d]),
        offload((; x) -> 2x)(; x = d),
        offload(() -> 2device_global)(),
        offload(state -> 2 .* state.values)(to_device(State(d, 0))),
    )
        @test result isa OnDevice{Vector{Float64}}
        @test to_host(result) == [2, 4]
    end
    layer, x = example_layer(), Float32[1, 1]
    @test to_host(offload(Layer(to_device(layer.weight), layer.bias, layer.scale))(x)) == layer(x)
end

@testset "one program takes host and device values" begin
    x = [1.0, 2.0]
    for example in (x, to_device(x))
        program = Offload.compile(-, example)
        @test program(x)::Vector{Float64} == to_host(program(to_device(x))::OnDevice) == -x
        @test_throws Offload.SignatureMismatch program(to_device([1.0]))
    end
end

@testset "mutation is in place" begin
    d = to_device([1.0, 2.0])
    earlier, copied = offload(copy)(d), deepcopy((d, d))
    returned = offload(x -> x .*= 2)(d)
    @test to_host((d, returned, earlier, copied[1])) == ([2, 4], [2, 4], [1, 2], [1, 2])
    offload(fill!)(returned, 7)
    offload(fill!)(copied[1], 8)
    @test to_host((d, copied[2])) == ([7, 7], [8, 8])

    layer = to_device(example_layer())
    offload(fill!)(layer.bias, 0)
    @test to_host(layer).bias == [0, 0]

    advance!(state) = (state.values = state.values .+ 1; state.steps += 1)
    state, holder = to_device(State([0.0], 0)), State(to_device([0.0]), 0)
    @test [offload(advance!)(s) for s in (state, holder), _ in 1:2] == [1 2; 1 2]
    @test to_host(state.values) == to_host(holder.values::OnDevice) == [2]

    host, host_state = zeros(2), State([0.0, 0.0], 0)
    offload((y, s, x) -> (y .= x; s.values = 2x; nothing))(host, host_state, d)
    @test host == [7, 7] && host_state.values == [14, 14]
    @test_throws "cannot be resized" offload(push!)(d, 1.0)
    @test to_host(d) == [7, 7]
end

@testset "on the host" begin
    d = to_device(ones(Float32, 2, 3))
    @test (size(d), size(d, 2), ndims(d), length(d), eltype(d)) == ((2, 3), 3, 2, 6, Float32)

    layer = to_device(example_layer())
    @test propertynames(layer) == (:weight, :bias, :scale)
    @test to_host(layer.bias::OnDevice{Vector{Float32}}) == [5, 6]
    @test layer.scale === 2.0f0

    pair, named = to_device(([1], [2.0])), to_device((a = [1], b = [2.0]))
    first, second = pair
    @test to_host((first::OnDevice, second::OnDevice, pair[end], named.a, named[:b])) == ([1], [2], [2], [1], [2])
end

@testset "a callable one offloads its call" begin
    layer, x = example_layer(), Float32[1, 2]
    @test to_host(to_device(layer)(x)::OnDevice) == layer(x)
    @test to_host(to_device(layer)(to_device(x); shift = 1)) == layer(x; shift = 1)
    @test to_host(to_device(y -> x .* y)(3)) == 3x
end

@testset "copyto!" begin
    d = to_device([1.0, 2.0])
    @test copyto!(d, [3.0, 4.0]) === d
    @test offload(sum)(d) == 7
    @test to_host(copyto!(d, 5:6)) == [5, 6]
    @test to_host(copyto!(d, to_device([7.0, 8.0]))) == [7, 8]
    @test_throws BoundsError copyto!(d, [1.0, 2.0, 3.0])

    for (old, new) in (
        (example_layer(), Layer(ones(Float32, 2, 2), ones(Float32, 2), 2.0f0)),
        (State([1.0], 1), State([2.0], 2)), (Any[1, [2.0]], Any[3, [4.0]]), (falses(3), trues(3)),
        (Dict(:a => [1.0]), Dict(:a => [2.0])), (([1], ([2],)), ([3], ([4],))),
    )
        @test same(new, to_host(copyto!(to_device(old), new)))
    end

    layer = to_device(example_layer())
    @test_throws DimensionMismatch copyto!(layer, Layer(ones(Float32, 2, 2), ones(Float32, 3), 2.0f0))
    @test_throws "to_device" copyto!(layer, Layer(ones(Float32, 2, 2), ones(Float32, 2), 3.0f0))
    @test same(example_layer(), to_host(layer))
end

@testset "a value that is not an array" begin
    state, layers = to_device(State([1.0], 0)), to_device([example_layer(1), example_layer(2)])
    state.steps += 1
    @test state.steps === 1 && to_host(state).steps == 1
    @test [layer.scale for layer in layers] == [1, 2] && layers[end].bias == [5, 6] && length(layers) == 2
    result = offload(x -> (; total = sum(x), parts = (; twice = 2x, count = length(x))))(to_device([1.0, 2.0]))
    @test result.total === 3.0 && result.parts.count === 2 && keys(result) == (:total, :parts)
    @test to_device(([1], 2)) == ([1], 2)
    @test_throws ["to_host", "@offload"] sqrt(state)
end

@testset "bytes moved" begin
    x = ones(Float32, 1000)
    d = to_device(x)
    @test traffic(() -> to_device((x, x))) == (4000, 0)
    @test traffic(() -> to_host(d)) == (0, 4000)
    @test traffic(() -> copyto!(d, x)) == (4000, 0)
    @test traffic(() -> offload(-)(x)) == (4000, 4000)
    @test traffic(() -> offload(-)(d)) == (0, 0)
    @test traffic(() -> offload(-)(d, x)) == (4000, 0)
    @test traffic(() -> offload(sum)(d)) == (0, 4)
    @test traffic(() -> offload(y -> y .*= 2)(d)) == (0, 0)
    @test traffic(() -> (size(d), summary(d))) == (0, 0)
end

@testset "device memory that is garbage is freed when it runs out" begin
    script = """
        using Offload
        x = ones(Float32, 2^25)
        held = Any[to_device(x) for _ in 1:4]
        foreach(_ -> GC.gc(), 1:3)  # They are old now, so that only a full collection finds them.
        empty!(held)
        in_use = 4096 * parse(Int, first(split(read("/proc/self/statm", String))))
        limit = in_use + 3 * sizeof(x) ÷ 2  # room for the host's stand-in, and not for the device's array as well
        RLIMIT_AS = 9
        ccall(:setrlimit, Cint, (Cint, Ptr{Int}), RLIMIT_AS, [limit, limit]) == 0 || error("no limit")
        print(to_host(to_device(x)) == x)"""
    @test read(`$(Base.julia_cmd()) --startup-file=no -e $script`, String) == "true"
end
