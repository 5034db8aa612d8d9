# Flux and Lux scripts that are moved by their device line, and the packages around them.

using Adapt: adapt
import BSON, JLD2, Flux, Lux, Zygote
using Offload: OnDevice
using Optimisers: Optimisers, Adam

const MLDataDevices = Lux.MLDataDevices

function flux_script(device)
    rng = Xoshiro(1)
    inputs = rand(rng, Float32, 2, 100)
    labels = Flux.onehotbatch(vec(sum(inputs; dims = 1) .> 1), [true, false])
    init = Flux.glorot_uniform(rng)
    model = Flux.Chain(Flux.Dense(2 => 3, tanh; init), Flux.BatchNorm(3), Flux.Dense(3 => 2; init)) |> device
    state, losses = Flux.setup(Adam(0.01), model), Float32[]
    for epoch in 1:3, batch in Flux.DataLoader((inputs, labels); batchsize = 40, shuffle = true, rng)
        x, y = batch |> device
        loss, gradients = Flux.withgradient(m -> Flux.logitcrossentropy(m(x), y), model)
        epoch == 2 && (Flux.adjust!(state, 0.1); Flux.freeze!(state.layers[1]))
        epoch == 3 && Flux.thaw!(state)
        Flux.update!(state, model, gradients[1])
        push!(losses, loss)
    end
    Flux.train!((m, x, y) -> Flux.mse(m(x), y), model, [(inputs, labels) |> device], state)
    out = Flux.testmode!(model)(inputs |> device)
    accuracy = mean(Flux.onecold(out, [true, false]) .== Flux.onecold(labels |> device, [true, false]))
    return model, (losses, Flux.cpu(Flux.softmax(out)), accuracy, Flux.logitcrossentropy(out, labels |> device))
end

function lux_script(device, model)
    rng = Xoshiro(1)
    ps, st = Lux.setup(rng, model) |> device
    x, y = (rand(rng, Float32, 4, 8), rand(rng, Float32, 2, 8)) |> device
    before, _ = Lux.apply(model, x, ps, Lux.testmode(st))
    state = Lux.Training.TrainState(model, ps, st, Adam(0.01f0))
    gradient, first_loss, _, state = Lux.Training.compute_gradients(Lux.AutoZygote(), Lux.MSELoss(), (x, y), state)
    state = Lux.Training.apply_gradients!(state, gradient)
    losses = map(1:3) do _
        _, loss, _, state = Lux.Training.single_train_step!(Lux.AutoZygote(), Lux.MSELoss(), (x, y), state)
        loss
    end
    after, _ = model(x, state.parameters, Lux.testmode(state.states))
    return Lux.cpu_device()((before, first_loss, losses, after, state.step))
end

struct Shifted <: Lux.AbstractLuxLayer end

Lux.initialparameters(rng::AbstractRNG, ::Shifted) = (; weight = randn(rng, Float32, 2, 4))
Lux.initialstates(rng::AbstractRNG, ::Shifted) = (; shift = randn(rng, Float32, 2))
(::Shifted)(x, ps, st) = ps.weight * x .+ st.shift, st

@testset "scripts give the native losses" begin
    d, results = flux_script(to_device)
    @test all(isapprox.(results, flux_script(identity)[2]; rtol = 1e-3))
    @test Offload.bytes_per_device(d) == Offload.bytes_per_device(to_device(to_host(d)))
    chain = Lux.Chain(Lux.Dense(4 => 3, tanh), Lux.BatchNorm(3), Lux.Dense(3 => 2))
    for model in (chain, Lux.Dense(4 => 2, tanh), Shifted())
        @test all(isapprox.(lux_script(Offload.default_device(), model), lux_script(identity, model); rtol = 1e-3))
    end
end

@testset "parts and walks" begin
    model, x = Flux.Chain(Flux.Dense(4 => 8, tanh), Flux.Dropout(0.5), Flux.Dense(8 => 3)), randn(Float32, 4, 6)
    d, y = to_device(model), to_device(x)
    @test length(d) == 3 && d[end].weight == model[3].weight && d[2] isa Flux.Dropout && d[1:2](y) ≈ model[1:2](x)
    @test Flux.trainables(d) == Flux.trainables(model) && first(Flux.trainables(d)) === d[1].weight
    @test Flux.fmap(w -> w isa Array ? 2w : w, d)[1].weight == 2model[1].weight
    @test Offload.bytes_per_device(d) == sum(sizeof, Flux.trainables(model))

    leaves = adapt(Offload.default_device(), (; x, view = view(x, :, 2:3)))
    @test leaves.x isa OnDevice && adapt(Array, leaves) == (; x, view = x[:, 2:3])
    @test Flux.fmap(a -> a isa Array ? to_device(a) : a, model)(y) ≈ model(x)
    @test MLDataDevices.get_device((y, d))(x) isa OnDevice{Matrix{Float32}}
    @test Flux.cpu((; d, y)) isa NamedTuple{(:d, :y),Tuple{typeof(model),typeof(x)}}
    @test Flux.cpu(to_device(Flux.onehotbatch([1, 2], 1:2))) isa Flux.OneHotMatrix
    @test Zygote.gradient(v -> sum(abs2, v), y)[1] == 2x
    slope(layer) = Zygote.gradient(v -> sum(abs2, layer(v)), x)[1]
    @test slope(d[1]) ≈ slope(model[1])
    value, back = Zygote.pullback(v -> v .^ 2, y)
    @test back(value)[1] ≈ 2 .* x .^ 3
    @test Flux.NNlib.GPUArraysCore.@allowscalar(sum(y[i] for i in 1:24, _ in 1:4)) ≈ 4sum(x)
end

@testset "batches are cut on the device" begin
    data = (randn(Float32, 3, 10), collect(1:10))
    loader(data) = Flux.DataLoader(data; batchsize = 4, shuffle = true, rng = Xoshiro(1))
    expected = collect(loader(data))
    for moved in (loader(to_device(data)), loader(map(to_device, data)), to_device(loader(data)))
        @test [to_host(batch) for batch in moved] == expected
        @test first(moved)[1] isa OnDevice{Matrix{Float32}}
    end
end

@testset "checkpoints" begin
    make() = Flux.Chain(Flux.Dense(2 => 3), Flux.BatchNorm(3))
    d, path = to_device(make()), tempname()
    for saved in (d, Flux.state(d))
        Offload.save_safetensors(path, saved)
        @test Flux.state(Offload.load_safetensors(path, make())) == Flux.state(d)
    end
    state = Flux.setup(Adam(0.5), d)
    Offload.save_safetensors(path, state)
    @test Offload.load_safetensors(path, Flux.setup(Adam(), d)).layers[1].weight.rule.eta == 0.5

    contents = (; d, weight = d[1].weight)
    JLD2.save_object(path * ".jld2", contents)
    BSON.bson(path * ".bson"; contents)
    for back in (JLD2.load_object(path * ".jld2"), BSON.load(path * ".bson", @__MODULE__)[:contents])
        @test back.weight isa OnDevice && back.weight == contents.weight && Flux.state(back.d) == Flux.state(d)
    end
end
