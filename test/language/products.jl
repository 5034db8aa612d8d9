# Matrix products.

"Inputs of the given sizes. Integers are drawn from their whole range, so that products wrap around."
operands(T, sizes...) = rng -> map(dims -> T <: Integer ? rand(rng, T, dims) : randn(rng, T, dims), sizes)

# LinearAlgebra has methods of its own for 2×2 and 3×3.
@testset "sizes that are only bounded" begin
    f(a, keep, y) = (a[:, keep] * a[:, keep]', a'[keep, :] * y)
    @test agrees(f, rng -> (randn(rng, 3, 6), rand(rng, Bool, 6), randn(rng, 3)))
end

@testset "$m×$k times $k×$n" for (m, k, n) in ((1, 1, 1), (2, 2, 2), (3, 3, 3), (17, 40, 9), (4, 0, 3), (0, 4, 3))
    @test agrees(*, operands(Float32, (m, k), (k, n)))
    @test agrees(*, operands(Float32, (m, k), (k,)))
end

@testset "elements of type $T" for T in (Float64, ComplexF32, Int64, UInt8, Bool)
    @test agrees((a, b, x) -> (a * b, a * x), operands(T, (6, 7), (7, 5), (7,)))
end

@testset "two element types" begin
    @test agrees(*, rng -> (randn(rng, Float32, 6, 7), randn(rng, 7, 5)))
    @test agrees(*, rng -> (randn(rng, Float32, 6, 7), rand(rng, -9:9, 7)))
    @test agrees(*, rng -> (randn(rng, ComplexF64, 6, 7), randn(rng, 7, 5)))
end

@testset "adjoints and transposes of $T" for T in (Float32, ComplexF32)
    @test agrees((a, b) -> (a' * b, transpose(a) * b, a * b', a' * a, a * a'), operands(T, (7, 6), (7, 6)))
    @test agrees((a, x) -> (a' * x, x' * a, x' * x, transpose(x) * x, x * x', dot(x, x)), operands(T, (7, 6), (7,)))
end

@testset "views and chains" begin
    @test agrees((a, b) -> @views(a[2:5, 1:2:end] * b[1:4, :]), operands(Float32, (7, 8), (7, 6)))
    @test agrees((a, b, x) -> (a * b * x, 2 * a * b), operands(Float32, (6, 7), (7, 5), (5,)))
end

@testset "mul!" begin
    matrices = operands(Float32, (6, 5), (6, 7), (7, 5))
    @test agrees(mul!, matrices)
    @test agrees(mul!, operands(Float32, (6,), (6, 7), (7,)))
    @test agrees(mul!, rng -> (matrices(rng)..., randn(rng, Float32), randn(rng, Float32)))
    @test agrees((c, a, b) -> mul!(view(c, :, 2:3), a, view(b, :, 1:2)), matrices)
    # A zero β overwrites the destination, and does not multiply it.
    @test agrees(mul!, rng -> (fill(NaN32, 6, 5), matrices(rng)[2:3]..., 2.0f0, 0.0f0))
    @test_throws ArgumentError Offload.compile(a -> mul!(a, a, a), ones(Float32, 4, 4))
end

@testset "the dense kernel" begin
    layer(w, x, b) = max.(w * x .+ b, 0.0f0)
    inputs = operands(Float32, (770, 801), (801, 3), (770,))
    @test occursin("offload_dense", Offload.code_stablehlo(layer, inputs(Xoshiro(1))...))
    @test agrees(layer, inputs)
    @test agrees(layer, inputs; kernels = false)
end

@testset "a loop of $iterations iterations through the same weights" for iterations in (7, 8)
    recur(W, x) = (for _ in 1:iterations; x = tanh.(W[:, 1:70] * x[1:70, :] ./ 70); end; x)
    @test agrees(recur, operands(Float32, (75, 80), (75, 19)))
end

@testset "$(join(dims, " by ")) weights on $count vectors, either way round" for (dims, count) in (
    ((63, 70), 13), ((64, 70), 12), ((64, 70), 13), ((70, 64), 256), ((70, 64), 257), ((512, 512), 13),
    ((512, 513), 13),
)
    both(W, x, y) = (max.(W * x .+ y[:, 1], 0), W' * y)
    @test agrees(both, operands(Float32, dims, (dims[2], count), (dims[1], count)); seeds = 1:2)
end

@testset "a large product that is computed last" begin
    for n in (2047, 2048)
        inputs(rng) = randn(rng, Float32, n, 2), randn(rng, Float32, 2048, 2)
        @test agrees((a, b) -> (a * b', sum(a .* 2; dims = 1)), inputs; seeds = 1:2)
    end
end

@testset "a $rows by $columns matrix on one vector, either way round" for (rows, columns) in ((767, 800), (768, 801))
    both(W, x, y) = (max.(W * x .+ y, 0), W' * y)
    @test agrees(both,
                 rng -> (randn(rng, Float32, rows, columns), randn(rng, Float32, columns), randn(rng, Float32, rows)))
end

@testset "a product with either of two arrays is one product" begin
    layer(W, x, p) = W * (p > 0 ? x .* p : x)
    inputs(rng) = (randn(rng, 40, 50), randn(rng, 50, 3), randn(rng))
    @test agrees(layer, inputs; seeds = 1:6)
    @test count("dot_general", Offload.code_stablehlo(layer, inputs(Xoshiro(1))...; kernels = false)) == 1

    loss(W, x, p) = sum(abs2, layer(W, x, p))
    @test differentiates(loss, inputs; seeds = 1:4)
    @test count("dot_general", Offload.code_stablehlo(Offload.gradient, loss, inputs(Xoshiro(1))...; kernels = false)) == 3
end
