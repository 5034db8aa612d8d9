"""
    reduce_window(op, x, window; init, stride = 1, pad = 0, dilation = 1)

Slide a window over all dimensions of `x`, and at each position reduce the elements under it with `op`, from `init`.
Padding is left out. The result's element type is the promotion of `x`'s and `init`'s.

`window`, `stride`, `pad` and `dilation` have the forms that they have in [`conv`](@ref). Elements are taken in
column-major order, except that compiled code may regroup a sum or product.

```julia
Ops.reduce_window(+, [1, 2, 3, 4], 2; init = 0)                        # [3, 5, 7]
Ops.reduce_window(min, [3, 1, 4, 5], 3; init = typemax(Int), pad = 1)  # [1, 1, 1, 4]
```
"""
function reduce_window(
    op::Any, x::AbstractArray, window::Any; init::Any, stride::Any = 1, pad::Any = 0, dilation::Any = 1,
)
    Base.require_one_based_indexing(x)
    ndims(x) > 0 || throw(DimensionMismatch("x must have a dimension for the window to slide over"))
    T = promote_type(eltype(x), typeof(init))
    image = reshape(with_eltype(T, x), size(x)..., 1, 1)
    y = window_reduce(op, convert(T, init), image, checked_window(image, window, stride, pad, dilation))
    return reshape(y, spatial_size(y))
end
