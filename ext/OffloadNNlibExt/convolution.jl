# Convolution and its two gradients. NNlib writes depthwise and transposed convolutions with these.

const Numbers{N} = AbstractArray{<:Union{Machine,Bool,Complex{<:Machine}},N}

function check_convolution(x::AbstractArray, w::AbstractArray, y::AbstractArray, dims::DenseConvDims)::Nothing
    check_images(x, y, dims)
    inputs = NNlib.channels_in(dims) ÷ NNlib.groupcount(dims)
    return check_size("kernel", w, (NNlib.kernel_size(dims)..., inputs, NNlib.channels_out(dims)))
end

"Whether `dest` can hold every sum of products of `a` and `b`. If not, NNlib's own loop checks each."
holds_sums(dest::Numbers, a::Numbers, b::Numbers)::Bool = Rules.sum_type(map(eltype, (dest, a, b))...) !== nothing

function by_loops(f::Function, dest::Numbers, a::Numbers, b::Numbers, dims::DenseConvDims, alpha::Number, beta::Number)
    return Offload.original(f, dest, a, b, dims; alpha = convert(eltype(dest), alpha), beta)
end

"An array like `dest`, filled by one of the three primitives, each of which is linear in `a` and in `b`."
function convolved(primitive::Function, dest::AbstractArray, a::AbstractArray, b::AbstractArray, dims::DenseConvDims)
    T = real(promote_type(eltype(dest), eltype(a), eltype(b)))
    options = (window_of(dims), NNlib.groupcount(dims), NNlib.flipkernel(dims))
    function part(a::Numbers, b::Numbers)
        primitive === Rules.convolve! && return Rules.convolution(T, a, b, options...)
        room = Array{T}(undef, Rules.batch_bounds(dest))
        primitive(room, Rules.padded_batch(T, a), Rules.padded_batch(T, b), options...)
        return Rules.cropped(room, size(dest))
    end
    eltype(a) <: Real && eltype(b) <: Real && return part(a, b)
    (ar, ai), (br, bi) = reim(a), reim(b)
    return complex.(part(ar, br) .- part(ai, bi), part(ar, bi) .+ part(ai, br))
end

@rule function NNlib.conv!(
    y::Numbers{N}, x::Numbers{N}, w::Numbers{N}, dims::DenseConvDims; alpha::Number = true, beta::Number = false,
) where {N}
    holds_sums(y, x, w) || return by_loops(NNlib.conv!, y, x, w, dims, alpha, beta)
    check_convolution(x, w, y, dims)
    return blend!(y, convolved(Rules.convolve!, y, x, w, dims), alpha, beta)
end

@rule function NNlib.∇conv_data!(
    dx::Numbers{N}, dy::Numbers{N}, w::Numbers{N}, dims::DenseConvDims; alpha::Number = true, beta::Number = false,
) where {N}
    holds_sums(dx, dy, w) || return by_loops(NNlib.∇conv_data!, dx, dy, w, dims, alpha, beta)
    check_convolution(dx, w, dy, dims)
    return blend!(dx, convolved(Rules.convolve_input!, dx, dy, conj(w), dims), alpha, beta)
end

@rule function NNlib.∇conv_filter!(
    dw::Numbers{N}, x::Numbers{N}, dy::Numbers{N}, dims::DenseConvDims; alpha::Number = true, beta::Number = false,
) where {N}
    holds_sums(dw, x, dy) || return by_loops(NNlib.∇conv_filter!, dw, x, dy, dims, alpha, beta)
    check_convolution(x, dw, dy, dims)
    return blend!(dw, convolved(Rules.convolve_filter!, dw, conj(x), dy, dims), alpha, beta)
end
