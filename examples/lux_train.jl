# Training a Lux model with Zygote and Optimisers' Adam. Each step is one XLA executable, and the parameters and the
# optimiser's state stay on the device. It needs an environment that has those packages:
#
#   scripts/julia --project=test/packages examples/lux_train.jl

using Lux
using Offload
using Optimisers: Adam
using Printf: @printf
using Random: AbstractRNG, Xoshiro
using Statistics: mean
import Zygote

const ARMS = 3

"`n` noisy points on the arms of a spiral, and a Bool matrix that says which arm each is on."
function spirals(rng::AbstractRNG, n::Int)
    arms, radii = rand(rng, 1:ARMS, 1, n), rand(rng, Float32, 1, n)
    angles = Float32(2π / ARMS) .* arms .+ 5 .* radii .+ 0.15f0 .* randn(rng, Float32, 1, n)
    return [radii .* cos.(angles); radii .* sin.(angles)], Matrix((1:ARMS) .== arms)
end

classifier() = Chain(Dense(2 => 64; use_bias = false), BatchNorm(64, relu), Dense(64 => 64, relu), Dense(64 => ARMS))

"One step, as any Lux program would write it."
function step!(state::Training.TrainState, batch::Tuple)
    _, loss, _, state = Training.single_train_step!(AutoZygote(), CrossEntropyLoss(; logits = Val(true)), batch, state)
    return loss, state
end

function accuracy(state::Training.TrainState, (x, y)::Tuple)
    logits, _ = state.model(x, state.parameters, Lux.testmode(state.states))
    return mean(sum(logits .* y; dims = 1) .== maximum(logits; dims = 1))
end

"Train the classifier, and return its accuracy on new points and the number of executions that a step took."
function train(; steps::Int = 500, batch_size::Int = 128)
    rng, model = Xoshiro(1), classifier()
    state = to_device(Training.TrainState(model, Lux.setup(rng, model)..., Adam(0.01f0)))
    before = Offload.stats().executions
    for i in 1:steps
        loss, state = @offload step!(state, spirals(rng, batch_size))
        (i == 1 || i % 100 == 0) && @printf("Step %4d  loss %.4f\n", i, loss)
    end
    executions = (Offload.stats().executions - before) / steps
    return (@offload accuracy(state, spirals(rng, 2000))), executions
end

if abspath(PROGRAM_FILE) == @__FILE__
    println("Zygote takes about a minute to generate the first step's gradient.")
    score, executions = train()
    @printf("Accuracy %.1f%% on new points, with %g execution a step\n", 100 * score, executions)
end
