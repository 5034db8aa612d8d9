"""
Fourier transforms, for which a package such as FFTW would make a plan in C. Here they are Cooley and Tukey's algorithm
with a large radix, so that each step is a matrix product.
"""
module OffloadAbstractFFTsExt

using AbstractFFTs: AbstractFFTs
using Offload.Primitives: static
using Offload.Rules: Hardware, dense, @rule

"The longest transform that is one product."
const RADIX = 32

"The longest one that is still a product if it has no factor up to `RADIX`. Longer ones become convolutions."
const LONGEST_PRODUCT = 256

const Signal = AbstractArray{<:Complex{<:Hardware}}

"`exp(sign * 2πi * k / n)`"
root(::Type{T}, sign::Int, k::Int, n::Int) where {T} = T(cispi(2 * sign * (k % n) / n))

"The transform of each row of `x`."
function transform_rows(x::Matrix{T}, sign::Int)::Matrix{T} where {T}
    m, n = size(x)
    q = foldl((found, factor) -> n % factor == 0 ? factor : found, ntuple(identity, Val(RADIX)))
    q == 1 && n > LONGEST_PRODUCT && return convolve_rows(x, sign)
    (q == 1 || q == n) && return x * root.(T, sign, (0:(n - 1)) .* (0:(n - 1))', n)
    p = n ÷ q
    parts = reshape(transform_rows(reshape(x, m * p, q), sign), m, p, q)
    twiddled = parts .* reshape(root.(T, sign, (0:(p - 1)) .* (0:(q - 1))', n), 1, p, q)
    return reshape(transform_rows(reshape(permutedims(twiddled, (1, 3, 2)), m * q, p), sign), m, n)
end

# Bluestein's algorithm: `jk = (j² + k² - (k - j)²) / 2` makes a transform a convolution, which can be padded.
function convolve_rows(x::Matrix{T}, sign::Int)::Matrix{T} where {T}
    m, n = size(x)
    padded = nextpow(2, 2n - 1)
    chirp(k::Int) = root(T, sign, k * k, 2n)
    chirps = transpose(chirp.(0:(n - 1)))
    signal = transform_rows([x .* chirps zeros(T, m, padded - n)], -1)
    response = transform_rows([conj(chirp(min(k, padded - k))) for _ in 1:1, k in 0:(padded - 1)], -1)
    return transform_rows(signal .* response, 1)[:, 1:n] .* chirps ./ padded
end

function dimensions(x::AbstractArray, region::Any)::Tuple
    dims = static(Tuple(static(region isa AbstractRange ? region : Tuple(region), "a region")), "a region")
    is_valid = all(d -> 1 <= d <= ndims(x), dims) && allunique(dims)
    return is_valid ? dims : throw(ArgumentError(lazy"cannot transform the dimensions $dims of size $(size(x))"))
end

"The transform of `x` along each of `dims`, as a new array."
function transform(x::Signal, dims::Tuple, sign::Int)
    return foldl(dims; init = copy(dense(eltype(x), x))) do y, d
        isempty(y) && return y
        before, n = prod(size(y)[1:(d - 1)]; init = 1), size(y, d)
        rows = reshape(permutedims(reshape(y, before, n, :), (1, 3, 2)), :, n)
        reshape(permutedims(reshape(transform_rows(rows, sign), before, :, n), (1, 3, 2)), size(y))
    end
end

@rule AbstractFFTs.fft(x::Signal, region::Any) = transform(x, dimensions(x, region), -1)
@rule AbstractFFTs.bfft(x::Signal, region::Any) = transform(x, dimensions(x, region), 1)

@rule function AbstractFFTs.ifft(x::Signal, region::Any)
    return AbstractFFTs.bfft(x, region) .* AbstractFFTs.normalization(x, dimensions(x, region))
end

@rule AbstractFFTs.fft!(x::Signal, region::Any) = x .= AbstractFFTs.fft(x, region)
@rule AbstractFFTs.bfft!(x::Signal, region::Any) = x .= AbstractFFTs.bfft(x, region)
@rule AbstractFFTs.ifft!(x::Signal, region::Any) = x .= AbstractFFTs.ifft(x, region)

@rule function AbstractFFTs.rfft(x::AbstractArray{<:Hardware}, region::Any)
    halved, others... = dimensions(x, region)
    half = selectdim(transform(complex.(x), (halved,), -1), halved, 1:(size(x, halved) ÷ 2 + 1))
    return transform(half, others, -1)
end

@rule function AbstractFFTs.brfft(x::Signal, length::Integer, region::Any)
    halved, others... = dimensions(x, region)
    n = static(Int(length), "the length of a transform")
    AbstractFFTs.brfft_output_size(x, n, (halved,))
    half = transform(x, others, 1)
    mirrored = conj.(selectdim(half, halved, (n - n ÷ 2):-1:2))
    return real.(transform(cat(half, mirrored; dims = Val(halved)), (halved,), 1))
end

@rule function AbstractFFTs.irfft(x::Signal, length::Integer, region::Any)
    y = AbstractFFTs.brfft(x, length, region)
    return y .* AbstractFFTs.normalization(y, dimensions(x, region))
end

end
