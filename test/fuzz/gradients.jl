# Compares a program's gradient with finite differences of native Julia.

"A number that depends on each float in a value in another way."
weigh(x::Float64) = x
weigh(x::AbstractVector{Float64}) = sum(x .* (1:length(x)) ./ length(x))
weigh(x::Vector{Tuple{Int,Float64}}) = weigh(last.(x))
weigh(x::Record) = weigh(x.extra)
weigh(x::Tuple) = isempty(x) ? 0.0 : weigh(x[1]) + 0.75 * weigh(Base.tail(x))
weigh(::Any) = 0.0

"A program as a function to a number: its result and its arguments afterwards, weighed."
struct Loss{F}
    f::F
end
(loss::Loss)(args...) = weigh((loss.f(args...), args))

const STEP = 1e-6

"Fresh arguments, with each float moved off the grid that ties lie on, and then by `h` along one direction."
function moved(case::Case, call::Int, h::Float64)::Vector{Any}
    values, rng = arguments(Xoshiro(call), case.layout), Xoshiro(-call)
    move(x::Float64) = x + 0.2 * rand(rng) + h * randn(rng)
    foreach(array -> map!(move, array, array), unique(objectid, (values.u, values.v)))
    map!(((i, x),) -> (i, move(x)), values.tuples, values.tuples)
    values = merge(values, (; x = move(values.x)))
    return Any[values[name] for name in parameters(case)]
end

along(gradient, from, to) = 0.0
along(gradient::Float64, from, to) = gradient * (to - from)
along(gradient::Union{Tuple,Vector}, from, to) = sum(map(along, gradient, from, to); init = 0.0)

"The derivative and how far off it may be, or `nothing` where the program throws or is not smooth."
function finite_difference(@nospecialize(f), case::Case, call::Int)
    losses = Float64[]
    for h in (-STEP, 0.0, STEP)
        args = moved(case, call, h)
        try
            result = Core.invokelatest(f, args...)
            push!(losses, weigh((result, Tuple(args))))
        catch exception
            exception isa Expected || rethrow()
            return nothing
        end
    end
    # Among numbers this large a step spans many periods of a sine, whose slope the difference then misses.
    abs(losses[2]) > 1e15 && return nothing
    left, right = diff(losses) ./ STEP
    tolerance = 1e-4 * abs(right) + 1e-7 * max(1, abs(losses[2]))
    return abs(left - right) < tolerance ? ((left + right) / 2, tolerance) : nothing
end

function compare_gradient(@nospecialize(f), case::Case)::Verdict
    wanted = Dict{Int,Any}()
    for call in 1:CALLS
        found = finite_difference(f, case, call)
        found === nothing || (wanted[call] = found)
    end
    isempty(wanted) && return Verdict(:skipped)
    program = checking_passes(() -> invokelatest(Offload.compile, Offload.gradient, Loss(f), moved(case, 1, 0.0)...))
    for (call, (want, tolerance)) in wanted
        gradient = invokelatest(program, Loss(f), moved(case, call, 0.0)...)
        got = along(collect(Any, gradient), moved(case, call, 0.0), moved(case, call, 1.0))
        abs(got - want) <= tolerance && continue
        return Verdict(:wrong, "", "arguments: $(snapshot(Tuple(moved(case, call, 0.0))))\nJulia: $want\nOffload: $got")
    end
    return Verdict(:agrees)
end
