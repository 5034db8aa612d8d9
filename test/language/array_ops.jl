# The general operations of `Ops`: natively against their definitions, and compiled against native Julia.

@testset "batched_mul" begin
    inputs(rng) = (randn(rng, 2, 3, 4, 2), randn(rng, 3, 5, 4), rand(rng, Complex{Int32}, 5, 1))
    a, b, _ = inputs(Xoshiro(1))
    @test Ops.batched_mul(a, b) ≈ stack(a[:, :, i, j] * b[:, :, i] for i in 1:4, j in 1:2)
    f(a, b, c) = (Ops.batched_mul(a, b), Ops.batched_mul(b, c))
    @test agrees(f, inputs)
    @test !has_loop(f, inputs(Xoshiro(1))...)
    @test_throws DimensionMismatch Ops.batched_mul(a, a)
    @test_throws DimensionMismatch Ops.batched_mul(a, ones(3, 5, 3))
end

@testset "pad" begin
    @test Ops.pad([1, 2, 3], (2, -1)) == [0, 0, 1, 2]
    @test Ops.pad([1 2; 3 4], (0, 1, -1, 0); interior = (0, 2), value = 9) == [9 9 2; 9 9 4; 9 9 9]
    @test Ops.pad([1, 2], (-3, 4)) == [0, 0, 0]
    f(x, value) = (Ops.pad(x, 1), Ops.pad(x, (-1, 2, 1, -3); interior = (1, 2), value))
    @test agrees(f, rng -> (randn(rng, 3, 4), randn(rng)); exact = true)
    @test !has_loop(f, ones(3, 4), 1.0)
    @test_throws ArgumentError Ops.pad([1], 0; interior = -1)
    @test_throws DimensionMismatch Ops.pad([1], -1)
end

@testset "dynamic slices" begin
    @test [Ops.dynamic_slice(10:10:40, i, 2) for i in (typemin(Int), 2, 9)] == [[10, 20], [20, 30], [30, 40]]
    @test Ops.dynamic_update_slice!(zeros(Int, 2, 3), [1, 2], (5, 2)) == [0 1 0; 0 2 0]
    f(x, from, to) = Ops.dynamic_update_slice!(x, Ops.dynamic_slice(x, from, (2, 3)), to)
    start(rng) = (rand(rng, -2:8), rand(rng, -2:8))
    @test agrees(f, rng -> (randn(rng, 5, 6), start(rng), start(rng)); seeds = 1:10, exact = true)
    @test !has_loop(f, ones(5, 6), (1, 1), (1, 1))
    @test_throws DimensionMismatch Ops.dynamic_slice([1, 2], 1, 3)
    @test_throws DimensionMismatch Ops.dynamic_slice([1 2], (1,), (1, 1))
end

@testset "gather and scatter!" begin
    @test Ops.gather([1 2 3; 4 5 6], [3, 0, 9]) == [3 1 3; 6 4 6]
    @test Ops.gather([1 2 3; 4 5 6], [(2, 1), (1, 3)]) == [4, 3]
    @test Ops.scatter!(+, zeros(Int, 3), [10, 20, 30, 40], [3, 1, 3, 0]) == [20, 0, 40]
    @test Ops.scatter!(-, zeros(Int, 2, 2), [1, 2, 3], CartesianIndex.([1, 3, 1], [2, 1, 2])) == [0 -4; 0 0]
    inputs(rng) = (randn(rng, 2, 4), rand(rng, 0:5, 3, 4), [(rand(rng, 0:3), rand(rng, 1:4)) for _ in 1:9])
    shuffle_with(op) = (x, columns, places) -> begin
        Ops.scatter!(op, x, Ops.gather(x, reverse(columns)), columns)
        Ops.scatter!(op, view(x, :, 2:4), Ops.gather(x, places), places)[1]
    end
    @test all(op -> agrees(shuffle_with(op), inputs), (max, (old, new) -> new))
    @test !has_loop(shuffle_with(+), inputs(Xoshiro(1))...)
    @test_throws DimensionMismatch Ops.scatter!(+, zeros(2, 3), zeros(3), [1, 2, 3])
    @test_throws DimensionMismatch Ops.gather([1, 2], [(1, 1)])
end

@testset "reduce_window" begin
    @test Ops.reduce_window(+, [1, 2, 3, 4], 2; init = 0.5, dilation = 2) == [4.5, 6.5]
    @test Ops.reduce_window(min, [3, 1, 4, 5], 3; init = 9, pad = 1) == [1, 1, 1, 4]
    slide(op) = (x, init) -> Ops.reduce_window(op, x, (2, 3); init, stride = (2, 1), pad = 1, dilation = (1, 2))
    @test all(op -> agrees(slide(op), rng -> (randn(rng, 5, 6), randn(rng))), (+, (a, b) -> 2a - b))
    @test !has_loop(slide(+), ones(5, 6), 0.0)
    @test_throws DimensionMismatch Ops.reduce_window(+, [1], 2; init = 0)
end

@testset "top_k" begin
    @test Ops.top_k([3, 9, 4, 9], 3) == ([9, 9, 4], [2, 4, 3])
    @test Ops.top_k([1 3 2; 6 5 4], 2; dims = 2) == ([3 2; 6 5], [2 3; 1 2])
    inputs(rng) = (rand(rng, [NaN, -NaN, 0.0, -0.0, 1, -2, -Inf], 3, 9), rand(rng, 0x00:0x03, 70))
    f(x, y) = (Ops.top_k(x, 8; dims = 2), Ops.top_k(y, 2), Ops.top_k(y, 66))
    @test agrees(f, inputs; exact = true)
    @test_throws ArgumentError Ops.top_k([1], 2)
    @test_throws ArgumentError Ops.top_k([1], 1; dims = 2)
end
