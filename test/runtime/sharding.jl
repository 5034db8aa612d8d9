using Offload: Mesh, Sharding, bytes_per_device

include("../../examples/sharded_training.jl")

cpus = Offload.devices("cpu"; count = 4)
mesh = Mesh(cpus; data = 2, model = 2)

@testset "arrays go there and back" begin
    x = randn(Xoshiro(1), Float32, 4, 6, 8)
    for (axes, parts) in (
        () => 1, (:data, nothing, nothing) => 2, (nothing, :model, :data) => 4, (:model, nothing, :data) => 4,
        (nothing, nothing, (:model, :data)) => 4,
    )
        d = to_device(x; sharding = Sharding(mesh, axes...))
        @test to_host(d) == to_host(deepcopy(d)) == x && bytes_per_device(d) == sizeof(x) ÷ parts
        @test to_host(@offload conj(to_device(complex.(x, 2x); sharding = Sharding(mesh, axes...)))) == complex.(x, -2x)
        y = @offload permutedims(d, (3, 1, 2))
        @test to_host(y) == permutedims(x, (3, 1, 2)) && bytes_per_device(y) == sizeof(x) ÷ parts
        @test to_host(copyto!(d, 2x)) == 2x && Offload.devices(d) == cpus
    end
end

@testset "other meshes" begin
    six = Offload.devices("cpu"; count = 6)
    x = randn(Xoshiro(1), 6, 6)
    for grid in (Mesh(six; a = 2, b = 3), Mesh(six[[5, 2]]; a = 1, b = 2), Mesh(six[3:3]; a = 1, b = 1))
        a, b = to_device(x; sharding = Sharding(grid, :a, :b)), to_device(x; sharding = Sharding(grid, :b, :a))
        @test to_host(@offload a * b) ≈ x * x
    end
    a, b = (to_device(x; sharding = Sharding(Mesh(six; a = n, b = 6 ÷ n), :a, :b)) for n in (2, 3))
    @test_throws "do not fit together" @offload a * b
end

@testset "loops, branches and exceptions" begin
    function settle!(x, limit)
        while maximum(x) > limit
            x ./= 2
            x[1, end] = sqrt(x[end, 1])
        end
        return sum(x)
    end
    for sign in (1, -1)
        x = sign * rand(Xoshiro(1), 4, 4) .* 50
        x[2, 2] = 100
        d = to_device(x; sharding = Sharding(mesh, :model, :data))
        want, got = outcome(settle!, (x, 2.0)), outcome(offload(settle!), (d, 2.0))
        @test want.threw == got.threw && same(want.value, got.value) && to_host(d) ≈ x
    end
end

@testset "$name training follows one device" for (name, plan) in zip(keys(PLANS), PLANS)
    native, batches = mlp(Xoshiro(1)), [batch(Xoshiro(i)) for i in 1:3]
    single = to_device(native)
    model, place = plan(cpus, native)
    bytes = bytes_per_device(model)
    step = Offload.compile(train!, model, place.(batches[1])...)
    for (x, y) in batches
        @test step(model, place(x), place(y)) ≈ @offload train!(single, x, y)
    end
    @test same(to_host(single), to_host(model)) && !same(native, to_host(model))
    @test bytes_per_device(model) == bytes && (bytes < bytes_per_device(single)) == (name != :data_parallel)
end

@testset "bad input" begin
    @test_throws ArgumentError Mesh(cpus; data = 3)
    @test_throws ArgumentError Mesh(cpus[[1, 1]]; data = 2)
    @test_throws ArgumentError Mesh([cpus[1], Offload.device("cpu")]; data = 2)
    @test_throws ArgumentError Sharding(mesh, :batch)
    @test_throws ArgumentError Sharding(mesh, :data, :data)
    @test_throws DimensionMismatch to_device(ones(3); sharding = Sharding(mesh, :data))
    @test_throws DimensionMismatch to_device(ones(4, 4); sharding = Sharding(mesh, :data))
    @test_throws ArgumentError to_device(ones(4); sharding = :data)
    by_data, by_model = (to_device(ones(4); sharding = Sharding(mesh, axis)) for axis in (:data, :model))
    @test_throws "sharded otherwise" Offload.compile(sum, by_data)(by_model)
end
