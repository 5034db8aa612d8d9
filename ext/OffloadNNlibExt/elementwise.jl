# Hand-written loops over all the elements of an array.

@rule NNlib._fast_broadcast!(f::Function, x::Array, others::Any...) = broadcast!(f, x, x, others...)

"""
`x` less its maximum along `dims`, which has no derivative here, since a softmax does not depend on it. NNlib first
searches for an infinite maximum, and only then treats those apart; this always does.
"""
function below_maximum(::Type{T}, x::AbstractArray, dims::Any) where {T}
    top = Offload.stop_gradient(NNlib.fast_maximum(x; dims))
    return @. ifelse(top == T(Inf), ifelse(x == T(Inf), zero(T), T(-Inf)), T(x - top))
end

@rule function NNlib.softmax!(out::AbstractArray{T}, x::AbstractArray; dims::Any = 1) where {T<:Base.IEEEFloat}
    powers = exp.(below_maximum(T, x, dims))
    return out .= powers ./ sum(powers; dims)
end

@rule function NNlib.logsoftmax!(out::AbstractArray{T}, x::AbstractArray; dims::Any = 1) where {T<:Base.IEEEFloat}
    shifted = below_maximum(T, x, dims)
    # The sum is not negative, so it needs no check.
    return out .= shifted .- Primitives.apply.(:log, sum(exp, shifted; dims))
end
