# AbstractFFTs has no transforms of its own, so these are compared with the definition.

using AbstractFFTs

function dft(x, dims)
    roots(n) = [cispi(-2 * j * k / n) for j in 0:n-1, k in 0:n-1]
    along(y, d) = mapslices(Base.Fix1(*, roots(size(y, d))), y; dims = d)
    return convert(Array{complex(eltype(x))}, foldl(along, dims; init = complex(x)))
end

@testset "$T of size $size along $dims" for (T, size, dims) in (
    (Float64, (1,), 1:1), (ComplexF64, (37,), 1), (ComplexF32, (2048,), 1:1), (Float64, (3, 257), 2),
    (Float32, (6, 5, 70), (3, 1)), (Float64, (8, 9), 1:2), (Float32, (2100, 8), 1), (Float64, (2, 3, 4, 5), 1:4),
)
    x = randn(Xoshiro(1), T, size)
    want = dft(x, dims)
    both(x) = (y = fft(x, dims); (y, ifft(y, dims), bfft!(copy(y), dims)))
    @test same((want, complex(x), complex(x) .* prod(size[[dims...]])), Offload.compile(both, x)(x))
    @test same(want, Offload.compile(fft, x, dims; kernels = false)(x, dims))
    T <: Real || continue
    n = size[first(dims)]
    halves(x) = (y = rfft(x, dims); (y, irfft(y, n, dims)))
    @test same((copy(selectdim(want, first(dims), 1:n÷2+1)), x), Offload.compile(halves, x)(x))
end

@testset "gradients and errors" begin
    x = randn(Xoshiro(2), 48)
    @test only(Offload.gradient(x -> sum(abs2, fftshift(fft(x))), x)) ≈ 2 * 48 * x  # by Parseval's theorem
    for n in (10, 11)
        loss = offload(y -> sum(abs2, irfft(rfft(y) .* complex.(1:6, 2), size(y, 1)) .* axes(y, 1)))
        @test differentiates(loss, rng -> (randn(rng, n, 3),))
    end
    @test_throws ArgumentError Offload.compile(x -> fft(x, 2), x)
end
