# The routines that LAPACK computes on a CPU, whose results are Julia's with their signs, and their portable
# definitions.

const SMALL = Offload.Rules.SMALL_ORDER

square(rng, T, n) = randn(rng, T, n, n)
positive(rng, T, n) = (a = square(rng, T, n); Matrix(Hermitian(a'a + I)))
low_rank(rng, m, n, r) = Float64.(rand(rng, -4:4, m, r) * rand(rng, -4:4, r, n))
calls(f, args...) = count_ops(:custom_call, f, args...) > 0
portable(f, args...) = Offload.compile(f, args...; kernels = false)

@testset "on both sides of the size that calls a library: $T, $n" for (T, n) in ((Float64, SMALL), (Float64, SMALL + 1),
                                                                                 (ComplexF32, 40))
    @test calls(lu, zeros(T, n, n)) == (n > SMALL)
    inputs(rng) = (square(rng, T, n) + n * I, positive(rng, T, n), randn(rng, T, n, 3))
    function solves(a, s, b)
        f, c, q = lu(a), cholesky(Hermitian(s, :L)), qr(a)
        return f, f' \ b, transpose(f) \ b, a \ b[:, 1], inv(a), logabsdet(a), Matrix(c.L), c \ b, inv(c), q.R,
            q.Q' * b,
               b' * q.Q, b' / UpperTriangular(a), UnitLowerTriangular(a)' * b, inv(LowerTriangular(a)), tril(a) \ b
    end
    @test agrees(solves, inputs)
    @test agrees(solves, inputs; kernels = false, seeds = 1:1)
    @test agrees((a, b) -> (a \ b, a' \ b[1:5], lq(a).L, Matrix(lq(a').Q)),
                 rng -> (randn(rng, T, n, 5), randn(rng, T, n)))
end

@testset "failures are Julia's" begin
    n = 2SMALL
    singular, indefinite = [square(Xoshiro(1), Float64, n)[:, 2:end] zeros(n)],
        Matrix(Diagonal([ones(20); -ones(n - 20)]))
    caught(f) = a -> try f(a); 0 catch e; e isa ArgumentError ? -1 : e.info end
    for (f, a) in ((a -> a \ ones(n), singular), (inv, fill(NaN, n, n)), (cholesky, indefinite),
                   (eigvals, fill(Inf, n, n)))
        @test Offload.compile(caught(f), a)(a) == portable(caught(f), a)(a) == caught(f)(a) != 0
    end
    @test agrees(\, rng -> (low_rank(rng, 30, 20, rand(rng, (0, 3, 20))), randn(rng, 30)); seeds = 1:6)
end

@testset "a routine in a branch that is not taken, or in lanes" begin
    @test agrees(a -> all(isfinite, a) ? svdvals(a)[1] + eigmax(Symmetric(a)) : 0.0,
                 rng -> (rand(rng, (1.0, 2.0, NaN), 2, 2),); seeds = 1:8)
    @test agrees(a -> [eigvals(Symmetric(a[:, :, k]))[1] for k in axes(a, 3)], rng -> (randn(rng, 3, 3, 500),))
    each_column(a, b) = (f = lu(a); Offload.batch(x -> f \ x, b))
    inputs = (square(Xoshiro(1), Float64, 20), randn(Xoshiro(2), 20, 7))
    @test Offload.compile(each_column, inputs...)(inputs...) ≈ portable(each_column, inputs...)(inputs...) ≈
        \(inputs...)
end

@testset "a batch of small systems has no arrays of its own" begin
    function solve_each(as, bs)
        xs = similar(bs)
        for k in axes(bs, 2)
            xs[:, k] = as[:, :, k] \ bs[:, k]
        end
        return xs
    end
    function inputs(rng, count)
        as = randn(rng, 3, 3, count)
        as[:, :, 5], as[:, :, 9] = triu(as[:, :, 5]), diagm([1, 2, rand(rng, 0:1)])
        return as, randn(rng, 3, count)
    end
    for count in (200, 300)
        @test agrees(solve_each, rng -> inputs(rng, count); seeds = 1:4)
    end
end

@testset "eigenvectors and singular vectors have LAPACK's signs: $T" for T in (Float64, ComplexF64)
    @test agrees(rng -> (square(rng, T, 7), positive(rng, T, 7))) do a, b
        h = Hermitian(a, :L)
        return eigen(h), eigen(h; alg = LinearAlgebra.DivideAndConquer()), eigen(h, 2:3), eigvals(h, -1, 1),
               eigen(Hermitian(a), Hermitian(b)), svd(a[:, 1:4]), svd(a[1:3, :]; full = true), eigen(a), schur(a)
    end
    @test agrees(rng -> (square(rng, T, 5), square(rng, T, 5))) do a, b
        f = schur(a)
        return eigen(a, b), schur(a, b).S, ordschur(f, real.(f.values) .< 0).T, Matrix(hessenberg(a).Q),
            cond(UpperTriangular(a), 1)
    end
    @test agrees(rng -> (square(rng, T, 6), positive(rng, T, 6), randn(rng, T, 6))) do a, s, x
        f, rook, pivoted = bunchkaufman(Hermitian(a)), bunchkaufman(Symmetric(a, :L), true), cholesky(s, RowMaximum())
        return f.ipiv, f \ x, inv(f), f.U, f.D, rook \ x, rook.L, Matrix(pivoted.U), pivoted.p, pivoted \ x
    end
end

@test agrees((dv, ev) -> (eigen(SymTridiagonal(dv, ev)), eigmax(SymTridiagonal(dv, ev))),
             rng -> (randn(rng, 9), randn(rng, 8)))

@testset "functions of a general matrix" begin
    inputs(rng) = (square(rng, Float64, 4) + rand(rng, (0, 5)) * I, square(rng, Float64, 4))
    @test agrees((a, c) -> (sqrt(a), log(a), log(UpperTriangular(a)), lyap(a, c), sylvester(a, c, c')), inputs; seeds =
                 1:4)
    @test agrees(sqrt, rng -> (first(inputs(rng)),); kernels = false, seeds = 1:4)
end

@testset "the portable Hermitian eigenvalues" begin
    for (T, n) in ((Float64, 12), (ComplexF64, 7))
        program = portable(a -> eigen(Hermitian(a)), zeros(T, n, n))
        for a in (square(Xoshiro(1), T, n), ones(T, n, n), zeros(T, n, n), square(Xoshiro(2), T, n) * 1e200)
            values, vectors = program(a)
            @test values ≈ eigvals(Hermitian(a))
            @test vectors'vectors ≈ I
            @test vectors * Diagonal(values) * vectors' ≈ Hermitian(a)
        end
        penalized = Matrix{T}(SymTridiagonal([1e20; fill(2.0, n - 1)], fill(-1.0, n - 1)))
        @test program(penalized).values[1:4] ≈ eigvals(Hermitian(penalized[2:end, 2:end]))[1:4]
    end
end

@testset "the portable general eigenvalues and Schur form" begin
    program = portable(b -> (LAPACK.geevx!('B', 'N', 'V', 'N', copy(b)), schur(b), lyap(b - 99I * norm(b), one(b))),
                       zeros(5, 5))
    a, cycle = square(Xoshiro(1), Float64, 5), circshift(Matrix(1.0I, 5, 5), 1)
    stiff = cat([-1e17 0 0; 1 -0.1 1; 0 -1 -0.1], [1 2; 3 4]; dims = (1, 2))
    for b in (a, 1e100a, triu(a), cycle, I + tril(cycle), a - a', stiff, a .* 1e3 .^ ((1:5) .- (1:5)'))
        (_, re, im, _, v), f, x = program(b)
        @test all(minimum(abs, complex.(re, im) .- λ) <= 1e-8 * abs(λ) + 1e-14 for λ in eigvals(b))
        # In LAPACK's packed form, a conjugate pair is a 2×2 block.
        @test b * v ≈ v * Tridiagonal(min.(im[2:end], 0), re, max.(im[1:(end - 1)], 0))
        @test norm(v)^2 ≈ count(>=(0), im)
        @test f.Z * f.T * f.Z' ≈ b && f.Z'f.Z ≈ I && count(!iszero, tril(f.T, -1)) == count(>(0), imag(f.values))
        @test x ≈ lyap(b - 99I * norm(b), one(b))
    end
    @test_throws ArgumentError program(fill(NaN, 5, 5))
end

@testset "the portable singular values" begin
    for (T, m, n, full) in ((Float64, 12, 8, false), (Float32, 7, 9, true))
        program = portable(full ? a -> svd(a; full = true) : svd, zeros(T, m, n))
        for a in (randn(Xoshiro(1), T, m, n), T.(low_rank(Xoshiro(1), m, n, 2)), zeros(T, m, n))
            f = program(a)
            @test f.S ≈ svdvals(a)
            @test f.U'f.U ≈ I && f.Vt * f.Vt' ≈ I
            @test f.U * Diagonal(f.S) * f.Vt[1:min(m, n), :] ≈ a
        end
    end
    @test agrees(a -> (pinv(a), rank(a)), rng -> (low_rank(rng, 9, 7, 3),))
    @test agrees((a, x) -> svd(a) \ x, rng -> (randn(rng, 6, 4), randn(rng, 6)))
end

@testset "what only a CPU's library has" begin
    indefinite(a) = bunchkaufman(Symmetric(a)) \ ones(3)
    a = square(Xoshiro(1), Float64, 3)
    message = message_of(() -> portable(indefinite, a))
    @test occursin("Bunch-Kaufman", message) && occursin("in indefinite at", message)
    @test occursin("sytr", message_of(() -> Offload.gradient(sum ∘ indefinite, a)))
    mktempdir() do folder
        path = joinpath(folder, "program.offload")
        Offload.save(path, Offload.compile(indefinite, a))
        @test Offload.load(path)(a) ≈ indefinite(a)
        @test_throws "only on one CPU device" Offload.export_stablehlo("$path.mlir", Offload.compile(indefinite, a))
        Offload.save(path, Offload.compile(b -> svd(b).U, a))
        @test Offload.load(path)(a) ≈ svd(a).U
        Offload.save(path, portable(b -> svd(b).U, a))
        @test abs.(Offload.load(path)(a)) ≈ abs.(svd(a).U)
    end
end

@testset "a matrix times its own adjoint" begin
    for (T, m, n) in ((Float64, 128, 127), (Float64, 128, 128), (ComplexF32, 130, 140))
        @test agrees(a -> (a' * a, a * a', a * transpose(a)), rng -> (randn(rng, T, m, n),); seeds = 1:1)
    end
end

@testset "complex products on both sides of the size from which BLAS computes them" begin
    products(a, b, x) = (a * b, a * x, transpose(b) * a', mul!(copy(x), b, a * x, 2im, 3), view(a, :, :) * real(b))
    for (T, m) in ((ComplexF64, 63), (ComplexF64, 64), (ComplexF32, 70))
        inputs(rng) = (randn(rng, T, m, 64), randn(rng, T, 64, m), randn(rng, T, 64))
        @test agrees(products, inputs; seeds = 1:2)
        m == 64 || continue
        arguments = inputs(Xoshiro(1))
        @test all(portable(products, arguments...)(arguments...) .≈ products(arguments...))
        a, _, x = arguments
        @test only(Offload.gradient(y -> sum(abs2, a * y), x)) ≈ 2a' * (a * x)
    end
end
