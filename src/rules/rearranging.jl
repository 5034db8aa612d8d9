# Reversing, repeating and rotating, which Base does by swaps or by a copy for each piece.

"Whether `x` is plain data in an array of a static size. Small ones are left to Base, which keeps static values static."
is_bulk(x::AbstractArray)::Bool = x isa StridedArray && isbitstype(eltype(x)) && is_static(size(x)) && length(x) > 8

"Reverse `x` along the dimensions that `flips` marks."
function flip!(x::AbstractArray, flips::Tuple{Vararg{Bool}})
    old = copy(x)
    return tabulate!(I -> @inbounds(old[map((i, n, flip) -> flip ? n + 1 - i : i, Tuple(I), size(x), flips)...]), x)
end

@rule function Base._reverse!(x::AbstractArray{<:Any,N}, dims::Dims) where {N}
    flips = ntuple(in(dims), Val(N))
    is_bulk(x) && is_static(dims) && sum(flips) == length(dims) || return original(Base._reverse!, x, dims)
    return flip!(x, flips)
end

is_whole_bulk(x::AbstractVector, range::Tuple)::Bool = is_bulk(x) && is_static(range) && range == (1, length(x))

@rule function Base.reverse!(x::StridedVector, start::Integer, stop::Integer)
    return is_whole_bulk(x, (start, stop)) ? flip!(x, (true,)) : original(reverse!, x, start, stop)
end

@rule function Base.reverse(x::StridedVector, start::Integer, stop::Integer)
    return is_whole_bulk(x, (start, stop)) ? flip!(copy(x), (true,)) : original(reverse, x, start, stop)
end

"`x` with each element repeated `inner` times along each dimension, and then the whole `outer` times."
function repeated(x::AbstractArray{T,N}, inner::Dims{N}, outer::Dims{N}) where {T,N}
    # Each dimension is three for now, so that every position is a plain stride.
    split = foldl((all, three) -> (all..., three...), map(tuple, inner, size(x), outer); init = ())
    spread = tabulate(I -> @inbounds(x[ntuple(d -> I[3d - 1], Val(N))...]), T, static(split, "a number of repeats"))
    return reshape(spread, map(*, inner, size(x), outer))
end

const Repeating = Base._RepeatInnerOuter

@rule function Repeating.repeat_outer(x::StridedArray{<:Any,N}, counts::Dims{N}) where {N}
    is_bulk(x) && is_static(counts) || return original(Repeating.repeat_outer, x, counts)
    return repeated(x, map(one, counts), counts)
end

@rule function Repeating.repeat_inner(x::StridedArray{<:Any,N}, counts::Dims{N}) where {N}
    is_bulk(x) && is_static(counts) || return original(Repeating.repeat_inner, x, counts)
    return repeated(x, counts, map(one, counts))
end

@rule function Base._circshift!(dest::Array, ::Tuple{}, src::Array, ::Tuple{}, axes::Tuple, shifts::Tuple)
    is_bulk(src) || return original(Base._circshift!, dest, (), src, (), axes, shifts)
    source(i::Int, shift::Integer, n::Int) = (moved = i - Int(mod(shift, n)); moved < 1 ? moved + n : moved)
    return tabulate!(I -> @inbounds(src[map(source, Tuple(I), shifts, size(src))...]), dest)
end
