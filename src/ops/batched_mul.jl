"""
    batched_mul(a, b)

The matrix product `a[:, :, i...] * b[:, :, i...]` for each index `i` of the further dimensions. Those broadcast, so
either argument may be one matrix for the whole batch.

```julia
size(Ops.batched_mul(ones(2, 3, 8, 5), ones(3, 4, 8)))  # (2, 4, 8, 5)
```
"""
function batched_mul(a::AbstractArray, b::AbstractArray)
    Base.require_one_based_indexing(a, b)
    if ndims(a) < 2 || ndims(b) < 2 || size(a, 2) != size(b, 1)
        throw(DimensionMismatch(lazy"cannot multiply the matrices in arrays of sizes $(size(a)) and $(size(b))"))
    end
    batch = map(length, Broadcast.broadcast_shape(axes(a)[3:end], axes(b)[3:end]))
    T = Base.promote_op((x, y) -> x * y + x * y, eltype(a), eltype(b))
    return multiply_batches(with_batch(T, a, batch), with_batch(T, b, batch))
end

function with_batch(::Type{T}, x::AbstractArray, batch::Dims) where {T}
    size(x)[3:end] == batch && return with_eltype(T, x)
    return Array{T}(undef, size(x, 1), size(x, 2), batch...) .= x
end
