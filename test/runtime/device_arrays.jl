# Arrays on the device, as the host's code uses them.

using Offload: OnDevice

const RNG = Xoshiro(1)

"Whether `f` gives Julia's result and mutations for arrays on the device, and fetches no array to do so."
function acts_as_array(f, arrays...)
    hosts, devices = deepcopy(arrays), map(to_device, arrays)
    expected, result = f(hosts...), f(devices...)
    stays = (expected isa AbstractArray) == (result isa OnDevice{<:AbstractArray})
    stays &= all(>(0) ∘ Offload.bytes_per_device, devices)
    return stays && same((expected, hosts), to_host((result, devices)))
end

@testset "operations" begin
    a, b, v, host = randn(RNG, Float32, 4, 4), randn(RNG, Float32, 4, 4), randn(RNG, Float32, 4), ones(Float32, 4, 4)
    @testset "$i" for (i, f) in enumerate((
        (a, b, v) -> 2 .* a .+ tanh.(b) ./ v', (a, b, v) -> a .> 0, (a, b, v) -> a .+ host .* (1:4),
        (a, b, v) -> a .*= v, (a, b, v) -> (a[:, 2] .= v; a), (a, b, v) -> 2a - b / 3 + host,
        (a, b, v) -> map(max, a, b), (a, b, v) -> sum(a) + maximum(abs, b) + count(>(0), v),
        (a, b, v) -> sum(a; dims = 1), (a, b, v) -> mean(a; dims = 2), (a, b, v) -> std(v) + norm(a) + dot(v, v),
        (a, b, v) -> argmax(a; dims = 1), (a, b, v) -> mapreduce(*, +, a, b), (a, b, v) -> a' * b * v,
        (a, b, v) -> host * a, (a, b, v) -> v' * a * v, (a, b, v) -> mul!(a, b, b), (a, b, v) -> a \ v,
        (a, b, v) -> cholesky(Symmetric(a * a' + I)) \ v, (a, b, v) -> Diagonal(v) * a, (a, b, v) -> a[2:3, [1, 4]],
        (a, b, v) -> a[end, 1], (a, b, v) -> a[a .> 0], (a, b, v) -> (a[1, :] = v; a[2] = 7; a),
        (a, b, v) -> fill!(view(a, 2:3, :), 1), (a, b, v) -> reshape(a, 2, :) .= 3, (a, b, v) -> permutedims(a, (2, 1)),
        (a, b, v) -> [a; b], (a, b, v) -> [a v b], (a, b, v) -> stack([a, b]), (a, b, v) -> reduce(hcat, [v, v]),
        (a, b, v) -> copyto!(a, b), (a, b, v) -> copy(a) .= 0, (a, b, v) -> fill!(similar(v, Int8, 2, 3), 1),
        (a, b, v) -> v[sortperm(v)], (a, b, v) -> cumsum(a; dims = 2), (a, b, v) -> convert(AbstractMatrix{Float64}, a),
        (a, b, v) -> (a == b, a ≈ a, a == host, isequal(a, copy(a))), (a, b, v) -> rand!(Xoshiro(1), v),
        (a, b, v) -> dropdims(reshape(v, 1, 4); dims = 1), (a, b, v) -> vec(a),
        (a, b, v) -> sum(column[1] for column in eachcol(a)),
        (a, b, v) -> copyto!(a, host' .* (1:4)), (a, b, v) -> copyto!(a, b'), (a, b, v) -> copyto!(v, view(host, 1:3)),
    ))
        @test acts_as_array(f, a, b, v)
    end
    @test_throws DimensionMismatch to_device(a) .+ to_device(ones(Float32, 3))
    @test_throws BoundsError to_device(a)[:, 4:5]
end

@testset "fetching" begin
    x = randn(RNG, 2, 3)
    d = to_device(x)
    @test Array(d)::Matrix{Float64} == collect(d)::Matrix == copyto!(zeros(2, 3), d) == (zeros(2, 3) .= d) == x
    @test Matrix{Float32}(d')::Matrix{Float32} == Float32.(x')
    @test Dict(x => 1)[d] == 1
end

@testset "one executable takes every batch, and many sizes bring no warning" begin
    x = randn(RNG, 3, 40)
    d = to_device(x)
    d[:, 1:4]
    before = Offload.stats().compilations
    @test all(i -> Array(d[:, i:i+3]) == x[:, i:i+3], 1:4:37)
    @test Offload.stats().compilations == before
    @test_logs foreach(n -> -to_device(ones(Int8, n)), 1:10)
end

@testset "a few scalar reads work, and a loop of them is an error" begin
    d = to_device(collect(1:1000))
    @test [d[i] for i in 1:64] == 1:64
    @test_throws ["scalar indexing", "@offload", "to_host"] [d[i] for i in 1:1000]
    @test_throws "scalar indexing" foreach(i -> d[i] = 0, 1:1000)
    @test all(_ -> sum(d) >= d[end] == 1000, 1:100)
end

@testset "show prints what Julia does, and fetches only the corners: $dims" for dims in (
    (), (0, 2), (3,), (2, 3), (100_000,), (500, 400), (3, 90, 25, 2),
)
    x = randn(RNG, Float32, dims)
    d, context = to_device(x), IOContext(devnull, :limit => true, :displaysize => (24, 80))
    body(text) = last(split(text, '\n'; limit = 2))
    before = Offload.stats().bytes_to_host
    @test isempty(x) || body(repr("text/plain", d; context)) == body(repr("text/plain", x; context))
    @test Offload.stats().bytes_to_host - before <= 40_000
    @test repr(d; context) == repr(x; context)
    @test endswith(summary(d), "OnDevice{$(typeof(x))}")
end
