# What splitting costs: a program with nothing to offload beside native Julia, and a training script under one
# `@offload` beside the same one split by hand.
#
#   scripts/julia benchmarks/sections.jl

using Offload
using Printf: @printf
using Random: Xoshiro
using Statistics: median

function tally(n::Int)::Int
    counts = Dict{Int,Int}()
    for i in 1:n
        key = i * 2654435761 % 100_003
        counts[key] = get(counts, key, 0) + 1
    end
    return length(counts)
end

const FEATURES, HIDDEN, BATCH = 784, 512, 256

loss(model::NamedTuple, x::Matrix) = sum(abs2, model.W2 * tanh.(model.W1 * x) .- x) / length(x)

function step!(model::NamedTuple, x::Matrix)
    value, (gradient, _) = Offload.value_and_gradient(loss, model, x; wrt = 1)
    foreach((weights, slope) -> weights .-= 0.1f0 .* slope, model, gradient)
    return value
end

"Reads each batch from disk, logs, and stops early. `update!` is `step!`, offloaded or not."
function train!(update!::Function, model::Any, files::Vector{String}, log::IO)::Vector{Float32}
    history = Float32[]
    for epoch in 1:100
        for file in files
            x = read!(file, Matrix{Float32}(undef, FEATURES, BATCH))
            push!(history, update!(model, x))
        end
        println(log, "epoch $epoch: loss ", last(history))
        last(history) < 0.5f0 * first(history) && break
    end
    return history
end

"The median seconds of each function, which take turns, after a first call that must give alike results."
function race(functions::Function...; rounds::Int = 5)::Tuple
    results = map(f -> f(), functions)
    all(≈(first(results)), results) || error("the results differ")
    times = [map(f -> @elapsed(f()), functions) for _ in 1:rounds]
    return ntuple(i -> median(getindex.(times, i)), length(functions))
end

native, offloaded = race(() -> tally(10^7), () -> @offload tally(10^7))
@printf("10^7 Dict updates: native %.3f s, @offload %.3f s, %.2f times\n", native, offloaded, offloaded / native)

mktempdir() do folder
    rng = Xoshiro(1)
    files = [joinpath(folder, "batch$i") for i in 1:20]
    foreach(file -> write(file, rand(rng, Float32, FEATURES, BATCH)), files)
    start = (; W1 = randn(rng, Float32, HIDDEN, FEATURES) ./ 28, W2 = randn(rng, Float32, FEATURES, HIDDEN) ./ 23)
    open(joinpath(folder, "log"), "w") do log
        by_hand, whole = race(
            () -> train!(offload(step!), to_device(start), files, log),
            () -> @offload(train!(step!, deepcopy(start), files, log)),
        )
        @printf("Training: split by hand %.3f s, @offload %.3f s, %.2f times\n", by_hand, whole, whole / by_hand)
    end
end
