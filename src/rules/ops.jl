# Offload.Ops. For other element types, their plain Julia bodies are compiled.

function window_result(x::Array{T}, window::Ops.Window, channels::Int) where {T}
    space = Ops.output_size(window, Ops.spatial_size(x))
    return Array{T}(undef, space..., channels, size(x, ndims(x)))
end

static_window(window::Ops.Window) = static(window, "a window, stride or padding")

@rule function Ops.convolve(
    x::AbstractArray{T}, w::AbstractArray{T}, window::Ops.Window, groups::Int, flipped::Bool,
) where {T<:Machine}
    input, weights, fixed = dense(T, x), dense(T, w), static_window(window)
    return Primitives.convolve!(window_result(input, fixed, size(w, ndims(w))), input, weights, fixed, groups, flipped)
end

function reduce_windows(op::Any, x::AbstractArray{T}, window::Ops.Window) where {T}
    input, fixed = dense(T, x), static_window(window)
    return Primitives.reduce_window!(window_result(input, fixed, size(x, ndims(x) - 1)), reducer(op, T), input, fixed)
end

@rule Ops.window_max(x::AbstractArray{T}, window::Ops.Window) where {T<:Machine} = reduce_windows(max, x, window)
@rule Ops.window_sum(x::AbstractArray{T}, window::Ops.Window) where {T<:Machine} = reduce_windows(+, x, window)
