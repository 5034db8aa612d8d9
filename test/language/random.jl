# Random numbers are Julia's own stream, and leave the generator in Julia's state.

"Whether `f(rng)` is Julia's, and the generator too. A rare normal draw uses `log1p`, which is not `exact`."
draws_agree(f; exact = true, options...) = agrees(f, rng -> (rng,); exact, options...)

"Whether two calls of `f` through `wrap` give what Julia's do, and leave the default generator as they do."
function follows_default(wrap, f, args...)
    calls(g) = (Random.seed!(3); (outcome(g, deepcopy(args)), outcome(g, deepcopy(args)), copy(Random.default_rng())))
    return same(calls(f), calls(wrap(f)))
end

@testset "scalars" begin
    @test agrees(rng -> (rand(rng), randn(rng), rand(rng, 1:10)), rng -> (rng,); seeds = 1:20)
end

@testset "contiguous arrays of $T" for T in (Float16, Float32, Float64, Int8, UInt16, Int32, UInt64, Int128)
    block = 64 ÷ sizeof(T)
    sizes = (0, 1, block - 1, block, block + 1, 41 * block - 1)
    @test draws_agree(rng -> map(n -> rand(rng, T, n), sizes))
end

@testset "Bools and bits" begin
    @test draws_agree(rng -> map(n -> rand(rng, Bool, n), (0, 5, 8, 64, 77, 639, 640, 1024, 1531)))
    @test draws_agree(rng -> (bitrand(rng, 70), bitrand(rng, 30, 30), rand!(rng, falses(3000), (true, false, false))))
end

@testset "long streams are cut into parts, with kernels = $kernels" for kernels in (true, false)
    # The longest is shared among threads, and takes two rounds of jumps without kernels.
    @test draws_agree(rng -> map(n -> rand(rng, Float32, 16n + 3), (256, 257, 33_000)); kernels, seeds = 1:2)
    @test draws_agree(rng -> (rand(rng, 40, 70), rand(rng, Int8, 700), rand(rng, UInt16, 99)); kernels)
    @test draws_agree(rng -> map(n -> rand(rng, ComplexF64, n), (2047, 2048, 8191, 8192, 17_000)); kernels, seeds = 1:2)
end

@testset "views" begin
    fill_parts!(rng, A, j) = (rand!(rng, view(A, :, j)); rand!(rng, view(A, j, :)); randn!(rng, view(A, :, 1:30)); A)
    @test agrees(fill_parts!, rng -> (rng, zeros(70, 2100), rand(rng, 3:70)))
    @test agrees((rng, x) -> rand!(rng, x, Float32), rng -> (rng, zeros(3000)); exact = true)
end

@testset "lengths that depend on data" begin
    f(rng, n) = rand(rng, Float32, n), rand(rng, Bool, n), randn(rng, n), randn(rng, Float32, n)
    sparse_or_full(rng) = (rng, rand(rng, 700) .< rand(rng, (0, 0.005, 0.02, 0.5, 0.98)))
    @test agrees((rng, mask) -> map(sum, f(rng, length(findall(mask)))), sparse_or_full; seeds = 1:12)
end

@testset "$draw of $T" for draw in (randn, randexp), T in (Float16, Float32, Float64)
    @test draws_agree(rng -> map(n -> draw(rng, T, n), (6, 7, 2047, 2048, 20_000)); exact = false, seeds = 1:6)
end

@testset "other samplers" begin
    @test draws_agree(rng -> (randn(rng, ComplexF32, 70, 30), randn(rng, ComplexF64, 3)); exact = false)
    @test draws_agree(rng -> (rand(rng, 1:6, 2047), rand(rng, 1:6, 2048), rand(rng, 'a':'z', 3000)))
    @test draws_agree(rng -> (rand(rng, (1, 5, 9), 3000), rand(rng, Complex{Int8}, 3000), rand(rng, 0:0.1:1, 3000)))
    # These reject up to half of their draws, so the last ones run past the outputs that were tried.
    rejecting(rng, n) = rand(rng, UInt64(0):n, 2048), rand(rng, UInt32(0):0x90000000, 3000)
    @test agrees(rejecting, rng -> (rng, UInt64(2)^63 + rand(rng, 1:9)); seeds = 1:20)
    @test agrees((rng, x) -> rand(rng, x, 50, 50), rng -> (rng, randn(rng, 9)); exact = true)
    @test agrees((rng, x) -> (shuffle(rng, x), randperm(rng, 50), randcycle(rng, 9)), rng -> (rng, randn(rng, 300)))
end

@testset "seeds" begin
    @test draws_agree(rng -> (rand(Xoshiro(42), 20), rand(Xoshiro("text")), rand(Random.seed!(rng, 5), 3)))
    edges = (0, 1, -1, 2^32 - 1, 2^32, -2^32, -2^32 - 1, typemax(Int), typemin(Int))
    for T in (Int, UInt64, Int8)
        program = Offload.compile(Xoshiro, one(T))
        @test all(seed -> program(seed % T) == Xoshiro(seed % T), edges)
    end
    @test agrees(seeds -> map(seed -> sum(rand(Xoshiro(seed), 100)), seeds), rng -> (rand(rng, Int, 30),))
    @test occursin("operating system", refusal(() -> rand(Xoshiro())).construct)
end

@testset "the default generator, through $name" for (name, wrap) in (
    "compile" => f -> Offload.compile(f, ones(300)), "offload" => offload,
)
    @test follows_default(wrap, x -> (rand(), x .* rand(Float32, 300), randn(200), shuffle(x .* (1:300))), ones(300))
    @test follows_default(wrap, x -> (Random.seed!(9); x .+ rand(300)), ones(300))
    @test follows_default(wrap, x -> (copy!(Random.default_rng(), Xoshiro(5)); 2x), ones(300))
    @test follows_default(wrap, x -> (rand(copy(Random.default_rng()), 300) .+ x), ones(300))
    @test follows_default(wrap, x -> (y = x .* rand(300); y[1] < 2 && error("drawn"); y), ones(300))
end

@testset "sections and the host share the default generator" begin
    f(x) = (y = x .* rand(300); z = parse(Float64, string(rand())); y .* z .+ randn(300))
    @test follows_default(offload, f, ones(300))
end

@testset "a gradient draws once" begin
    dropped(x) = sum(abs2, x .* (rand(Float32, 300) .> 0.5f0))
    x = randn(300)
    Random.seed!(1)
    want = (2 .* x .* (rand(Float32, 300) .> 0.5f0), rand())
    Random.seed!(1)
    @test (only(Offload.gradient(dropped, x)), rand()) == want
    @test Offload.check(dropped, x).agrees
end
