# Compiling a case's derivatives, and comparing them with the differences.

"""
A function to differentiate. Offload gets its arguments as `precision`s. Its derivatives from the order `nan_from` on
may be NaN, which says that they cannot be had.
"""
Base.@kwdef struct Case
    name::String
    f::Function
    domain::Union{Numbers,Matrices}
    precision::Type = Float64
    nan_from::Int = 3
    order::Int = 2  # the highest that is tried
end

"A number that depends on each number in `y` in another way."
weigh(y::Number) = real(y) + 0.7 * imag(y)
weigh(y::Tuple) = +(map((part, k) -> weigh(part) * cos(k), y, ntuple(identity, length(y)))...)
weigh(y::AbstractArray) = sum(weigh.(vec(collect(y))) .* sin.(1:length(y)))

loss(f, domain, ::Type{T}) where {T} = x -> Float64(weigh(f(arguments(domain, T.(x))...)))

forward(f, d) = x -> Offload.jvp(f, (x,), (d,))[2]
backward(f, d) = x -> sum(only(Offload.gradient(f, x)) .* d)

first_order(f, x, u, _) = (forward = forward(f, u)(x), reverse = backward(f, u)(x))

function mixed_modes(f, x, u, v)
    return (forward_over_reverse = forward(backward(f, u), v)(x), reverse_over_forward = backward(forward(f, u), v)(x))
end

function like_modes(f, x, u, v)
    return (forward_twice = forward(forward(f, u), v)(x), reverse_twice = backward(backward(f, u), v)(x))
end

"What has been seen so far."
Base.@kwdef struct Tally
    counts::Dict{Symbol,Int} = Dict(kind => 0 for kind in (:cases, :right, :nan, :rough))
    failures::Vector{String} = String[]
    methods::Set{Method} = Set{Method}()  # those that calls have led to
    operations::Set{String} = Set{String}()  # of StableHLO
end

function judge!(tally, case, order, label, want, got)
    tolerance = case.precision === Float64 ? 1e-4^(2 - order / 2) : 20 * sqrt(eps(case.precision))
    is_near(want, got, tolerance) && return tally.counts[:right] += 1
    isnan(got) && order >= case.nan_from && return tally.counts[:nan] += 1
    return push!(tally.failures, "$(case.name), $label: $got, where Julia has $want")
end

function try_derivatives!(tally, case, derive, order, trials)
    f = loss(case.f, case.domain, case.precision)
    program = Offload.compile(derive, f, trials[1].at...)
    note_reached!(tally, program)
    for (; name, at, wanted) in trials
        # The executable runs at the rough points too, where it must end, and may throw only if Julia does.
        got = try
            program(f, at...)
        catch
            applicable_at(f, at[1]) && rethrow()
            continue
        end
        wanted === nothing && (tally.counts[:rough] += length(got); continue)
        foreach(mode -> judge!(tally, case, order, "$mode at $name", wanted[order], got[mode]), keys(got))
    end
end

applicable_at(f, x) = try f(x); true catch; false end

"Try a case at every point. Unless `is_thorough`, second derivatives are taken in two of their four modes."
function try_case!(tally, case; seed = 1, is_thorough = true)
    rng, native = Xoshiro(seed), loss(case.f, case.domain, Float64)
    trials = map(points(case.domain, rng)) do (name, x)
        u, v = normalize(randn(rng, length(x))), normalize(randn(rng, length(x)))
        (; name, at = (x, u, v), wanted = differences(native, x, u, v))
    end
    tally.counts[:cases] += 1
    all(trial -> trial.wanted === nothing, trials) && push!(tally.failures, "$(case.name) is smooth at no point")
    for (derive, order) in ((first_order, 1), (mixed_modes, 2), (like_modes, 2))[1:(is_thorough ? 3 : 2)]
        order <= case.order || break
        try
            try_derivatives!(tally, case, derive, order, trials)
        catch exception
            exception isa InterruptException && rethrow()
            push!(tally.failures, "$(case.name), $derive: " * first(sprint(showerror, exception), 400))
        end
    end
    return tally
end
