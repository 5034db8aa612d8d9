# Training on several hosts. Each takes a share of every batch, and they add up their gradients within the executable.
#
#   make mpi
#   build/deps/bin/mpiexec -n 4 scripts/julia examples/data_parallel.jl

using Offload
using Printf: @printf
using Random: AbstractRNG, Xoshiro

const BATCH = 48

function mlp(rng::AbstractRNG)
    weights(dims::Int...) = randn(rng, Float32, dims) ./ sqrt(Float32(last(dims)))
    return (; W1 = weights(64, 16), b1 = zeros(Float32, 64), W2 = weights(4, 64))
end

"This host's columns of a batch. A real program would read only those."
function share_of_batch(step::Int, hosts::NamedTuple)
    BATCH % hosts.count == 0 || throw(ArgumentError("the number of hosts must divide $BATCH"))
    x = randn(Xoshiro(step), Float32, 16, BATCH)[:, hosts.rank+1:hosts.count:end]
    return x, sin.(x[1:4, :])
end

"What some columns add to the loss of their batch."
function partial_loss(model::NamedTuple, x::AbstractMatrix, y::AbstractMatrix)
    return sum(abs2, model.W2 * tanh.(model.W1 * x .+ model.b1) .- y) / (BATCH * size(y, 1))
end

function train!(model::NamedTuple, x::AbstractMatrix, y::AbstractMatrix)
    own_loss, (own_gradient, _, _) = Offload.value_and_gradient(partial_loss, model, x, y; wrt = 1)
    loss, gradient = Offload.allreduce(+, (own_loss, own_gradient))
    foreach((weights, slope) -> weights .-= 0.1f0 .* slope, model, gradient)
    return loss
end

"The model after so many steps, which is the same on every host, and the loss in each."
function fit(steps::Int)
    hosts = Offload.join_hosts()
    model = to_device(mlp(Xoshiro(0)))
    losses = [@offload train!(model, share_of_batch(step, hosts)...) for step in 1:steps]
    return to_host(model), losses
end

if abspath(PROGRAM_FILE) == @__FILE__
    (; rank, count) = Offload.join_hosts()
    _, losses = fit(200)
    rank == 0 && @printf("%d hosts: loss %.4f to %.4f\n", count, losses[1], losses[end])
end
