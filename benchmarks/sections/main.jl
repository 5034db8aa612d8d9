# What `@offload` costs on programs that are not written to compile whole: the first call and later ones, beside Julia's.
#
#   scripts/julia benchmarks/sections/main.jl [NAME]...
module Splitting

using LinearAlgebra: Diagonal, I, dot, norm
using Logging: NullLogger, with_logger
using Offload: Offload, @offload
using Printf: @printf
using Random: MersenneTwister, Xoshiro
using Statistics: mean, median, quantile, std

const PROGRAMS = Pair{Function,Function}[]

program(inputs::Function, f::Function)::Vector = push!(PROGRAMS, f => inputs)

include("structures.jl")
include("text.jl")
include("solvers.jl")

"The races between the device and Julia are over within the first of these."
const WARMING_CALLS, LATER_CALLS = 12, 21

agree(a::Any, b::Any)::Bool = a == b
agree(a::AbstractFloat, b::AbstractFloat)::Bool = isapprox(a, b; rtol = 1e-3, atol = 1e-9)
agree(a::Union{Array,Tuple}, b::Union{Array,Tuple})::Bool = length(a) == length(b) && all(splat(agree), zip(a, b))
agree(a::Dict, b::Dict)::Bool = keys(a) == keys(b) && all(key -> agree(a[key], b[key]), keys(a))

"Prints a row, and returns the first call's extra seconds and the ratio of the later calls' median times."
function measure(f::Function, arguments::Tuple)::NTuple{2,Float64}
    native, offloaded = () -> f(arguments...), () -> @offload f(arguments...)
    # Offload goes first, and so pays for Julia's compilation too.
    first_offloaded, first_native = @timed(invokelatest(offloaded)), @timed(invokelatest(native))
    agree(first_offloaded.value, first_native.value) || error("the results of $f differ")
    foreach(_ -> offloaded(), 1:WARMING_CALLS)
    times = [(@elapsed(native()), @elapsed(offloaded())) for _ in 1:LATER_CALLS]
    extra, later = first_offloaded.time - first_native.time, median(last.(times)) / median(first.(times))
    @printf "| %s | %.3f | %.1f | %.2f |\n" f 1000median(first.(times)) extra later
    flush(stdout)
    return extra, later
end

function main(names::Vector{String})::Nothing
    println("| Program | Julia, ms | First call, s more | Later calls, ratio |\n|---|---:|---:|---:|")
    chosen = filter(pair -> isempty(names) || string(first(pair)) in names, PROGRAMS)
    rows = with_logger(() -> [measure(f, inputs(Xoshiro(1))) for (f, inputs) in chosen], NullLogger())
    @printf "| Median of %d | | %.1f | %.2f |\n" length(rows) median(first.(rows)) median(last.(rows))
    @printf "| Worst | | %.1f | %.2f |\n" maximum(first, rows) maximum(last, rows)
    return nothing
end

end

Splitting.main(ARGS)
