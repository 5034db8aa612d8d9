# Sorting and selection by keys, with the kernel and with StableHLO's op.

both_ways(f, inputs; options...) = agrees(f, inputs; exact = true, options...) &&
    agrees(f, inputs; exact = true, kernels = false, options...)

awkward(rng, T, n) =
    shuffle(rng, T[NaN; -NaN; Inf; -Inf; 0.0; -0.0; nextfloat(zero(T)); rand(rng, -3:3, n); randn(rng, n)])
awkward(rng, T::Type{<:Union{Integer,Char}}, n) = shuffle(rng, [rand(rng, T, n); fill(rand(rng, T), 5)])

@testset "each type of key: $T" for T in (Float64, Float32, Float16, Int64, UInt64, UInt32, Int8, Bool, Char)
    @test both_ways(x -> (sort(x), sort(x; rev = true), sortperm(x), sortperm(x; rev = true)),
                    rng -> (awkward(rng, T, 20),))
end

@testset "orders" begin
    inputs(rng) = (awkward(rng, Float64, 20), rand(rng, 1:4, 47))
    @test both_ways((x, k) -> (sort(x; by = abs), sortperm(k; lt = >), sort(collect(zip(k, x))),
                               sort(k .=> x; by = first, rev = true)), inputs)
    @test both_ways((x, k) -> sort!(reverse(collect(1:47)); order = Base.Order.Perm(Base.Order.Forward, k)), inputs)
    @test both_ways(x -> (sort(x; dims = 1), sort(x; dims = 2, by = abs)), rng -> (randn(rng, Float32, 3, 50),))
    @test loop_count(sortperm, zeros(100)) == 0
end

@testset "keys that differ only in their last bits" begin
    close(rng) = ([1e300; -1e300; 1 .+ eps() .* rand(rng, 0:50, 1000)],)
    @test agrees(x -> (sortperm(x), collect(partialsortperm(x, 400:420))), close; exact = true)
end

@testset "selection, on both sides of a few" for n in (2559, 2560)
    @test both_ways(rng -> (rand(rng, 1.0:500.0, n),)) do x
        return collect(partialsortperm(x, 1:10; rev = true)), partialsort(x, 7), collect(partialsort(x, 100:120)),
            median(x)
    end
    @test agrees(x -> quantile(x, (0.1, 0.5)), rng -> (randn(rng, n),))
end

@testset "a column that threads share" for n in (2^16 - 1, 2^16 + 3)
    @test agrees(x -> (sort(x), sortperm(x)), rng -> (rand(rng, Float32, n),); exact = true, seeds = 1:1)
end

@testset "a length that depends on the data" begin
    inputs(rng) = ([NaN; randn(rng, 300)], rand(rng, (-3.0, 0.0, 2.0)))
    @test both_ways((x, least) -> (kept = filter(!<(least), x); (sort(kept), sortperm(kept; rev = true))), inputs;
                    seeds = 1:6)
end

@test differentiates(x -> dot(sort(x), 1:30) + median(x), rng -> (randn(rng, 30),))
