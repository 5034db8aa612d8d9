"""
    Window{N}

How a window slides over `N` spatial dimensions. In each dimension the input gains `pad_low` elements before it and
`pad_high` after it, and the window reads `size` elements that are `dilation` apart, then moves on by `stride`.
"""
struct Window{N}
    size::NTuple{N,Int}
    stride::NTuple{N,Int}
    pad_low::NTuple{N,Int}
    pad_high::NTuple{N,Int}
    dilation::NTuple{N,Int}
end

"""
    output_size(window, spatial_size)

The number of positions that `window` takes in each dimension of an input of `spatial_size`, which it must fit.
"""
function output_size(window::Window{N}, spatial_size::NTuple{N,Int})::NTuple{N,Int} where {N}
    slack = map(-, padded_size(window, spatial_size), span(window))
    return map((room, stride) -> room ÷ stride + 1, slack, window.stride)
end

"The number of elements from the window's first to its last, gaps included."
span(window::Window) = map((size, dilation) -> (size - 1) * dilation + 1, window.size, window.dilation)

function padded_size(window::Window{N}, spatial_size::NTuple{N,Int}) where {N}
    return map(+, window.pad_low, spatial_size, window.pad_high)
end

"The size of `x` without its last two dimensions."
spatial_size(x::AbstractArray) = Base.front(Base.front(size(x)))
