# Functors' walks, and Flux's functions that are built on them, over a model that is on the device.

using Flux
using Flux: Functors

function example(seed = 1)
    init = Flux.glorot_uniform(Xoshiro(seed))
    tied = Dense(4 => 4, tanh; init)
    return Chain(Dense(3 => 4; init), BatchNorm(4), tied, tied)
end

weights(model) = Flux.destructure(model)[1]

@testset "what leaves the model on the device" begin
    model, d = example(), to_device(example())
    bytes = Offload.bytes_per_device(d)
    @test Flux.state(d) == Flux.state(cpu(d)::Chain) == Flux.state(model)
    @test weights(d) == weights(model)
    @test same(Flux.state(f64(model)), Flux.state(f64(d)::Offload.OnDevice))

    @test Flux.loadmodel!(d, Flux.state(example(2))) === d && weights(d) == weights(example(2))
    @test weights(Flux.loadmodel!(model, d)) == weights(example(2))
    @test weights(Flux.loadmodel!(d, to_device(example(3)))) == weights(example(3))
    @test_throws ArgumentError Flux.loadmodel!(d, Flux.state(Dense(3 => 4)))
    @test Offload.bytes_per_device(d) == bytes
end

@testset "walks see the model itself" begin
    model, x = example(), rand(Xoshiro(1), Float32, 3, 5)
    @test Flux.trainables(to_device(model)) == Flux.trainables(model)
    @test Flux.state((; model = to_device(model), x = to_device(x))) == Flux.state((; model, x))
    double(w) = w isa Array ? 2w : w
    @test weights(fmap(double, to_device(model))) == 2 * weights(model)
    @test to_host(fmap(+, to_device((; x)), (; x))) == (; x = 2x)
    flat, rebuild = Flux.destructure((; model = to_device(model)))
    @test weights(rebuild(2flat)) == 2 * weights(model)

    d = to_device(model)
    foreach(m -> foreach(w -> w .*= 3, Flux.trainables(trainmode!(m))), (model, d))
    @test same(model(x), to_host(d(x)))
    @test Offload.bytes_per_device(to_device(d)) > 0
end
