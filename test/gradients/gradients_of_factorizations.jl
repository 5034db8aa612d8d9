# The stated derivatives of src/derivatives, where the library computes the values. test/derivatives has the small
# sizes.

weighted(x) = sum(real(x[i]) * sin(i) + imag(x[i]) * cos(i) for i in 1:length(x))
weighted(xs::Tuple) = sum(weighted, xs)
slopes(f, inputs; options...) = differentiates((args...) -> weighted(f(args...)), inputs; options...)

@testset "solves and factorizations: $T" for T in (Float64, ComplexF64)
    system(rng) = (randn(rng, T, 20, 20) + 9I, randn(rng, T, 20, 2))
    @test slopes((a, b) -> (a \ b, lu(a)' \ b, b' / LowerTriangular(a), UpperTriangular(a) * b, inv(a), logabsdet(a)),
                 system)
    @test slopes((a, b) ->
        (c = cholesky(Hermitian(a'a)); (c \ b, inv(c), Matrix(cholesky(Hermitian(a'a), RowMaximum()).U))), system)
    for (m, n) in ((40, 38), (18, 25))
        @test slopes(rng -> (randn(rng, T, m, n), randn(rng, T, m))) do a, b
            f = qr(a)
            return f.R, f.Q' * b, lu(a).factors, a \ b, qr(a, ColumnNorm()) \ b, lq(a).L
        end
    end
end

@test slopes(a -> qr(a).R, rng -> (randn(rng, 30, 20),))
@test slopes(a -> Matrix(cholesky(Symmetric(a + 99I, :L)).L), rng -> (randn(rng, 200, 200),); rtol = 1e-5)

@testset "least squares at a fixed rank" begin
    @test slopes((u, v, b) -> (u * v) \ b, rng -> (randn(rng, 7, 2), randn(rng, 2, 4), randn(rng, 7)))
    @test all(isnan, only(Offload.gradient(a -> sum(qr(a).R), ones(4, 3))))
end

@testset "vectors, with the phases that LAPACK gives them: $T" for T in (Float64, ComplexF64)
    # The squares hide only the signs, which jump from one matrix to the next.
    matrix(rng) = (randn(rng, T, 4, 4),)
    @test slopes(a -> map(x -> x .^ 2, (eigen(Hermitian(a))..., eigen(Hermitian(a, :L), 2:3)...)), matrix)
    @test slopes(a -> (svd(a[:, 1:3])...,), matrix)
    @test slopes(a -> (f = eigen(a); (abs.(f.values), real.(f.values), abs2.(f.vectors), real.(f.vectors .^ 2))),
                 matrix)
end

@testset "generalized eigenvalues, and powers" begin
    pair(rng) = (randn(rng, 4, 4) + 5I, randn(rng, 4, 4))
    @test slopes((a, b) -> sort(abs.(eigvals(a, b))), pair)
    @test slopes((a, _) -> real(LinearAlgebra.schurpow(a, 0.3)), pair; forward = false)
    @test slopes((a, b) -> eigen(a + a' + 0.1b, b'b + I).vectors .^ 2, pair; forward = false)
end

@testset "smooth functions at repeated values" begin
    spectral(f, a) = ((values, vectors) = eigen(Symmetric(a)); vectors * Diagonal(f.(values)) * vectors')
    polar(a) = (f = svd(a); f.U * f.Vt)
    turned(rng, values) = (q = Matrix(qr(randn(rng, 3, 3)).Q); q * Diagonal(values) * q')
    for inputs in (rng -> (Matrix(1.0I, 3, 3),), rng -> (turned(rng, [2, 0.5, 0.5]),))
        @test slopes(a -> (spectral(log, a), polar(a)), inputs; forward = false, rtol = 1e-5)
    end
    @test slopes(a -> spectral(exp, a), rng -> (zeros(3, 3),); forward = false, rtol = 1e-5)
    value, _ = Offload.value_and_gradient(a -> sum(spectral(log, a)), Matrix(1.0I, 3, 3))
    @test value == 0
    @test any(isnan, only(Offload.gradient(a -> sum(eigen(Symmetric(a)).vectors[:, 1]), Matrix(1.0I, 3, 3))))
end

@testset "functions of a general matrix" begin
    matrices = (randn(Xoshiro(1), 3, 3) + 4I, [2.0 1 0; 0 2 1; 0 0 2], Matrix(2.0I, 3, 3))
    inputs(rng) = (copy(matrices[findfirst(==(rng), Xoshiro.(1:3))]), randn(rng, 3, 3))
    @test slopes((a, c) -> (lyap(a, c), sylvester(a, a', c)), inputs; seeds = 1:3)
    @test slopes((a, _) -> real(sqrt(a)), inputs; seeds = 1:3)
    @test slopes((a, _) -> real(log(a)), inputs; seeds = 1:3, forward = false)
end

@testset "a loss whose type depends on the data" begin
    energy(a) = tr(log(Symmetric(a)))
    @test only(Offload.gradient(energy, [2.0 0; 0 4])) ≈ [0.5 0; 0 0.25]
    @test_throws "needs a real number" Offload.gradient(energy, [2.0 0; 0 -4])
end
