"""
    dynamic_slice(x, start, size)

A copy of the block of `x` that has this `size` and its first element at `start`. Both are tuples with an integer for
each dimension. A block that would stick out is moved back inside, so no `start` throws.

```julia
Ops.dynamic_slice([10, 20, 30, 40], (2,), (2,))  # [20, 30]
Ops.dynamic_slice([10, 20, 30, 40], (9,), (2,))  # [30, 40]
```
"""
dynamic_slice(x::AbstractArray, start::Any, size::Any) = @inbounds x[clamped_block(x, start, size)...]

"""
    dynamic_update_slice!(x, update, start)

Write `update` over the block of `x` whose first element is at `start`, and return `x`. The block is moved back inside
as in [`dynamic_slice`](@ref).
"""
function dynamic_update_slice!(x::AbstractArray, update::AbstractArray, start::Any)
    ndims(update) <= ndims(x) || throw(DimensionMismatch("the update must not have more dimensions than x"))
    block = clamped_block(x, start, ntuple(d -> size(update, d), Val(ndims(x))))
    @inbounds x[block...] = update
    return x
end

function clamped_block(x::AbstractArray, start::Any, dims::Any)
    starts, extents = one_for_each("start", start, size(x)), one_for_each("size", dims, size(x))
    if !all(map((extent, n) -> 0 <= extent <= n, extents, size(x)))
        throw(DimensionMismatch(lazy"a block of size $extents does not fit an array of size $(size(x))"))
    end
    return map(axes(x), starts, extents) do axis, wanted, extent
        range(max(min(wanted, last(axis) - extent + 1), first(axis)); length = extent)
    end
end
