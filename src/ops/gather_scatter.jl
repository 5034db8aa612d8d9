"Says which slice of an array: integers for its last dimensions, while the others are taken whole."
const SliceIndex = Union{Integer,Tuple{Vararg{Integer}},CartesianIndex}

coordinates(index::Integer) = (index,)
coordinates(index::Union{Tuple,CartesianIndex}) = Tuple(index)

"The size of the slices that `indices` pick from `x`, and the size of the dimensions that they index."
function slice_layout(x::AbstractArray, indices::AbstractArray{I}) where {I<:SliceIndex}
    Base.require_one_based_indexing(x, indices)
    count = I <: Integer ? 1 : I <: Tuple ? fieldcount(I) : length(I)
    count <= ndims(x) || throw(DimensionMismatch(lazy"indices of $count dimensions do not fit size $(size(x))"))
    return size(x)[1:(end - count)], size(x)[(end - count + 1):end]
end

"""
    gather(x, indices)

The slices `x[:, ..., :, i...]` for each `i` of `indices`, in an array of size `(size of a slice..., size(indices)...)`.
An index is an integer, a tuple or a `CartesianIndex`. One that is out of bounds is clamped.

```julia
Ops.gather([1 2 3; 4 5 6], [3, 1, 9])         # [3 1 3; 6 4 6]
Ops.gather([1 2 3; 4 5 6], [(2, 1), (1, 3)])  # [4, 3]
```
"""
function gather(x::AbstractArray, indices::AbstractArray{<:SliceIndex})
    slice, indexed = slice_layout(x, indices)
    prod(indexed) > 0 || isempty(indices) || throw(ArgumentError("there is no slice to gather in an empty array"))
    nearest(index::SliceIndex) = CartesianIndex(map((i, n) -> Int(clamp(i, 1, n)), coordinates(index), indexed))
    return @inbounds x[map(Base.OneTo, slice)..., map(nearest, indices)]
end

"""
    scatter!(op, dest, src, indices)

Combine each slice of `src` into the slice of `dest` that its index names, as `op(old, new)`, and return `dest`. `src`
has the size of [`gather`](@ref)`(dest, indices)`. Indices may repeat, and those that are out of bounds are skipped.

Slices are taken in order, except that compiled code may regroup a sum or product.

```julia
Ops.scatter!(+, zeros(Int, 3), [10, 20, 30, 40], [3, 1, 3, 0])  # [20, 0, 40]
```
"""
function scatter!(op::Any, dest::AbstractArray, src::AbstractArray, indices::AbstractArray{<:SliceIndex})
    Base.require_one_based_indexing(src)
    slice, indexed = slice_layout(dest, indices)
    expected = (slice..., size(indices)...)
    size(src) == expected || throw(DimensionMismatch(lazy"src must have size $expected, but has size $(size(src))"))
    function position(element::Int, index::SliceIndex)::Int
        is_inside = checkbounds(Bool, LinearIndices(indexed), coordinates(index)...)
        return is_inside ? element + prod(slice) * (LinearIndices(indexed)[coordinates(index)...] - 1) : 0
    end
    positions = position.(1:prod(slice), reshape(indices, 1, length(indices)))
    return fold_into!(op, dest, positions, reshape(Base.unalias(dest, src), size(positions)))
end
