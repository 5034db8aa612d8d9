# What a gradient costs beside the compiled loop itself, for scalar loops that update a million elements in place.
#
#   scripts/julia benchmarks/loop_gradients.jl

using Offload
using Printf: @printf
using Random: Xoshiro
using Statistics: median

function recurrence!(x::Vector{Float64}, a::Float64, ::Int)::Float64
    for i in 2:length(x)
        x[i] = a * x[i-1] + x[i]^2
    end
    return sum(x)
end

function under_a_branch!(x::Vector{Float64}, a::Float64, ::Int)::Float64
    total = 0.0
    for i in 2:length(x)
        if x[i] > 0.1
            x[i] = a * x[i-1] + sin(x[i])
        end
        total += x[i]^2
    end
    return total
end

function run_time_count!(x::Vector{Float64}, a::Float64, n::Int)::Float64
    i = 2
    while i <= n
        x[i] = a * x[i-1] + x[i]^2
        i += 1
    end
    return sum(x)
end

function swaps!(x::Vector{Float64}, a::Float64, ::Int)::Float64
    for i in 2:length(x)
        x[i-1], x[i] = x[i] * a, x[i-1] * x[i] + 0.1
    end
    return sum(abs2, x)
end

function median_milliseconds(f::Any, x::Vector{Float64}, rest::Any...)::Float64
    fresh = similar(x)
    return 1e3 * median((copyto!(fresh, x); @elapsed f(fresh, rest...)) for _ in 1:9)
end

@printf("%-18s %10s %10s %10s %7s\n", "ms", "Julia", "Offload", "gradient", "ratio")
for f in (recurrence!, under_a_branch!, run_time_count!, swaps!)
    args = (0.2 .* rand(Xoshiro(1), 10^6), 0.5, 10^6)
    loop = Offload.compile(f, args...)
    gradient = Offload.compile((args...) -> Offload.gradient(f, args...), args...)
    at(h::Float64) = f(copy(args[1]), args[2] + h, args[3])
    slope = gradient(deepcopy(args)...)[2]
    isapprox(slope, (at(1e-5) - at(-1e-5)) / 2e-5; rtol = 1e-5) || error("the gradient of $f is wrong")
    native, compiled, both = map(g -> median_milliseconds(g, args...), (f, loop, gradient))
    @printf("%-18s %10.1f %10.1f %10.1f %7.1f\n", f, native, compiled, both, both / compiled)
    flush(stdout)
end
