# Heat spreading over a plate, of which each host holds a strip of columns. Neighbours swap their edges in every step.
# The whole loop is one executable, and so is its gradient.
#
#   make mpi
#   build/deps/bin/mpiexec -n 4 scripts/julia examples/halo_exchange.jl

using Offload
using Printf: @printf

const ROWS, COLUMNS = 32, 48

plate() = [exp(-((i - 12)^2 + (j - 20)^2) / 30) for i in 1:ROWS, j in 1:COLUMNS]

function strip_of(whole::Matrix, hosts::NamedTuple)::Matrix
    width, spare = divrem(size(whole, 2), hosts.count)
    spare == 0 || throw(ArgumentError("the number of hosts must divide $(size(whole, 2))"))
    return whole[:, hosts.rank*width.+(1:width)]
end

"The strip between the nearest columns of its neighbours. Beyond the plate those are zeros."
function with_halo(u::Matrix)::Matrix
    (; rank, count) = Offload.join_hosts()
    left = rank > 0 ? rank - 1 : nothing
    right = rank < count - 1 ? rank + 1 : nothing
    before = Offload.exchange(u[:, end]; to = right, from = left)
    after = Offload.exchange(u[:, 1]; to = left, from = right)
    return [before u after]
end

function diffuse(u::Matrix, rate::Real, steps::Int)::Matrix
    u = copy(u)
    for _ in 1:steps
        v = with_halo(u)
        @views u[2:end-1, :] .+= rate .* (v[1:end-2, 2:end-1] .+ v[3:end, 2:end-1] .+ v[2:end-1, 1:end-2] .+
                                          v[2:end-1, 3:end] .- 4 .* v[2:end-1, 2:end-1])
    end
    return u
end

"The sum of squares over the whole plate after so many steps, and its derivative with respect to the rate."
function energy_and_slope(u::Matrix, rate::Real, steps::Int)
    energy, (slope,) = Offload.value_and_gradient(rate -> sum(abs2, diffuse(u, rate, steps)), rate)
    # Every host has a copy of the rate, and gets the derivative of the total with respect to its own.
    return Offload.allreduce(+, (energy, slope))
end

if abspath(PROGRAM_FILE) == @__FILE__
    hosts = Offload.join_hosts()
    energy, slope = @offload energy_and_slope(strip_of(plate(), hosts), 0.2, 100)
    hosts.rank == 0 && @printf("%d hosts: energy %.6f, slope %.6f\n", hosts.count, energy, slope)
end
