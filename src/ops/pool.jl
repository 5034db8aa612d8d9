"""
    maxpool(x, window; stride = window, pad = 0)

The largest element under each position of a sliding window, for each channel of `x`, which has size
`(spatial..., channels, batch)`. Elements are compared by `max`, so a NaN propagates.

`window` and `stride` are an integer, or a tuple with one for each spatial dimension. `pad` has the forms that it has in
[`conv`](@ref), but counts as `typemin(eltype(x))`, so that it never wins over an element of `x`.
"""
function maxpool(x::AbstractArray, window::Any; stride::Any = window, pad::Any = 0)
    check_rank(x)
    return window_reduce(max, typemin(eltype(x)), x, checked_window(x, window, stride, pad, 1))
end

"""
    meanpool(x, window; stride = window, pad = 0, count_include_pad = true)

The mean under each position of a sliding window, with the arguments of [`maxpool`](@ref). The result's element type is
`float(eltype(x))`.

Padding counts as zeros. With `count_include_pad = false` it is left out of the mean instead, and a window that holds
only padding gives zero.
"""
function meanpool(x::AbstractArray, window::Any; stride::Any = window, pad::Any = 0, count_include_pad::Bool = true)
    check_rank(x)
    sliding = checked_window(x, window, stride, pad, 1)
    sums = window_sum(with_eltype(float(eltype(x)), x), sliding)
    count_include_pad && return sums ./ prod(sliding.size)
    counts = window_sum(ones(Int, spatial_size(x)..., 1, 1), sliding)
    return sums ./ max.(counts, 1)
end

window_sum(x::AbstractArray, window::Window) = window_reduce(+, zero(eltype(x)), x, window)
