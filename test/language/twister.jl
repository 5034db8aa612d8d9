# MersenneTwister has Julia's stream, and ends in Julia's state.

"Whether one executable for `f(rng, args...)` does what Julia does, call after call, on generators at several points."
function follows(f, args...; options...)
    program = Offload.compile(f, MersenneTwister(0), args...; options...)
    return all(((1, 0), (2, 1001), (3, 1002))) do (seed, skipped)
        theirs = MersenneTwister(seed)
        foreach(_ -> rand(theirs), 1:skipped)
        ours = copy(theirs)
        all(_ -> f(theirs, args...) == program(ours, args...) && theirs == ours && repr(theirs) == repr(ours), 1:2)
    end
end

function walk(rng, steps)
    x, k = 0.0, 0
    for _ in 1:steps
        x += rand(rng) < 0.5 ? randn(rng) : randexp(rng) * rand(rng, Float32)
        k += rand(rng, 1:1000) + rand(rng, Bool)
    end
    return x, k
end

@testset "scalars, across refills of both caches" begin
    @test follows(walk, 2500)
    @test follows(rng -> (rand(rng, UInt128), rand(rng, Int8), randperm(rng, 9), bitrand(rng, 70)); kernels = false)
end

@testset "$n elements of $T" for (T, n) in (
    (Float64, 0), (Float64, 383), (Float64, 384), (Float32, 1003), (Float16, 21), (Int, 1001), (UInt8, 70), (Bool, 37),
)
    @test follows(rng -> rand(rng, T, Offload.fixed(n)))
end

@testset "seeding" begin
    noisy(x, seed) = sum(x .* randn(MersenneTwister(seed), length(x)))
    @test agrees(noisy, rng -> (rand(rng, 20), rand(rng, Int) >> rand(rng, (0, 50))); seeds = 1:6)
    @test differentiates(x -> noisy(x, 7)^2, rng -> (rand(rng, 20),))
    scaled(rng, x) = x * randn(rng) * rand(rng, 1:9)
    @test Offload.gradient(scaled, MersenneTwister(1), 2.0)[2] == scaled(MersenneTwister(1), 1.0)
    made = Offload.compile(seed -> (rng = MersenneTwister("a"); rand(rng); Random.seed!(deepcopy(rng), seed)), 1)
    @test made(5) == MersenneTwister(5) && rand(made(6)) == rand(MersenneTwister(6))
    @test occursin("operating system", refusal(() -> rand(MersenneTwister())).construct)
end
