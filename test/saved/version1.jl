# The program in the folder beside this file, which conformance/bundle.jl made when version 1 of the format was new.
# Those files must never be made again: they stand for all that users have saved.
using Offload.Ops: conv, maxpool

struct Probe
    position::Float32
    hits::Int16
end

mutable struct Tally
    total::Float32
    probes::Vector{Probe}
end

struct TooLarge <: Exception
    value::Float32
    note::String
end

struct Model
    filter::Array{Float32,4}
    weight::Matrix{Float32}
end

function (model::Model)(image, tally, rounds, copies, settings)
    features = maxpool(max.(conv(image, model.filter; pad = 1), 0), (2, 2))
    y = model.weight * reshape(features, :, 2)
    for _ in 1:rounds
        y .= y ./ 2 .+ settings[:shift]
    end
    tally.total += sum(y)
    tally.probes .= (probe -> Probe(probe.position + y[1], probe.hits + Int16(1))).(tally.probes)
    rounds > 4 && throw(TooLarge(y[2], "after $rounds rounds"))
    return (; y = y', mask = y .> 0, phase = cis(y[3]), tiled = repeat(y[:, 1], copies), sign = y[1] > 0 ? :up : 1)
end

const f = Model(reshape(sin.(1.0f0:36.0f0), 3, 3, 1, 4), reshape(cos.(1.0f0:72.0f0), 3, 24))

function inputs(rng)
    tally = Tally(rand(rng), [Probe(rand(rng, Float32), rand(rng, Int16)) for _ in 1:3])
    return (randn(rng, Float32, 4, 6, 1, 2), tally, rand(rng, 1:6), 2, Dict(:shift => rand(rng, Float32)))
end
