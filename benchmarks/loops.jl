# Scalar loops in native Julia and under Offload, with and without raising. It prints Markdown.
#
#   scripts/julia benchmarks/loops.jl

using Offload
using Printf: @printf
using Statistics: mean, median

include("julia/scalar_loops.jl")

const ROUNDS = 15

"The median seconds of each callable on copies of `arguments`. They take turns, and must first agree."
function race(callables::Vector, arguments::Tuple)::Vector{Float64}
    results = [callable(deepcopy(arguments)...) for callable in callables]
    all(≈(first(results)), results) || error("the results of $(first(callables)) differ")
    function timed(callable::Any)
        copies = deepcopy(arguments)
        GC.gc(false)
        return @elapsed callable(copies...)
    end
    return vec(median(stack(map(timed, callables) for _ in 1:ROUNDS); dims = 2))
end

"Print a row, and return Offload's speed over Julia's."
function measure((name, (f, arguments...))::Pair)::Float64
    unraised = withenv(() -> Offload.compile(f, arguments...), "OFFLOAD_NO_RAISING" => 1)
    native, plain, raised = 1e3 * race([f, unraised, Offload.compile(f, arguments...)], arguments)
    @printf("| %s | %.1f | %.1f | %.1f | %.2f× |\n", name, native, plain, raised, native / raised)
    return native / raised
end

println("| Milliseconds | Native Julia | Offload, not raised | Offload | Its speed over Julia's |")
println("|---|---:|---:|---:|---:|")
@printf("| Their geometric mean | | | | %.2f× |\n", exp(mean(log, map(measure, INDEPENDENT))))
foreach(measure, SEQUENTIAL)
