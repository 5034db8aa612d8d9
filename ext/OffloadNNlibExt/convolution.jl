# Convolution and its two gradients. NNlib writes depthwise and transposed convolutions with these.

const Numbers{N} = AbstractArray{<:Union{Machine,Bool,Complex{<:Machine}},N}

function check_convolution(x::AbstractArray, w::AbstractArray, y::AbstractArray, dims::DenseConvDims)::Nothing
    check_images(x, y, dims)
    inputs = NNlib.channels_in(dims) ÷ NNlib.groupcount(dims)
    return check_size("kernel", w, (NNlib.kernel_size(dims)..., inputs, NNlib.channels_out(dims)))
end

"An array like `dest`, filled by one of the three primitives, each of which is linear in `a` and in `b`."
function convolved(primitive::Function, dest::AbstractArray, a::AbstractArray, b::AbstractArray, dims::DenseConvDims)
    T = real(promote_type(eltype(dest), eltype(a), eltype(b)))
    options = (window_of(dims), NNlib.groupcount(dims), NNlib.flipkernel(dims))
    part(a::Numbers, b::Numbers) = primitive(Array{T}(undef, size(dest)), dense(T, a), dense(T, b), options...)
    eltype(a) <: Real && eltype(b) <: Real && return part(a, b)
    (ar, ai), (br, bi) = reim(a), reim(b)
    return complex.(part(ar, br) .- part(ai, bi), part(ar, bi) .+ part(ai, br))
end

@rule function NNlib.conv!(
    y::Numbers{N}, x::Numbers{N}, w::Numbers{N}, dims::DenseConvDims; alpha::Number = true, beta::Number = false,
) where {N}
    check_convolution(x, w, y, dims)
    return blend!(y, convolved(Primitives.convolve!, y, x, w, dims), alpha, beta)
end

@rule function NNlib.∇conv_data!(
    dx::Numbers{N}, dy::Numbers{N}, w::Numbers{N}, dims::DenseConvDims; alpha::Number = true, beta::Number = false,
) where {N}
    check_convolution(dx, w, dy, dims)
    return blend!(dx, convolved(Primitives.convolve_input!, dx, dy, conj(w), dims), alpha, beta)
end

@rule function NNlib.∇conv_filter!(
    dw::Numbers{N}, x::Numbers{N}, dy::Numbers{N}, dims::DenseConvDims; alpha::Number = true, beta::Number = false,
) where {N}
    check_convolution(x, dw, dy, dims)
    return blend!(dw, convolved(Primitives.convolve_filter!, dw, conj(x), dy, dims), alpha, beta)
end
