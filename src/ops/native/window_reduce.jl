"""
    window_reduce(op, init, x, window)

`op` folded from `init` over the elements under each position of `window`, which fits `x`. Padding is left out.
"""
function window_reduce(op::F, init::T, x::AbstractArray{T}, window::Window{N}) where {F,T,N}
    Base.require_one_based_indexing(x)
    spatial, channels, batch = spatial_size(x), size(x, N + 1), size(x, N + 2)
    shape = output_size(window, spatial)
    y = fill(init, shape..., channels, batch)
    for image in 1:batch, channel in 1:channels, tap in CartesianIndices(window.size)
        @inbounds @simd for position in unpadded(window, tap, CartesianIndices(shape), spatial)
            element = x[source_index(window, tap, position), channel, image]
            y[position, channel, image] = op(y[position, channel, image], element)
        end
    end
    return y
end
