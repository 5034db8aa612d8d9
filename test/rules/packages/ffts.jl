# AbstractFFTs has no transforms of its own, so these are compared with the definition.

using AbstractFFTs

function dft(x, dims, sign = -1)
    roots(n) = [cispi(sign * 2 * j * k / n) for j in 0:(n - 1), k in 0:(n - 1)]
    along(y, d) = mapslices(Base.Fix1(*, roots(size(y, d))), y; dims = d)
    return convert(Array{complex(eltype(x))}, foldl(along, dims; init = complex(x)))
end

const FINITE = (:ordinary, :tied)

signal(types) = (wrapped(numbers(types, pick((6, 5), (1, 37), (64, 2))...)),)
transforms(x) = (fft(x, 1:2), bfft(x, 2), ifft(x, 1))
defined(x) = (dft(x, 1:2), dft(x, 2, 1), dft(x, 1, 1) ./ size(x, 1))

function halves(x)
    y = rfft(x, 1:2)
    return y, irfft(y, size(x, 1), 1:2), brfft(y, size(x, 1), 1:2)
end

@case transforms signal((ComplexF64, ComplexF32)) reference = defined flavors = FINITE
@case x -> (fft!(copy(x), 1:2), bfft!(copy(x), 2), ifft!(copy(x), 1)) (
    numbers((ComplexF64, ComplexF32), 6, 5),) reference = defined flavors = FINITE
@case halves signal(BLAS_REALS) flavors = FINITE reference = x -> (
    dft(x, 1:2)[1:(end ÷ 2 + 1), :], Array(x), length(x) .* x)
