# Times a device through Julia's interface, where a training step updates its model in place, and times loops and small
# calls beside native Julia.
#
#   scripts/julia benchmarks/gpu/from_julia.jl [WORKLOAD | loops]...

using Printf: @printf
using Random: Xoshiro, randn!

include("save.jl")

"The median of the seconds that `call` and the device take, after one that warms up."
function median_seconds(call::Function)::Float64
    timed() = @elapsed (call(); Offload.synchronize())
    timed()
    times = [timed() for _ in 1:clamp(round(Int, 0.3 / timed()), 25, 1000)]
    return sort!(times)[cld(end, 2)]
end

"At TF32. Its weights are noise, and its labels stay 1."
function time_workload(name::String)::Nothing
    f, arguments = last(Dict(WORKLOADS)[name])(false)
    rng = Xoshiro(1)
    Offload.each_array(x -> x isa Array{Float32} && (randn!(rng, x) .*= 0.02f0), arguments)
    resident = map(x -> x isa Number ? x : to_device(x), arguments)
    program = Offload.compile(f, resident...; precision = :tf32)
    return @printf("%-24s %10.3f ms\n", name, 1e3 * median_seconds(() -> program(resident...)))
end

function ordered_sum(x::Vector{Float32})::Float32
    total = 0.0f0
    for value in x
        total += value
    end
    return total
end

function histogram(x::Vector{Float32})::Vector{Int}
    counts = zeros(Int, 100)
    for value in x
        counts[1 + trunc(Int, 100 * value)] += 1
    end
    return counts
end

const LOOPS = [
    "2x .+ 1 of 10" => (x -> 2x .+ 1, 10), "an ordered sum" => (ordered_sum, 10^6), "a histogram" => (histogram, 10^6),
    "length of filter" => (x -> length(filter(>(0.5f0), x)), 10^6), "any" => (x -> any(>(2.0f0), x), 10^6),
    "cumsum" => (cumsum, 10^6), "sort" => (sort, 10^6),
]

"On the device and natively."
function time_loops()::Nothing
    for (name, (f, length)) in LOOPS
        x = rand(Xoshiro(1), Float32, length)
        resident = to_device(x)
        program = Offload.compile(f, resident)
        to_host(program(resident)) ≈ f(x) || error("$name differs from Julia's")
        native = Ref{Any}()
        seconds = median_seconds(() -> program(resident)), median_seconds(() -> native[] = f(x))
        @printf("%-24s %10.3f ms, natively %10.4f ms\n", name, (1e3 .* seconds)...)
    end
end

for name in (isempty(ARGS) ? [first.(WORKLOADS); "loops"] : ARGS)
    name == "loops" ? time_loops() : time_workload(name)
end
