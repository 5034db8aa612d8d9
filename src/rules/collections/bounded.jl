# Collecting an iterator whose length depends on the data. Base grows a vector, which changes its memory from iteration
# to iteration and so unrolls the loop. With room for the most that can come, it stays a loop.

"The most items that an iterator can have, or `nothing`."
function most_items(itr::Any)
    Base.haslength(itr) || return nothing
    most = Primitives.upper_bound(Int(length(itr)))
    return most <= MAX_CAPACITY ? max(most, 0) : nothing
end

most_items(itr::Generator) = most_items(itr.iter)
most_items(itr::Iterators.Filter) = most_items(itr.itr)
most_items(itr::Union{Iterators.TakeWhile,Iterators.DropWhile}) = most_items(itr.xs)
most_items(itr::Base.SkipMissing) = most_items(itr.x)

"The `Vector{T}` of the items of `itr`, of which there are at most `most`."
function collect_bounded(::Type{T}, itr::Any, most::Int) where {T}
    items = Vector{T}(undef, most)
    # `foldl` makes a filter a branch within one loop, where `iterate` would nest a second.
    count = foldl((n, item) -> (@inbounds items[n + 1] = item; n + 1), itr; init = 0)
    setfield!(items, :size, (min(max(count, 0), most),))
    return items
end

# Base widens the element type by the items that come, which is the inferred one if that is concrete.
@rule function Base.grow_to!(dest::Vector{T}, itr::Any) where {T}
    most = isbitstype(T) && Base.@default_eltype(itr) === T ? most_items(itr) : nothing
    return most === nothing ? original(Base.grow_to!, dest, itr) : collect_bounded(T, itr, most)
end

@rule function Base._collect(::Type{T}, itr::Any, size::Base.SizeUnknown) where {T}
    most = isbitstype(T) ? most_items(itr) : nothing
    return most === nothing ? original(Base._collect, T, itr, size) : collect_bounded(T, itr, most)
end

@rule function Base._collect(like::Union{UnitRange,Array}, itr::Any, known::Base.HasEltype, size::Base.SizeUnknown)
    most = isbitstype(eltype(itr)) ? most_items(itr) : nothing
    return most === nothing ? original(Base._collect, like, itr, known, size) : collect_bounded(eltype(itr), itr, most)
end

# Base looks for each true bit in a loop of its own.
function collect_where(item::Any, ::Type{T}, mask::AbstractArray{Bool}) where {T}
    positions = Iterators.filter(i -> @inbounds(mask[i]), 1:length(mask))
    return collect_bounded(T, Iterators.map(item, positions), Primitives.upper_bound(length(mask)))
end

is_open_mask(mask::AbstractArray{Bool})::Bool = size_bounds(size(mask)) !== nothing && !is_static(count(mask))

@rule function Base.findall(mask::Union{BitArray,Array{Bool}})
    is_open_mask(mask) || return original(findall, mask)
    return collect_where(i -> @inbounds(keys(mask)[i]), keytype(mask), mask)
end

# For a view, as in `x[mask] .= 0`.
@rule function Base.collect(index::Base.LogicalIndex{Int,<:Union{BitArray,Array{Bool}}})
    return is_open_mask(index.mask) ? collect_where(identity, Int, index.mask) : original(collect, index)
end

@rule function Base._unsafe_getindex(
    style::IndexLinear, x::Array{T}, index::Base.LogicalIndex{Int,<:Union{BitArray,Array{Bool}}},
) where {T}
    isbitstype(T) && is_open_mask(index.mask) || return original(Base._unsafe_getindex, style, x, index)
    return collect_where(i -> @inbounds(x[i]), T, index.mask)
end

@rule function Base.filter(keep::Any, x::Union{StridedArray,AbstractRange})
    most = isbitstype(eltype(x)) ? most_items(x) : nothing
    return most === nothing ? original(filter, keep, x) : collect_bounded(eltype(x), Iterators.filter(keep, x), most)
end
