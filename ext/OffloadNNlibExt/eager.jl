# NNlib's functions of arrays on the device, when the host calls them.

for f in (:softmax, :logsoftmax, :logsumexp)
    @eval @eager NNlib.$f(x::DeviceArray)
end

@eager begin
    NNlib.conv(x::DeviceArray{T,N}, w::Union{DeviceArray{T,N},Array{T,N}}, dims::ConvDims) where {T<:Base.IEEEFloat,N}
    NNlib.maxpool(x::DeviceArray{<:Any,N}, dims::PoolDims) where {N}
    NNlib.meanpool(x::DeviceArray{<:Any,N}, dims::PoolDims) where {N}
    NNlib.batched_mul(a::DeviceArray{<:Any,3}, b::DeviceArray{<:Any,3})
    NNlib.dropout(rng::Offload.Random.AbstractRNG, x::DeviceArray, p::Real)
    NNlib.gather(x::DeviceArray, indices::Operand)
end
