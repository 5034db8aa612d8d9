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

"A function that times the workload at TF32. Its weights are noise, and its labels stay 1."
function prepare(name::String)::Function
    f, arguments = last(Dict(WORKLOADS)[name])(false)
    rng = Xoshiro(1)
    Offload.each_array(x -> x isa Array{Float32} && (randn!(rng, x) .*= 0.02f0), arguments)
    resident = map(x -> x isa Number ? x : to_device(x), arguments)
    program = Offload.compile(f, resident...; precision = :tf32)
    return () -> @printf("%-24s %10.3f ms\n", name, 1e3 * median_seconds(() -> program(resident...)))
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
    "filter" => (x -> length(filter(>(0.5f0), x)), 10^6), "any" => (x -> any(>(2.0f0), x), 10^6),
    "cumsum" => (cumsum, 10^6), "sort" => (sort, 10^6),
]

"A function that times each of the `LOOPS` on the device and natively."
function prepare_loops()::Function
    timers = map(LOOPS) do (name, (f, length))
        x = rand(Xoshiro(1), Float32, length)
        resident = to_device(x)
        program = Offload.compile(f, resident)
        to_host(program(resident)) ≈ f(x) || error("$name differs from Julia's")
        native = Ref{Any}()
        seconds() = median_seconds(() -> program(resident)), median_seconds(() -> native[] = f(x))
        () -> @printf("%-24s %10.3f ms, natively %10.4f ms\n", name, (1e3 .* seconds())...)
    end
    return () -> foreach(timer -> timer(), timers)
end

prepare_any(name::String)::Function = name == "loops" ? prepare_loops() : prepare(name)

if abspath(PROGRAM_FILE) == @__FILE__()
    foreach(name -> prepare_any(name)(), isempty(ARGS) ? [first.(WORKLOADS); "loops"] : ARGS)
end
