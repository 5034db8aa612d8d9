# Pooling and its gradients. NNlib's gradients add to their first argument.

const Image{N} = AbstractArray{<:Machine,N}

function pooled(name::Symbol, y::AbstractArray{T}, x::AbstractArray, dims::PoolDims) where {T}
    check_images(x, y, dims)
    return Primitives.reduce_window!(Array{T}(undef, size(y)), name, dense(T, x), window_of(dims))
end

function unpooled(name::Symbol, dx::AbstractArray{T}, x::AbstractArray, dy::AbstractArray, dims::PoolDims) where {T}
    check_images(dx, dy, dims)
    return Primitives.scatter_window!(Array{T}(undef, size(dx)), dense(T, x), dense(T, dy), name, window_of(dims))
end

"What each window's sum is multiplied by to give `alpha` times its mean."
function mean_scale(::Type{T}, alpha::Number, dims::PoolDims, count_include_pad::Bool) where {T}
    static(count_include_pad, "`count_include_pad`") && return T(alpha / prod(NNlib.kernel_size(dims)))
    counts = Ops.window_sum(ones(T, NNlib.input_size(dims)..., 1, 1), window_of(dims))
    return ifelse.(iszero.(counts), zero(T), T(alpha) ./ counts)
end

"NNlib's search for a maximum starts from the lowest finite float, and passes over NaNs."
function floored(x::AbstractArray{T}) where {T}
    T <: AbstractFloat || return x
    return map(v -> ifelse(v > -floatmax(T), v, -floatmax(T)), x)
end

@rule NNlib.maxpool!(y::Image{N}, x::Image{N}, dims::PoolDims) where {N} = y .= pooled(:max, y, floored(x), dims)

@rule function NNlib.∇maxpool!(dx::Image{N}, dy::Image{N}, ::Image{N}, x::Image{N}, dims::PoolDims) where {N}
    return dx .+= unpooled(:max, dx, floored(x), dy, dims)
end

# Adding to zeros would come between the kernels.
@rule function NNlib.∇maxpool(dy::Image{N}, ::Image{N}, x::Image{N}, dims::PoolDims) where {N}
    return unpooled(:max, x, floored(x), dy, dims)
end

@rule function NNlib.meanpool!(
    y::Image{N}, x::Image{N}, dims::PoolDims; count_include_pad::Bool = true, alpha::Number = 1, beta::Number = 0,
) where {N}
    @assert iszero(beta) "beta not supported yet"
    return y .= mean_scale(eltype(y), alpha, dims, count_include_pad) .* pooled(:add, y, x, dims)
end

# NNlib ignores this `beta`.
@rule function NNlib.∇meanpool!(
    dx::Image{N}, dy::Image{N}, ::Image{N}, x::Image{N}, dims::PoolDims;
    count_include_pad::Bool = true, alpha::Number = 1, beta::Number = 0,
) where {N}
    return dx .+= unpooled(:add, dx, zero(x), dy .* mean_scale(eltype(dx), alpha, dims, count_include_pad), dims)
end

@rule function NNlib.lpnormpool!(y::Image{N}, x::Image{N}, dims::PoolDims; p::Real, others...) where {N}
    isempty(others) || return Offload.original(NNlib.lpnormpool!, y, x, dims; p, others...)
    return y .= pooled(:add, y, x .^ p, dims) .^ (one(eltype(y)) / p)
end

@rule function NNlib.∇lpnormpool!(
    dx::Image{N}, dy::Image{N}, y::Image{N}, x::Image{N}, dims::PoolDims; p::Real, others...,
) where {N}
    isempty(others) || return Offload.original(NNlib.∇lpnormpool!, dx, dy, y, x, dims; p, others...)
    return dx .+= x .^ (p - 1) .* unpooled(:add, dx, zero(x), dy .* y .^ (1 - p), dims)
end
