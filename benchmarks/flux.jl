# The table of Fischer and Saba (2018) for this machine: Flux's VGG19 natively and compiled, beside the same network in
# plain Julia. It prints Markdown, and takes several minutes.
#
#   scripts/julia --threads=auto --project=test/packages benchmarks/flux.jl [forward | backward]

using LinearAlgebra: BLAS
using Offload
using Printf: @sprintf
using Random: Xoshiro
using Statistics: median

module WithFlux
include("../examples/flux_vgg19.jl")
end

module Plain
include("../examples/vgg19_gradient.jl")
end

const BATCHES = (forward = (1, 10, 100), backward = (1, 10))

"Rounds of calls go on for about this long, and native calls likewise."
const SECONDS = 15

function timed(call::Function)::Float64
    GC.gc()
    return @elapsed (call(); Offload.synchronize())
end

"The median time of each of `calls`. They take turns, so that a change in the machine's speed affects them alike."
function medians(calls::Tuple; least::Int)
    rounds = Tuple[]
    while length(rounds) < least || sum(sum, rounds) < SECONDS
        push!(rounds, map(timed, calls))
    end
    return ntuple(i -> median(getindex.(rounds, i)), length(calls))
end

"A function that runs `f(args...)` compiled, and has been called once."
function prepared(f::Function, args::Any...)::Function
    program = Offload.compile(f, args...)
    program(args...)
    return () -> program(args...)
end

"Each engine's name and seconds for a call. The forward pass brings its result to the host, and gradients stay."
function measure(pass::Symbol, models::NamedTuple, n::Int)
    x, y = WithFlux.random_batch(Xoshiro(n), n)
    native = pass === :forward ? WithFlux.forward : WithFlux.backward_by_zygote
    n == 1 && native(models.host, x, y)  # Julia compiles it here
    engines = pass === :forward ? (
        "Offload, Flux's model" => to_host ∘ prepared(WithFlux.forward, models.flux, x, y),
        "Offload, `examples/vgg19.jl`" => to_host ∘ prepared((model, x) -> model(x), models.plain, x),
    ) : (
        "Offload, Flux's model and Zygote" => prepared(WithFlux.backward_by_zygote, models.flux, x, y),
        "Offload, Flux's model and `Offload.gradient`" => prepared(WithFlux.backward_by_offload, models.flux, x, y),
        "Offload, `examples/vgg19_gradient.jl`" =>
            prepared((args...) -> Offload.gradient(Plain.loss, args...; wrt = 1), models.plain, x, Int.(y.indices)),
    )
    flux = "Flux on the CPU" => only(medians((() -> native(models.host, x, y),); least = 1))
    return [flux; collect(first.(engines) .=> medians(last.(engines); least = 3))]
end

function main(passes::Vector{Symbol})::Nothing
    issubset(passes, keys(BATCHES)) || error("the passes are `forward` and `backward`")
    BLAS.set_num_threads(Sys.CPU_THREADS)
    host = WithFlux.flux_vgg(Xoshiro(19))
    models = (; host, flux = to_device(host), plain = to_device(Plain.vgg(Xoshiro(19), Plain.VGG19)))
    for pass in passes
        columns = [measure(pass, models, n) for n in BATCHES[pass]]
        println("\n| Seconds for the $pass pass | ", join(("Batch $n" for n in BATCHES[pass]), " | "), " |")
        println("|---|", "---:|"^length(columns))
        for row in zip(columns...)
            println("| ", first(row[1]), " | ", join((@sprintf("%.3f", last(cell)) for cell in row), " | "), " |")
        end
        flush(stdout)
    end
    return nothing
end

main(isempty(ARGS) ? collect(keys(BATCHES)) : Symbol.(ARGS))
