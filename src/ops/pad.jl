"""
    pad(x, edges; interior = 0, value = zero(eltype(x)))

A copy of `x` with `value` around and between its elements. `edges` says how many go before and after: an integer, a
tuple with one for each dimension, or a tuple with two for each, `(before₁, after₁, before₂, after₂, ...)`. A negative
amount crops. `interior`, an integer or a tuple, says how many go between neighbours.

```julia
Ops.pad([1, 2, 3], (2, -1))                     # [0, 0, 1, 2]
Ops.pad([1, 2, 3], 0; interior = 1, value = 9)  # [1, 9, 2, 9, 3]
```
"""
function pad(x::AbstractArray, edges::Any; interior::Any = 0, value::Any = zero(eltype(x)))
    Base.require_one_based_indexing(x)
    before, after = both_sides("edges", edges, size(x))
    gaps = one_for_each("interior", interior, size(x))
    any(map(<(0), gaps)) && throw(ArgumentError(lazy"interior must not be negative, but is $interior"))
    dims = map((n, low, high, gap) -> low + n + max(n - 1, 0) * gap + high, size(x), before, after, gaps)
    any(map(<(0), dims)) && throw(DimensionMismatch(lazy"edges of $edges crop more than all of size $(size(x))"))
    y = fill!(Array{eltype(x)}(undef, dims), value)
    places = map((n, low, gap) -> range(low + 1; step = gap + 1, length = n), size(x), before, gaps)
    kept = map(within, places, dims)
    y[map(getindex, places, kept)...] = view(x, kept...)
    return y
end

"Which items of the ascending `places` lie in `1:n`."
function within(places::StepRange{Int,Int}, n::Int)::UnitRange{Int}
    start, stride = first(places), step(places)
    return max(cld(1 - start, stride) + 1, 1):min(fld(n - start, stride) + 1, length(places))
end
