# Sorting, masks, dictionaries and random numbers.

@testset "sorting $n elements" for n in (1, 4, 5, 100)
    values(rng) = rand(rng, [NaN, 0.0, -0.0, 1.0, -2.0, 3.5, Inf], n)
    @test agrees(x -> (sort(x), sortperm(x; rev = true), sort(x; by = abs)), rng -> (values(rng),); exact = true)
end

@testset "lengths known only at run time" begin
    @test agrees(x -> sum(x[x .> 0]), rng -> (randn(rng, 70),))
    @test agrees(x -> filter(>(0), x), rng -> (randn(rng, 20),); exact = true)
    @test agrees(x -> foldl((v, a) -> a > 0 ? push!(v, a) : v, x; init = Float64[]), rng -> (randn(rng, 8),))
    @test agrees((x, k) -> sum(x[1:k]), rng -> (randn(rng, 20), rand(rng, 0:20)))
    @test agrees((x, i) -> x[i:(i + 3)], rng -> (randn(rng, 20), rand(rng, 1:22)); seeds = 1:8, exact = true)
end

@testset "dictionaries as configuration" begin
    settings(rng) = Dict(:rate => rand(rng), :decay => rand(rng))
    @test agrees((s, x) -> x .* s[:rate] .+ get(s, :shift, 1.0), rng -> (settings(rng), randn(rng, 3)))
end

@testset "random numbers" begin
    @test agrees(rng -> (rand(rng), randn(rng), rand(rng, 1:10)), rng -> (rng,); seeds = 1:20)

    draws = Offload.compile(() -> (rand(), rand(Float32, 4000), randn(4000)))
    Random.seed!(1)
    one, uniform, normal = draws()
    @test 0 <= one < 1 && all(0 .<= uniform .< 1)
    @test abs(mean(uniform) - 0.5) < 0.03 && abs(mean(normal)) < 0.08 && abs(std(normal) - 1) < 0.06
    @test draws() != (one, uniform, normal)
    Random.seed!(1)
    @test draws() == (one, uniform, normal)
end
