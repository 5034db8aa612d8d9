# Linear upsampling, which NNlib launches as a KernelAbstractions kernel. It is done along one dimension after another.

"For each of `to` points, the two of `from` points that it lies between, and the share of each."
function neighbours(::Type{T}, to::Int, from::Int, align_corners::Bool) where {T}
    ratio = T(align_corners ? (from - 1) / (to - 1) : from / to)
    align = Val(static(align_corners, "`align_corners`"))
    return [NNlib.source_idx_and_λ(ratio, i - 1, align, from) for i in 1:to]
end

"`x`, interpolated to the size `space` in its first dimensions."
function interpolated(x::AbstractArray{T}, space::Dims, align_corners::Bool) where {T}
    return foldl(ntuple(identity, length(space)); init = x) do image, d
        between = neighbours(real(T), space[d], size(image, d), align_corners)
        Rules.tabulate(T, Base.setindex(size(image), space[d], d)) do I
            low, high, low_share, high_share = @inbounds between[I[d]]
            at(i::Int) = @inbounds image[Base.setindex(Tuple(I), i, d)...]
            low_share * at(low) + high_share * at(high)
        end
    end
end

const Floats{N} = AbstractArray{<:Union{Base.IEEEFloat,Complex{<:Base.IEEEFloat}},N}

@rule function NNlib.upsample_linear_kernel!(y::Floats{N}, x::Floats{N}; align_corners::Bool = true) where {N}
    return y .= interpolated(x, Ops.spatial_size(y), align_corners)
end

@rule function NNlib.∇upsample_linear_kernel!(dx::Floats{N}, dy::Floats{N}; align_corners::Bool = true) where {N}
    _, (part,) = Offload.vjp(x -> interpolated(x, Ops.spatial_size(dy), align_corners), (zero(dx),), dy)
    return dx .+= part
end
