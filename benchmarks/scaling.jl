# How the time and the memory of a compilation grow with the source: each program at one size, and at ten times that.
#
#   scripts/julia benchmarks/scaling.jl [NAME]...
using Offload: Offload
using Printf: @printf

"A function of `parameters` whose body is `start`, then `statement(i)` for each `i` up to `n`, then `result`."
function written_out(statement::Function, n::Int, parameters::String, start::String, result::String)::Function
    return include_string(Main, "($parameters) -> begin $start\n$(join(map(statement, 1:n), "\n"))\n$result end")
end

function layers(n::Int)::Tuple
    loss(model, x) = sum(abs2, foldl((h, layer) -> tanh.(layer.W * h .+ layer.b), model; init = x))
    model = [(; W = randn(Float32, 32, 32), b = randn(Float32, 32)) for _ in 1:n]
    return (model, x) -> Offload.gradient(loss, model, x), model, randn(Float32, 32, 16)
end

statements(n::Int)::Tuple = (written_out(i -> "s = s * x[$(i % 10 + 1)] + $i", n, "x", "s = 0.0", "s"), rand(10))

checks(n::Int)::Tuple = (written_out(i -> "s += sqrt(x[k[$i]])", n, "x, k", "s = 0.0", "s"), rand(10), rand(1:10, n))

function branches(n::Int)::Tuple
    return written_out(i -> "if x[$i] > s; s += sqrt(x[$i] - 0.1) else s *= 0.5 end", n, "x", "s = 0.0", "s"), rand(n) .+ 1
end

function fields(n::Int)::Tuple
    include_string(Main, "mutable struct Record$n; $(join(("a$i::Float64" for i in 1:n), "; ")) end")
    record = Base.invokelatest(() -> getglobal(Main, Symbol(:Record, n))(rand(n)...))
    return written_out(i -> "r.a$i = s = sqrt(r.a$i) + s", n, "r", "s = 0.0", "s"), record
end

arrays(n::Int)::Tuple = (v -> sum(x -> sum(abs2, x), v), [rand(30) for _ in 1:n])

mutable struct Clipped
    limit::Float32
    is_strict::Bool
    is_frozen::Bool
    const mean::Matrix{Float32}
end

function apply!(rule::Clipped, x::Matrix{Float32}, g::Matrix{Float32})::Nothing
    rule.is_frozen && return nothing
    norm = sqrt(sum(abs2, g))
    rule.is_strict && !isfinite(norm) && throw(DomainError(norm))
    rule.mean .= 0.9f0 .* rule.mean .+ min(rule.limit / norm, 1) .* g
    x .-= rule.mean ./ sqrt.(1 .+ rule.mean .^ 2)
    return nothing
end

function rules(n::Int)::Tuple
    step!(rules, xs, gs, limit) = (foreach(rule -> rule.limit = limit, rules); foreach(apply!, rules, xs, gs))
    matrices() = [randn(Float32, 8, 8) for _ in 1:n]
    return step!, [Clipped(1, true, false, zeros(8, 8)) for _ in 1:n], matrices(), matrices(), 2f0
end

function steps(n::Int)::Tuple
    function loss(W, xs)
        h, states = zeros(Float32, 32, 16), Matrix{Float32}[]
        for x in eachslice(xs; dims = 3)
            h = tanh.(W * h .+ x)
            push!(states, h)
        end
        return sum(abs2, stack(states))
    end
    return (W, xs) -> Offload.gradient(loss, W, xs), randn(Float32, 32, 32), randn(Float32, 32, 16, n)
end

const PROGRAMS = [layers => 20, statements => 1000, checks => 100, branches => 100, fields => 100, arrays => 100,
                  rules => 20, steps => 100]

"The seconds that a compilation takes, and the megabytes by which it raises the process's peak."
function measure(program::Function, n::Int)::NTuple{2,Float64}
    Base.invokelatest(Offload.compile, program(4)...)
    call, before = program(n), Sys.maxrss()
    return @elapsed(Base.invokelatest(Offload.compile, call...)), (Sys.maxrss() - before) / 1e6
end

"The least of three fresh processes."
function measure_afresh(program::Function, n::Int)::Vector{Float64}
    command = `$(Base.julia_cmd()) --project=$(Base.active_project()) $(@__FILE__) --one $program $n`
    once() = parse.(Float64, split(readchomp(addenv(command, "OFFLOAD_CACHE_MB" => "0"))))
    return min.(once(), once(), once())
end

if get(ARGS, 1, "") == "--one"
    println(join(measure(getglobal(Main, Symbol(ARGS[2])), parse(Int, ARGS[3])), " "))
else
    println("| Ten times as many | From | Seconds | Ratio | Megabytes | Ratio |\n|---|---:|---:|---:|---:|---:|")
    for (program, n) in filter(pair -> isempty(ARGS) || string(first(pair)) in ARGS, PROGRAMS)
        (t, m), (T, M) = measure_afresh(program, n), measure_afresh(program, 10n)
        @printf "| %s | %d | %.2f → %.2f | %.1f | %.0f → %.0f | %.1f |\n" program n t T T / t m M M / m
    end
end
