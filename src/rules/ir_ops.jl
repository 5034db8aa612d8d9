# The IR's ops on whole Arrays; see core/ir/ops.h. Each fills its first argument, and returns it.

attributes(w::Ops.Window)::Tuple = (w.size, w.stride, w.pad_low, w.pad_high, w.dilation)
attributes(window::Ops.Window, groups::Int, flipped::Bool)::Tuple = (attributes(window)..., groups, !flipped)

"The matrix products of `a` and `b`, one for each index into their dimensions after the second."
multiply!(c::Array{T}, a::Array{T,N}, b::Array{T,N}) where {T,N} = Primitives.op!(c, :dot, (), a, b)

"The running totals of `x`."
cumulative_sum!(y::Array{T}, x::Array{T}) where {T} = Primitives.op!(y, :cumulative_sum, (), x)

"`Ops.convolve` of the other arguments."
function convolve!(y::Array{T}, x::Array{T}, w::Array{T}, window::Ops.Window, groups::Int, flipped::Bool) where {T}
    return Primitives.op!(y, :convolution, attributes(window, groups, flipped), x, w)
end

"The gradient of `convolve!` with respect to its `x`."
function convolve_input!(dx::Array, dy::Array, w::Array, window::Ops.Window, groups::Int, flipped::Bool)
    return Primitives.op!(dx, :convolution_input, (attributes(window, groups, flipped)..., size(dx)), dy, w)
end

"The gradient of `convolve!` with respect to its `w`."
function convolve_filter!(dw::Array, x::Array, dy::Array, window::Ops.Window, groups::Int, flipped::Bool)
    return Primitives.op!(dw, :convolution_filter, attributes(window, groups, flipped), x, dy)
end

"Each window of `x`, reduced by the IR function `name`."
function reduce_window!(y::Array{T}, name::Symbol, x::Array{T}, window::Ops.Window) where {T}
    return Primitives.op!(y, :reduce_window, (name, attributes(window)...), x)
end

"The gradient of `reduce_window!` with respect to its `x`."
function scatter_window!(dx::Array{T}, x::Array{T}, dy::Array{T}, name::Symbol, window::Ops.Window) where {T}
    return Primitives.op!(dx, :window_scatter, (name, attributes(window)...), x, dy)
end

"""
In each column, the next outputs of the xoshiro256++ generators whose states are the rows of `states`. An output fills
as many elements as fit in 64 bits; floats are in [0, 1). The states stay as they are.
"""
random_draw!(y::Matrix, states::Matrix{UInt64}) = Primitives.op!(y, :random_draw, (size(y, 2), eltype(y)), states)

"Those generators after `steps` outputs."
random_skip!(states::Matrix{UInt64}, steps::Int) = Primitives.op!(states, :random_skip, (steps,), states)
