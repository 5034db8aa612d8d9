using SparseArrays

function scattered(rng, m, n, count)
    places = CartesianIndices((m, n))[randperm(rng, m * n)[1:count]]
    return sparse(getindex.(places, 1), getindex.(places, 2), randn(rng, count), m, n)
end

band(rng, n; T = Float64) = spdiagm(-1 => randn(rng, T, n - 1), 0 => randn(rng, T, n) .+ 5, 2 => randn(rng, T, n - 2))
definite(rng, n) = (e = randn(rng, n - 1); spdiagm(-1 => e, 0 => rand(rng, n) .+ rand(rng, (9, 9, 0)), 1 => e))

"The stored form, which `same` compares whole."
stored(a::SparseMatrixCSC) = (size(a), a.colptr, a.rowval, a.nzval)
stored(x::SparseVector) = (x.nzind, x.nzval)
stored(xs::Tuple) = map(stored, xs)

@testset "assembly" begin
    triplets(rng) = (rand(rng, 1:6, 30), rand(rng, 1:rand(rng, (5, 5, 6)), 30), rand(rng, -1.0:1.0, 30))
    @test agrees_every_way((i, j, v) -> stored((sparse(i, j, v, 6, 5), sparse(i, j, v, 7, 5, max))), triplets; seeds =
                           1:5)
    @test agrees(a -> stored((sparse(a), spdiagm(0 => a[:, 1], -1 => a[1, :]))), rng -> (rand(rng, 0.0:1.0, 5, 4),))
    @test agrees(v -> sparse([1, 3, 3], [2, 2, 4], v), rng -> (randn(rng, 3),))
    @test occursin("sparse(I, J, V, m, n)", sprint(showerror, refusal(sparse, triplets(Xoshiro(1))...)))
end

@testset "arithmetic, on any pattern with so many entries" begin
    pair(rng) = (scattered(rng, 7, 7, 15), scattered(rng, 7, 7, 9), rand(rng, (0.0, 0.5)))
    @test agrees_every_way((a, b, h) ->
        stored((a + b, a - a, I - h * a, a .* b, a / 2, abs.(b), copy(a'), diag(a), diag(a, -1))), pair)
    @test agrees_every_way((a, b, _) -> stored((a * b, a' * a)), pair)
    @test agrees((a, x) -> (a * x, a' * x, x' * a, a * x[:, 1]),
                 rng -> (scattered(rng, 7, 7, 9), [randn(rng, 6, 3); NaN 0 Inf]))
end

@testset "parts, and broadcasts with vectors" begin
    inputs(rng) = (scattered(rng, 7, 7, 15), rand(rng, 0.0:3.0, 7))
    @test agrees((a, _) -> stored((tril(a), triu(a, 2), a[2:5, 3:7], a[:, 4])), inputs)
    @test agrees((a, x) -> (stored((a .* x, x' .* a, x .* diag(a))), Symmetric(a, :L) * x), inputs)
    @test agrees((a, _) -> stored(a .*= 2), inputs)
end

@testset "results that take more room than is likely" begin
    a = scattered(Xoshiro(1), 6, 6, 5)
    @test isequal(offload((a, h) -> h * a)(a, NaN), NaN * a)
    @test Offload.compile(a -> a .+ 1, a)(a) == a .+ 1
    column = sparse(1:60, ones(Int, 60), 1.0:60.0, 60, 60)
    @test Offload.compile(*, column, copy(column'))(column, copy(column')) == column * column'
end

@testset "direct solves" begin
    for matrix in (rng -> band(rng, 12), rng -> definite(rng, 12), rng -> tril(band(rng, 12)),
                   rng -> band(rng, 12; T = ComplexF64))
        @test agrees((a, b) -> (a \ b, a' \ b[:, 1]), rng -> (matrix(rng), randn(rng, 12, 2)); seeds = 1:4)
    end
    @test agrees(\, rng -> (sparse([1, 2, 1, 2], [1, 1, 2, 2], [1.0, 2, 3, rand(rng, 6:7)]), ones(2)); seeds = 1:4)
    @test agrees(rng -> (definite(rng, 12), randn(rng, 12)); seeds = 1:6) do a, b
        f, g = cholesky(Symmetric(a)), lu(a)
        for _ in 1:50
            b = f \ ldiv!(g, b + b)
            b /= norm(b)
        end
        return b, logdet(f), f isa SparseArrays.CHOLMOD.Factor, size(g), Symmetric(a, :L) \ b
    end
    a = definite(Xoshiro(1), 5) + 9I
    @test occursin("as a result", sprint(showerror, refusal(lu, a)))
    @test occursin("made outside", sprint(showerror, refusal(\, cholesky(a), ones(5))))
    @test occursin("parts of", sprint(showerror, refusal(a -> lu(a).p, a)))
    @test_throws "sparse factorization" Offload.compile(\, a, ones(5); kernels = false)
end

@testset "gradients have the matrix's pattern" begin
    a, x = definite(Xoshiro(1), 6) + 9I, randn(Xoshiro(2), 6)
    losses = (
        (a, x) -> sum(abs2, a * x), (a, x) -> sum(abs2, a \ x), (a, x) -> sum(abs2, (a * a - 0.5a') * x),
        (a, x) -> sum(abs2, cholesky(Symmetric(a)) \ x) + sum(lu(a)' \ x),
    )
    for loss in losses
        da, dx = Offload.gradient(loss, a, x)
        dense = Offload.gradient(loss, Matrix(a), x)
        @test da isa SparseMatrixCSC && (da.colptr, da.rowval) == (a.colptr, a.rowval)
        @test da ≈ dense[1] .* (a .!= 0) && dx ≈ dense[2]
        @test Offload.jvp(loss, (a, x), (a, nothing))[2] ≈ dot(da, a)
    end
    # An entry that is zero here is not elsewhere.
    @test only(Offload.gradient(h -> sum((I - h * a) * x), 0.0)) ≈ -sum(a * x)
    @test only(Offload.gradient(d -> sum((a + Diagonal(d) + d[1] * I) * x), zeros(6))) ≈ x + [sum(x); zeros(5)]
end
