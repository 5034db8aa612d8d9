# Sizes are on both sides of 8 elements, up to which integers are left to Base's own loop.

floats(dims...) = rng -> (randn(rng, dims),)

@testset "whole arrays of size $dims" for dims in ((1,), (8,), (9,), (40, 30))
    @test agrees(x -> (sum(x), prod(x), maximum(x), minimum(x), extrema(x)), floats(dims...))
    @test agrees(x -> (sum(abs2, x), maximum(abs, x), mapreduce(sin, +, x), mean(x)), floats(dims...))
    @test agrees(x -> (count(>(0), x), any(x .> 2), all(x .> -2), sum(x .> 0)), floats(dims...))
end

@testset "dims = $dims" for dims in (1, 2, 3, 4, (1, 3), (1, 2, 3))
    f(x) = (sum(x; dims), maximum(x; dims), prod(abs, x; dims), mean(x; dims))
    @test agrees(f, floats(2, 1, 3))
    @test agrees(f, floats(5, 4, 3))
end

@testset "more with dims" begin
    softmax(x) = (e = exp.(x .- maximum(x; dims = 1)); e ./ sum(e; dims = 1))
    @test agrees(softmax, rng -> (randn(rng, Float32, 10, 7),))
    @test agrees(x -> (any(x .> 1; dims = 1), all(>(-1), x; dims = 2), count(>(0), x; dims = 2)), floats(9, 5))
    @test agrees(x -> (var(x; dims = 1), std(x), dropdims(minimum(x; dims = 2); dims = 2)), floats(9, 5))
    @test agrees((y, x) -> sum!(y, x), rng -> (randn(rng, 9), randn(rng, 9, 5)))
    @test agrees(x -> (sum(x'; dims = 1), maximum(@view x[2:2:end, :]; dims = 2)), floats(9, 5))
end

@testset "init, with $n elements" for n in (0, 3, 40)
    # Quarters add exactly, so it does not matter in which precision Julia chooses to add them.
    with_init(rng) = (rand(rng, -9:9, n, 2) ./ 4.0f0, randn(rng, Float32))
    @test agrees((x, init) -> (sum(x; init), maximum(x; init), reduce(min, x; init)), with_init)
    @test agrees((x, init) -> (sum(x; dims = 1, init), maximum(x; dims = 1, init)), with_init)
    @test agrees((x, _) -> (sum(x; init = 0.0), sum(x; init = 1), sum(x; dims = 1, init = 0.0)), with_init)
end

@testset "empty arrays" begin
    @test agrees(x -> (sum(x), prod(x), sum(x; dims = 1), sum(x; dims = 2), any(x .> 0)), floats(0, 3))
    @test_throws ArgumentError Offload.compile(maximum, Float64[])
end

@testset "NaN, infinity and signed zero, in $n elements" for n in (2, 8, 9, 100)
    f(x) = (sum(x), maximum(x), minimum(x), sum(x; dims = 1), maximum(x; dims = 1), minimum(x; dims = 1))
    program = Offload.compile(f, zeros(n))
    for (most, one) in ((1.0, NaN), (-0.0, 0.0), (0.0, -0.0), (-0.0, -0.0), (Inf, -Inf), (-Inf, -Inf)), at in (1, n)
        x = setindex!(fill(most, n), one, at)
        @test isequal(program(x), f(x))
    end
end

@testset "$n integers of type $T" for T in (Bool, Int8, UInt8, Int64, UInt64), n in (8, 9, 50)
    f(x) = (sum(x), prod(x), maximum(x), minimum(x), reduce(+, x), reduce(xor, x), sum(x; dims = 1))
    @test agrees(f, rng -> (rand(rng, T, n),))
end

@testset "other operators and elements, with $n elements" for n in (5, 40)
    @test agrees(x -> (foldl(-, x), foldr(-, x), foldl((a, b) -> a / 2 + b, x; init = 0)), floats(n); exact = true)
    @test agrees(x -> (argmax(x), findmin(x), cumsum(x), sum(v^2 for v in x)), floats(n))
    @test agrees(z -> (sum(z), prod(z), sum(abs2, z)), rng -> (randn(rng, ComplexF32, n),))
end

@testset "long searches and running sums take no loop" begin
    searches(x) = findmax(x), findmin(x), argmax(vec(x))
    for values in ([0.0, -0.0], Float32[-Inf, 1, NaN, -NaN], [typemin(Int), 0, 1])
        @test agrees(searches, rng -> (rand(rng, values, 9, 8),); exact = true)
    end
    @test agrees(x -> (cumsum(x), cumsum!(x, x)), rng -> (rand(rng, -9.0:9.0, 1237),); exact = true)
    @test !has_loop(x -> argmax(cumsum(x)), ones(Float32, 50_000))
end

@testset "the reductions in a neural network take no loop" begin
    function statistics(x)
        lazy = Broadcast.instantiate(Broadcast.broadcasted(-, x, 1))
        return var(x; dims = (1, 3)), std(x; dims = 2, corrected = false), sum(abs2, lazy),
               rmul!(lmul!(2, copy(x)), 0.5)
    end
    searches(x) = findmax(x; dims = 1), findmin(x; dims = (2, 3)), argmax(vec(x); dims = 1),
                  any(isnan, x), all(isfinite, x)
    @test agrees(statistics, rng -> (randn(rng, 4, 9, 3),))
    for values in ([0.0, -0.0, -Inf, 1, NaN], Float32[0.0, -0.0], [typemin(Int), 0, 1], UInt8[0, 255])
        @test agrees(searches, rng -> (rand(rng, values, 3, 2, 2),); exact = true, seeds = 1:8)
    end
    @test !has_loop(x -> (statistics(x), searches(x)), ones(4, 9, 3))
end

@testset "a variance has no loop" begin
    @test !has_loop(x -> std(x; dims = 2), ones(Float32, 40, 50))
end
