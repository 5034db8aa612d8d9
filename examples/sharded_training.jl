# One training step, unchanged, on four devices: with the batch cut, with the weights cut, and with both.
#
#   scripts/julia examples/sharded_training.jl

using Offload
using Offload: Mesh, Sharding
using Printf: @printf
using Random: AbstractRNG, Xoshiro

function mlp(rng::AbstractRNG)
    weights(dims::Int...) = randn(rng, Float32, dims) ./ sqrt(Float32(last(dims)))
    return (; W1 = weights(64, 16), b1 = zeros(Float32, 64), W2 = weights(4, 64))
end

function batch(rng::AbstractRNG)
    x = randn(rng, Float32, 16, 32)
    return x, sin.(x[1:4, :])
end

function loss(model::NamedTuple, x::AbstractMatrix, y::AbstractMatrix)
    return sum(abs2, model.W2 * tanh.(model.W1 * x .+ model.b1) .- y) / length(y)
end

function train!(model::NamedTuple, x::AbstractMatrix, y::AbstractMatrix)
    value, (gradient, _, _) = Offload.value_and_gradient(loss, model, x, y; wrt = 1)
    foreach((weights, slope) -> weights .-= 0.1f0 .* slope, model, gradient)
    return value
end

"The model on `mesh` with its hidden units cut along `:model`, and a function that cuts a batch along `:data`."
function spread(mesh::Mesh, model::NamedTuple)
    function sharding(weights::Array)
        weights === model.W1 && return Sharding(mesh, :model, nothing)
        return weights === model.b1 ? Sharding(mesh, :model) : Sharding(mesh, nothing, :model)
    end
    return to_device(model; sharding), x -> to_device(x; sharding = Sharding(mesh, nothing, :data))
end

const PLANS = (;
    data_parallel = (devices, model) -> spread(Mesh(devices; data = 4, model = 1), model),
    tensor_parallel = (devices, model) -> spread(Mesh(devices; data = 1, model = 4), model),
    both = (devices, model) -> spread(Mesh(devices; data = 2, model = 2), model),
)

if abspath(PROGRAM_FILE) == @__FILE__
    for (name, plan) in pairs(PLANS)
        model, place = plan(Offload.devices("cpu"; count = 4), mlp(Xoshiro(1)))
        losses = [@offload train!(model, place.(batch(Xoshiro(i)))...) for i in 1:200]
        bytes = Offload.bytes_per_device(model)
        @printf("%-16s loss %.4f to %.4f, %d bytes of weights on each device\n", name, losses[1], losses[end], bytes)
    end
end
