# Dictionaries, and tables by identity.

table() = Dict(zip(pick(1:3, [0.0, -0.0, NaN], UInt8[0, 1, 255]), numbers(REALS, 3)))

@case getindex (table(), number((Int, NUMBERS...))) exact = true
@case (d, k, v) -> (d[k] += v; d) (Dict(zip(1:3, numbers(REALS, 3))), values_from(1:4), number(REALS)) exact = true
@case d -> (; a = 0, d...) (Dict(:a => number(REALS), :b => number(REALS)),) exact = true

function by_identity(x, y, v)
    d = sizehint!(IdDict{Any,typeof(v)}(), 4)
    d[x] = v
    found = get!(d, y, 1), get!(() -> 0, d, x), get(d, copy(x), nothing), get(() -> 2, d, y), d[x]
    removed = pop!(d, x, nothing)
    return found, removed, length(d), [value for (_, value) in d], length(empty!(d))
end

function in_identity_set(x, y)
    s = push!(IdSet{Any}(), x, y)
    had = y in s, copy(x) in s, length(s)
    delete!(s, x)
    return had, y in s, length(s)
end

twice_or_not() = (x = numbers(REALS, 2); (x, pick(copy, identity)(x)))

@case by_identity (twice_or_not()..., number(REALS)) exact = true
@case in_identity_set twice_or_not()
@case x -> IdDict{Int,Int}()[x] = 1 (numbers(REALS, 2),) throws = true
