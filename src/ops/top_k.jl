"""
    top_k(x, k; dims = 1) -> (values, indices)

The `k` largest elements along dimension `dims`, largest first, and their indices in that dimension. The order is that
of `isless`, so a NaN is largest. Of equal elements, the earlier comes first.

```julia
Ops.top_k([3, 9, 4, 9], 3)  # ([9, 9, 4], [2, 4, 3])
```
"""
function top_k(x::AbstractArray, k::Integer; dims::Integer = 1)
    Base.require_one_based_indexing(x)
    1 <= dims <= ndims(x) || throw(ArgumentError(lazy"dims must be in 1:$(ndims(x)), but is $dims"))
    0 <= k <= size(x, dims) || throw(ArgumentError(lazy"k must be in 0:$(size(x, dims)), but is $k"))
    swap = ntuple(d -> d == 1 ? Int(dims) : d == dims ? 1 : d, Val(ndims(x)))
    front = permutedims(x, swap)
    others = Base.tail(size(front))
    columns = reshape(front, size(front, 1), prod(others))
    rows = largest_rows(columns, Int(k))
    values = @inbounds columns[CartesianIndex.(rows, axes(columns, 2)')]
    return map(y -> permutedims(reshape(y, Int(k), others...), swap), (values, rows))
end
