# Measures one of the Julia engines. `measure.py` describes the arguments and the files written.
#
# Each file in `parts` is a workload. Its `prepare(part, engine, batch)` gives a function of no arguments to time, and
# the seconds spent compiling it. Its `export_workload(folder, batches)` writes what the peers need.

using LinearAlgebra: BLAS
using TOML

ENV["OFFLOAD_CACHE_MB"] = 0  # or the time and memory of compiling would be left out

include("layout.jl")
include("parts/$(basename(ARGS[9])).jl")

const SIGSTOP = Cint(19)

await_turn()::Cint = @ccall raise(SIGSTOP::Cint)::Cint

"The result of `run`, the seconds that its first call took, and those of the calls that then fill `budget`."
function sample(run::Function, budget::Float64, turns::Int, patience::Float64)
    result = Ref{Any}()
    function timed()
        result[] = nothing
        GC.gc()  # Frees the last result and the host's copy of the weights, as reference counting does for the peers.
        return @elapsed result[] = run()
    end
    first_seconds = timed()
    samples = Float64[]
    for turn in 1:turns
        await_turn()
        while first_seconds <= patience && sum(samples) < budget * turn / turns
            push!(samples, timed())
        end
    end
    await_turn()
    return result[], first_seconds, samples
end

function measure(part::String, engine::String, batch::Int, schedule::Tuple{Float64,Int,Float64}, output::String)
    run, compile_seconds = prepare(part, engine, batch)
    result, first_seconds, samples = sample(run, schedule...)
    version = string(engine == "native" ? VERSION : pkgversion(Offload))
    facts = (; version, compile_seconds, first_seconds, samples, peak_bytes = Int(Sys.maxrss()))
    open(io -> TOML.print(io, Dict(pairs(facts))), "$output.toml", "w")
    open(io -> save(io, result), "$output.f32", "w")
    return nothing
end

let (part, engine, _, batch, threads, budget, turns, patience, _, output) = ARGS
    BLAS.set_num_threads(parse(Int, threads))
    measure(part, engine, parse(Int, batch), parse.((Float64, Int, Float64), (budget, turns, patience)), output)
end
