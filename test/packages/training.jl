# Training steps with Optimisers, each one execution, against native training.

import Flux, Lux, Optimisers
include("support.jl")

const STEPS = 20

function batches(rng)
    return map(1:STEPS) do _
        labels = rand(rng, 1:3, 8)
        return normal(rng, 6, 6, 2, 8) .+ reshape(labels, 1, 1, 1, :), Flux.onehotbatch(labels, 1:3)
    end
end

function flux_model()
    init = Flux.glorot_uniform(Xoshiro(1))
    return Flux.Chain(
        Flux.Conv((3, 3), 2 => 4; pad = 1, bias = false, init), Flux.BatchNorm(4, Flux.relu), Flux.MaxPool((2, 2)),
        Flux.flatten, Flux.SkipConnection(Flux.Dense(36 => 36, tanh; init), +), Flux.Dense(36 => 3; init),
    )
end

flux_loss(model, x, y) = Flux.logitcrossentropy(model(x), y)

function flux_step!(differentiate, model, state, x, y)
    loss, (gradient,) = differentiate(m -> flux_loss(m, x, y), model)
    Flux.update!(state, model, gradient)
    return loss
end

@testset "Flux with Adam, by $(parentmodule(route)), $place" for (route, place) in (
    (Flux.withgradient, to_device), (Offload.value_and_gradient, identity),
)
    data = batches(Xoshiro(2))
    native, model = flux_model(), place(flux_model())
    native_state, state = Flux.setup(Flux.Adam(0.01), native), place(Flux.setup(Flux.Adam(0.01), native))
    want = [flux_step!(Flux.withgradient, native, native_state, batch...) for batch in data]
    step! = Offload.compile(flux_step!, route, model, state, first(data)...)
    got, executions = counting_executions(() -> [step!(route, model, state, batch...) for batch in data])
    @test executions == STEPS
    @test got ≈ want rtol = 1e-3
    @test last(want) < first(want)
    @test same(Flux.state(native), Flux.state(to_host(model))) && same(native_state, to_host(state))
end

# It has no MaxPool, whose gradient NNlib sends elsewhere at a near tie.
@testset "a seeded run with dropout follows the native one, by $(parentmodule(route))" for route in (
    Flux.withgradient, Offload.value_and_gradient,
)
    function trained(step!)
        Random.seed!(4)
        model = Flux.Chain(Flux.flatten, Flux.Dense(72 => 40, Flux.relu), Flux.Dropout(0.3), Flux.Dense(40 => 3))
        state = Flux.setup(Flux.Adam(0.01), model)
        losses = [step!(model, state, batch...) for batch in shuffle(batches(Xoshiro(2)))]
        return losses, Flux.state(model), copy(Random.default_rng())
    end
    @test same(trained((args...) -> flux_step!(Flux.withgradient, args...)),
               trained((args...) -> offload(flux_step!)(route, args...)))
end

lux_model() = Lux.Chain(
    Lux.Conv((3, 3), 2 => 4; pad = 1, use_bias = false), Lux.BatchNorm(4, Lux.relu), Lux.MeanPool((2, 2)),
    Lux.FlattenLayer(), Lux.Dense(36 => 8, tanh), Lux.Dense(8 => 3),
)
lux_state() = Lux.Training.TrainState(lux_model(), Lux.setup(Xoshiro(1), lux_model())..., Optimisers.Adam(0.01f0))
const LUX_LOSS = Lux.CrossEntropyLoss(; logits = Val(true))

function zygote_step!(state, batch)
    _, loss, _, state = Lux.Training.single_train_step!(Lux.AutoZygote(), LUX_LOSS, batch, state)
    return loss, state
end

function offload_step!(state, batch)
    objective(ps) = LUX_LOSS(state.model, ps, state.states, batch)
    (loss, states, _), (gradient,) = Offload.value_and_gradient(objective, state.parameters)
    Lux.Training.@set! state.states = states
    return loss, Lux.Training.apply_gradients(state, gradient)
end

function train(step!, state, data)
    return map(batch -> ((loss, state) = step!(state, batch); loss), data), state
end

