square(rng, T = Float64, n = 9) = randn(rng, T, n, n)
positive(rng, T = Float64, n = 9) = (a = square(rng, T, n); Matrix(Hermitian(a'a + I)))
low_rank(rng, m, n, r) = Float64.(rand(rng, -4:4, m, r) * rand(rng, -4:4, r, n))

@testset "vector routines" begin
    @test agrees(rng -> (randn(rng, 3, 4), randn(rng, 12), randn(rng), randn(rng, ComplexF64, 5))) do x, y, α, z
        axpby!(α, vec(x), 2, axpy!(α, x, y))
        return rmul!(y, α), lmul!(2, x), transpose(z) * z, BLAS.nrm2(y), BLAS.asum(z)
    end
    @test agrees((x, y) -> axpy!(0, x, y), rng -> ([NaN, 1.0], randn(rng, 2)))
end

@testset "triangular matrices" begin
    @test agrees(rng -> (square(rng) + 4I, randn(rng, 9), randn(rng, 2, 9))) do a, x, b
        u, l = UpperTriangular(a), UnitLowerTriangular(a)
        return u \ x, l' \ x, b / u, u * x, b * l, l * b', inv(u) * x, Matrix(u), triu(a, 1)
    end
    @test agrees((a, b) -> b / LowerTriangular(a)', rng -> (square(rng, ComplexF64) + 4I, square(rng, ComplexF64)))
    @test agrees((a, x) -> UpperTriangular(a) \ x, rng -> ([1.0 2; 0 rand(rng, 0:1)], randn(rng, 2)))
end

@testset "LU" begin
    @test agrees(rng -> (square(rng), randn(rng, 9))) do a, x
        f = lu(a)
        return f, f' \ x, inv(f), logdet(Symmetric(a'a)), f \ (im * x)
    end
    @test agrees(lu, rng -> (randn(rng, ComplexF64, 7, 9),))
    cases = [[1.0 2; 2 4], [1.0 0; 5 0], [0.0 0; 5 1], [1.0 0; 3 2], [2.0 0; 0 0], [1 Inf; 0 2], [NaN 0; 0 2]]
    for f in (inv, det)
        program = Offload.compile(f, cases[1])
        for a in cases
            @test same(outcome(f, (a,)), outcome(program, (a,)))
        end
        f === inv && @test_throws ArgumentError program([NaN 1; 1 1])
    end
    @test agrees(a -> lu(a; check = false), rng -> ([1.0 2 3; 2 4 1; 4 8 0],))
end

@testset "Cholesky" begin
    @test agrees(rng -> (positive(rng), randn(rng, 9))) do a, x
        f = cholesky(a)
        return f, f \ x, logdet(f), inv(f), f.L * x
    end
    @test agrees((a, b) -> cholesky(Hermitian(a, :L)) \ b, rng -> (positive(rng, ComplexF64), square(rng, ComplexF64)))
    @test agrees(a -> cholesky(Symmetric(a); check = false).info, rng -> (square(rng) + 3I,))
    @test agrees(cholesky, rng -> ([1.0 2; 2 1],))
end

@testset "QR and least squares" begin
    @test agrees(rng -> (randn(rng, ComplexF64, 9, 7), randn(rng, ComplexF64, 9))) do a, x
        f = qr(a)
        return f.R, f \ x, a' * f.Q
    end
    @test agrees(a -> qr(a, ColumnNorm()), rng -> (randn(rng, 7, 9),))
    @test agrees(\, rng -> (low_rank(rng, 9, 7, rand(rng, (0, 3, 7))), randn(rng, 9)); seeds = 1:6)
    @test agrees(\, rng -> (randn(rng, 7, 9), randn(rng, 7, 2)))
    two_blocks = randn(Xoshiro(1), 50, 40)
    on_host = Offload.compile(qr, two_blocks)(two_blocks)
    @test on_host.Q * on_host.R ≈ two_blocks
end

@testset "matrix exponential" begin
    program = Offload.compile(exp, zeros(3, 3))
    a = square(Xoshiro(1), Float64, 3)
    for b in (a, 1e-3a, 20a, a + a', triu(a), diagm([-Inf, 1, 2]), [0 1e9 0; 1e-9 0 1; 0 1 0], fill(NaN, 3, 3))
        @test same(outcome(exp, (b,)), outcome(program, (b,)))
    end
    @test issymmetric(program(a + a'))
end

@testset "copying into a matrix that has an undefined field" begin
    @test agrees((d, e) -> tril(SymTridiagonal(d, e), -1), rng -> (rand(rng, 5), rand(rng, 4)))
end
