# Pooling and its gradients. NNlib's gradients add to their first argument.

const Image{N} = AbstractArray{<:Union{Machine,Bool},N}

"Whether NNlib computes in the float type of `dest`. In any other type, its own loop is compiled."
function is_widest_float(dest::AbstractArray{T}, others::AbstractArray...)::Bool where {T}
    return T <: Base.IEEEFloat && Rules.all_fit(T, map(eltype, others)...)
end

function pooled(name::Symbol, y::AbstractArray{T}, x::AbstractArray, dims::PoolDims) where {T}
    check_images(x, y, dims)
    return Rules.reduced_windows(T, name, x, window_of(dims))
end

function unpooled(name::Symbol, dx::AbstractArray{T}, x::AbstractArray, dy::AbstractArray, dims::PoolDims) where {T}
    check_images(dx, dy, dims)
    room, images, shares = Array{T}(undef, Rules.batch_bounds(dx)), Rules.padded_batch(T, x), Rules.padded_batch(T, dy)
    return Rules.cropped(Rules.scatter_window!(room, images, shares, name, window_of(dims)), size(dx))
end

"What each window's sum is multiplied by to give `alpha` times its mean."
function mean_scale(::Type{T}, alpha::Number, dims::PoolDims, count_include_pad::Bool) where {T}
    static(count_include_pad, "`count_include_pad`") && return T(alpha / prod(NNlib.kernel_size(dims)))
    counts = Ops.window_sum(ones(T, NNlib.input_size(dims)..., 1, 1), window_of(dims))
    return ifelse.(iszero.(counts), zero(T), T(alpha) ./ counts)
end

"NNlib's search for a maximum starts from the lowest finite float, and passes over what is not above that."
is_candidate(v::AbstractFloat)::Bool = v >= -floatmax(v)

floored(x::AbstractArray{<:AbstractFloat}) = map(v -> ifelse(is_candidate(v), v, -floatmax(v)), x)
floored(x::AbstractArray) = x

@rule function NNlib.maxpool!(y::Image{N}, x::Image{N}, dims::PoolDims) where {N}
    T = eltype(y)
    T === eltype(x) || is_widest_float(y, x) || return Offload.original(NNlib.maxpool!, y, x, dims)
    return y .= pooled(Rules.reducer(max, T), y, floored(Ops.with_eltype(T, x)), dims)
end

"Each of `dy` at the first maximum of its window in `x`, if that has one."
function unpooled_maxima(x::AbstractArray{T}, dy::AbstractArray, dims::PoolDims) where {T}
    return ifelse.(is_candidate.(x), unpooled(:max, x, floored(x), dy, dims), zero(T))
end

@rule function NNlib.∇maxpool!(dx::Image{N}, dy::Image{N}, y::Image{N}, x::Image{N}, dims::PoolDims) where {N}
    is_widest_float(x, dy) && eltype(dx) === eltype(x) || return Offload.original(NNlib.∇maxpool!, dx, dy, y, x, dims)
    check_images(dx, dy, dims)
    return dx .+= unpooled_maxima(x, dy, dims)
end

# Adding to zeros would come between the kernels.
@rule function NNlib.∇maxpool(dy::Image{N}, y::Image{N}, x::Image{N}, dims::PoolDims) where {N}
    eltype(x) <: Base.IEEEFloat || return Offload.original(NNlib.∇maxpool, dy, y, x, dims)
    return unpooled_maxima(x, dy, dims)
end

@rule function NNlib.meanpool!(
    y::Image{N}, x::Image{N}, dims::PoolDims; count_include_pad::Bool = true, alpha::Number = 1, beta::Number = 0,
) where {N}
    is_widest_float(y, x) || return Offload.original(NNlib.meanpool!, y, x, dims; count_include_pad, alpha, beta)
    @assert iszero(beta) "beta not supported yet"
    T = eltype(y)
    return y .= mean_scale(T, alpha, dims, count_include_pad) .* (zero(T) .+ pooled(:add, y, x, dims))
end

# NNlib ignores this `beta`.
@rule function NNlib.∇meanpool!(
    dx::Image{N}, dy::Image{N}, y::Image{N}, x::Image{N}, dims::PoolDims;
    count_include_pad::Bool = true, alpha::Number = 1, beta::Number = 0,
) where {N}
    is_whole = eltype(dx) <: Base.IEEEFloat
    is_whole || return Offload.original(NNlib.∇meanpool!, dx, dy, y, x, dims; count_include_pad, alpha)
    return dx .+= unpooled(:add, dx, zero(x), dy .* mean_scale(eltype(dx), alpha, dims, count_include_pad), dims)
end

"Whether each position of an image is in some window. NNlib never looks at the others."
function is_covered(dims::PoolDims)::Array{Bool}
    images = zeros(Float32, NNlib.input_size(dims)..., 1, 1)
    windows = ones(Float32, NNlib.output_size(dims)..., 1, 1)
    return map(>(0), Rules.scatter_window!(similar(images), images, windows, :add, window_of(dims)))
end

"`x .^ p`, of the elements that are in some window. The others count as ones."
covered_powers(x::AbstractArray, p::Real, dims::PoolDims) = ifelse.(is_covered(dims), x, one(eltype(x))) .^ p

@rule function NNlib.lpnormpool!(y::Image{N}, x::Image{N}, dims::PoolDims; p::Real, others...) where {N}
    T = eltype(y)
    isempty(others) && T <: Base.IEEEFloat || return Offload.original(NNlib.lpnormpool!, y, x, dims; p, others...)
    check_images(x, y, dims)
    powers = covered_powers(x, p, dims)
    return y .= pooled(:add, similar(y, promote_type(T, eltype(powers))), powers, dims) .^ (one(T) / p)
end

@rule function NNlib.∇lpnormpool!(
    dx::Image{N}, dy::Image{N}, y::Image{N}, x::Image{N}, dims::PoolDims; p::Real, others...,
) where {N}
    is_whole = isempty(others) && eltype(dx) <: Base.IEEEFloat
    is_whole || return Offload.original(NNlib.∇lpnormpool!, dx, dy, y, x, dims; p, others...)
    check_images(x, dy, dims)
    powers, shares = covered_powers(x, p - 1, dims), dy .* y .^ (1 - p)
    sums = similar(dx, promote_type(eltype(dx), eltype(powers), eltype(shares)))
    return dx .+= powers .* unpooled(:add, sums, zero(x), shares, dims)
end