@testset "Lux with Adam, by $step!, $place" for (step!, place) in ((zygote_step!, to_device), (offload_step!, identity))
    data = batches(Xoshiro(3))
    want, native = train(zygote_step!, lux_state(), data)
    program = Offload.compile(step!, place(lux_state()), first(data))
    (got, state), executions = counting_executions(train, program, place(lux_state()), data)
    @test executions == STEPS
    @test got ≈ want rtol = 1e-3
    @test last(want) < first(want)
    @test same((native.parameters, native.states), (to_host(state).parameters, to_host(state).states))
end

function tied_model(rng)
    shared, weight = Flux.Dense(normal(rng, 3, 3), normal(rng, 3), tanh), normal(rng, 2, 3)
    return Flux.Chain(shared, Flux.Dense(weight), Flux.Dense(transpose(weight)), shared, Flux.BatchNorm(3))
end

@testset "tied and frozen weights" begin
    x = normal(Xoshiro(4), 3, 5)
    function setup(rng)
        model = tied_model(rng)
        state = Flux.setup(Flux.Momentum(), model)
        rand(rng, Bool) && Flux.freeze!(state.layers[1])
        return model, state
    end
    step!(route, model, state) = (Flux.update!(state, model, route(m -> score(m(x)), model)[1]); (model, state))
    program = Offload.compile(step!, Offload.gradient, setup(Xoshiro(1))...)
    for seed in 1:4
        want = step!(Flux.gradient, setup(Xoshiro(seed))...)
        @test same(want, step!(Offload.gradient, setup(Xoshiro(seed))...))
        @test same(want, program(Offload.gradient, setup(Xoshiro(seed))...))
    end
    @test agrees(step!, rng -> (Flux.gradient, setup(rng)...))
end

@testset "$(nameof(typeof(rule)))" for rule in (
    Optimisers.Descent(), Optimisers.Nesterov(), Optimisers.RMSProp(), Optimisers.AdamW(; lambda = 0.1),
    Optimisers.RAdam(), Optimisers.AdaGrad(), Optimisers.AdaBelief(), Optimisers.Lion(), Optimisers.NAdam(),
    Optimisers.OptimiserChain(Optimisers.WeightDecay(), Optimisers.ClipNorm(1), Optimisers.Adam()),
    Optimisers.OptimiserChain(Optimisers.ClipGrad(0.5), Optimisers.AccumGrad(2), Optimisers.Adam()),
)
    draw(rng) = (; w = normal(rng, 8, 6), layers = [(b = normal(rng, 3), f = tanh)])
    function steps(parameters, gradient)
        state = Optimisers.setup(rule, parameters)
        return Optimisers.update!(Optimisers.update(state, parameters, gradient)..., gradient)
    end
    @test agrees(steps, rng -> (draw(rng), draw(rng)); seeds = 1:2)
end

@testset "destructure" begin
    function flat_loss(flat, model, x)
        return score(last(Flux.destructure(model))(flat)(x)) + sum(w -> sum(abs2, w), Flux.trainables(model))
    end
    model(rng) = Flux.Chain(Flux.Dense(normal(rng, 2, 3), normal(rng, 2), tanh), Flux.Scale(normal(rng, 2)))
    test_passes(flat_loss, rng -> (normal(rng, 12), model(rng), normal(rng, 3, 4)))
end

@testset "Flux.train! over $name is one execution" for (name, rule, make) in (
    ("a shuffling loader whose last batch is smaller", Flux.OptimiserChain(Flux.ClipNorm(1), Flux.Adam()),
     data -> Flux.DataLoader(data; batchsize = 8, shuffle = true)),
    ("a vector of batches", Flux.Adam(), data -> collect(Flux.DataLoader(data; batchsize = 4))),
    ("repeated data, with a bare rule", nothing, data -> Iterators.repeated(data, 30)),
)
    function trained(train!)
        Random.seed!(5)
        model = Flux.Chain(Flux.Dense(4 => 6, tanh), Flux.Dense(6 => 3))
        data = make((randn(Float32, 4, 203), Flux.onehotbatch(rand(1:3, 203), 1:3)))
        state = rule === nothing ? Flux.Descent(0.1) : Flux.setup(rule, model)
        foreach(_ -> train!(flux_loss, model, data, state), 1:2)
        return Flux.state(model)
    end
    got, executions = counting_executions(() -> trained(offload(Flux.train!)))
    @test executions == 2 && same(trained(Flux.train!), got)
end
