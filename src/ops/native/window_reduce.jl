"""
    window_max(x, window)

The `max` under each position of `window`, which fits `x`. Padding counts as `typemin(eltype(x))`.
"""
window_max(x::AbstractArray, window::Window) = window_reduce(max, typemin(eltype(x)), x, window)

"""
    window_sum(x, window)

The sum under each position of `window`, which fits `x`, in the element type of `x`. Padding counts as zero.
"""
window_sum(x::AbstractArray, window::Window) = window_reduce(+, zero(eltype(x)), x, window)

function window_reduce(op::F, neutral::T, x::AbstractArray{T}, window::Window{N}) where {F,T,N}
    Base.require_one_based_indexing(x)
    spatial, channels, batch = spatial_size(x), size(x, N + 1), size(x, N + 2)
    shape = output_size(window, spatial)
    y = fill(neutral, shape..., channels, batch)
    for image in 1:batch, channel in 1:channels, tap in CartesianIndices(window.size)
        @inbounds @simd for position in unpadded(window, tap, CartesianIndices(shape), spatial)
            element = x[source_index(window, tap, position), channel, image]
            y[position, channel, image] = op(y[position, channel, image], element)
        end
    end
    return y
end
