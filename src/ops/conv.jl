"""
    conv(x, w; stride = 1, pad = 0, dilation = 1, groups = 1, flipped = false)

Convolve `x`, of size `(spatial..., inputs, batch)`, with the filters `w`, of size
`(window..., inputs ÷ groups, outputs)`. The result is `(positions..., outputs, batch)`, and its element type is the
promotion of theirs.

- `stride`, `dilation`: an integer, or a tuple with one for each spatial dimension.
- `pad`: how many zeros surround `x`. An integer, a tuple with one for each spatial dimension, or a tuple with two for
  each: `(before₁, after₁, before₂, after₂, ...)`.
- `groups`: splits the input and output channels into this many consecutive runs, each convolved on its own.
- `flipped`: by default this is a true convolution, which reverses `w` in space. `true` says that `w` is reversed
  already, and gives the cross-correlation that PyTorch, JAX and ONNX call convolution.

```julia
x, w = reshape([1, 2, 3], 3, 1, 1), reshape([1, 10], 2, 1, 1)
vec(conv(x, w))                  # [12, 23]
vec(conv(x, w; flipped = true))  # [21, 32]
```
"""
function conv(
    x::AbstractArray, w::AbstractArray;
    stride::Any = 1, pad::Any = 0, dilation::Any = 1, groups::Integer = 1, flipped::Bool = false,
)
    check_rank(x)
    check_filters(x, w, groups)
    window = checked_window(x, spatial_size(w), stride, pad, dilation)
    T = promote_type(eltype(x), eltype(w))
    return convolve(with_eltype(T, x), with_eltype(T, w), window, Int(groups), flipped)
end

function check_filters(x::AbstractArray, w::AbstractArray, groups::Integer)
    groups >= 1 || throw(ArgumentError(lazy"groups must be positive, but is $groups"))
    if ndims(w) != ndims(x)
        throw(DimensionMismatch(lazy"x and w must have the same rank, but have sizes $(size(x)) and $(size(w))"))
    end
    channels, inputs, outputs = size(x, ndims(x) - 1), size(w, ndims(w) - 1) * groups, size(w, ndims(w))
    if channels != inputs
        throw(DimensionMismatch(
            lazy"x has $channels channels, but w of size $(size(w)) with groups = $groups takes $inputs",
        ))
    end
    if outputs % groups != 0
        throw(DimensionMismatch(lazy"the $outputs output channels of w do not split into $groups groups"))
    end
    return nothing
end
