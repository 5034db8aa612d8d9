"Fourier transforms, for which a package such as FFTW would make a plan in C. Here they are the IR's op."
module OffloadAbstractFFTsExt

using AbstractFFTs: AbstractFFTs
using Offload.Primitives: Primitives, static
using Offload.Rules: Hardware, dense, @rule

const Signal = AbstractArray{<:Complex{<:Hardware}}

"The most dimensions that the op takes at once."
const MOST_DIMS = 3

"The op, on the first `count` dimensions."
function fourier(x::Array{T}, is_inverse::Bool, count::Int, real_length::Int) where {T}
    R, gives_reals = real(T), is_inverse && real_length > 0
    dims = (real_length == 0 ? size(x, 1) : is_inverse ? real_length : real_length ÷ 2 + 1, Base.tail(size(x))...)
    (isempty(x) || 0 in dims) && return zeros(gives_reals ? R : Complex{R}, dims)
    numbers = T <: Real ? x : Primitives.recast!(Array{R}(undef, 2, size(x)...), x)
    result = Primitives.op!(Array{R}(undef, gives_reals ? dims : (2, dims...)), :fourier,
                            (is_inverse, count, real_length), numbers)
    return gives_reals ? result : Primitives.recast!(Array{Complex{R}}(undef, dims), result)
end

"The transform of `x` along each of `dims`, as a new array. The first of them has the `real_length`, if there is one."
function transform(x::AbstractArray, dims::Tuple, is_inverse::Bool, real_length::Int = 0)
    if length(dims) > MOST_DIMS
        rest = transform(is_inverse ? x : transform(x, dims[1:1], false, real_length), Base.tail(dims), is_inverse)
        return is_inverse ? transform(rest, dims[1:1], true, real_length) : rest
    end
    isempty(dims) && return copy(dense(eltype(x), x))
    order = (dims..., filter(!in(dims), ntuple(identity, ndims(x)))...)
    return permutedims(fourier(permutedims(dense(eltype(x), x), order), is_inverse, length(dims), real_length),
                       invperm(order))
end

function dimensions(x::AbstractArray, region::Any)::Tuple
    dims = static(Tuple(static(region isa AbstractRange ? region : Tuple(region), "a region")), "a region")
    is_valid = all(d -> 1 <= d <= ndims(x), dims) && allunique(dims)
    return is_valid ? dims : throw(ArgumentError(lazy"cannot transform the dimensions $dims of size $(size(x))"))
end

"`y` without the division that an inverse transform of that `region` has made."
unnormalized(y::AbstractArray, region::Any) = y .* prod(d -> size(y, d), dimensions(y, region); init = 1)

@rule AbstractFFTs.fft(x::Signal, region::Any) = transform(x, dimensions(x, region), false)
@rule AbstractFFTs.ifft(x::Signal, region::Any) = transform(x, dimensions(x, region), true)
@rule AbstractFFTs.bfft(x::Signal, region::Any) = unnormalized(AbstractFFTs.ifft(x, region), region)

@rule AbstractFFTs.fft!(x::Signal, region::Any) = x .= AbstractFFTs.fft(x, region)
@rule AbstractFFTs.bfft!(x::Signal, region::Any) = x .= AbstractFFTs.bfft(x, region)
@rule AbstractFFTs.ifft!(x::Signal, region::Any) = x .= AbstractFFTs.ifft(x, region)

@rule function AbstractFFTs.rfft(x::AbstractArray{<:Hardware}, region::Any)
    dims = dimensions(x, region)
    return transform(x, dims, false, size(x, first(dims)))
end

@rule function AbstractFFTs.irfft(x::Signal, length::Integer, region::Any)
    dims, n = dimensions(x, region), static(Int(length), "the length of a transform")
    AbstractFFTs.brfft_output_size(x, n, dims)
    return transform(x, dims, true, n)
end

@rule function AbstractFFTs.brfft(x::Signal, length::Integer, region::Any)
    return unnormalized(AbstractFFTs.irfft(x, length, region), region)
end

end
