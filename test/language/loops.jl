# Loop raising: which loops become array operations, and that they still do what Julia's do.

include("../reference/scalar_loops.jl")

"Whether `f` gives Julia's bits, with only `loops` of its loops left."
function raises(f, inputs; loops = 0, exact = true, seeds = 1:4)
    left = loop_count(f, inputs(Xoshiro(1))...)
    left == loops || println("$left loops are left")
    return agrees_every_way(f, inputs; exact, seeds) && left == loops
end

floats(rng, dims...) = rand(rng, Float32, dims...)
vectors(rng) = (rand(rng, -9:9, 40), rand(rng, -9:9, 40))

function swapping!(u, v, steps)
    for _ in 1:steps
        for i in 2:(length(u) - 1)
            v[i] = (u[i - 1] + u[i + 1]) / 2
        end
        u, v = v, u
    end
    return u
end

function rotating!(a, b, c, steps)
    for step in 1:steps
        for i in 2:length(a)
            c[i] = b[i - 1] - a[i]
        end
        c[step] > 2 && break
        a, b, c = b, c, a
    end
    return b
end

@testset "the caller's buffers trade places" begin
    @test raises(swapping!, rng -> (floats(rng, 30), floats(rng, 30), rand(rng, 0:9)); loops = 1, seeds = 1:12)
    for steps in (20, 21)
        @test raises((u, v) -> swapping!(u, v, steps), rng -> (floats(rng, 30), floats(rng, 30)); loops = 1)
    end
    @test raises(rotating!, rng -> ((floats(rng, 12) for _ in 1:3)..., rand(rng, 0:15)); loops = 1, seeds = 1:20)
    energy(u, v, steps) = sum(abs2, swapping!(u, v, steps))
    @test differentiates(energy, rng -> (rand(rng, 9), rand(rng, 9), rand(rng, 5:9)); seeds = 1:4)
end

@testset "independent iterations, with each float sum in its own order" begin
    @test raises(stencil!, rng -> (floats(rng, 12, 11), floats(rng, 12, 11), rand(rng, 0:3)); loops = 1)
    @test raises(accelerations, rng -> (floats(rng, 3, 20), floats(rng, 20)); loops = 1)
    @test raises(distances, rng -> (floats(rng, 12, 20),); loops = 1)
    @test raises(product, rng -> (floats(rng, 13, 11), floats(rng, 11, 12)); loops = 1)
    @test raises(black_scholes, rng -> (1 .+ floats(rng, 30), 1 .+ floats(rng, 30), floats(rng, 30), 0.1f0, 0.3f0);
                 exact = false)
end

@testset "an iteration that reads what another writes stays in order" begin
    @test raises(recurrence, rng -> (floats(rng, 40), 0.9f0); loops = 1)
    shifted!(a, b) = (for i in 1:39; a[i + 1] = b[i] + 1; end; a)
    @test raises(shifted!, vectors)
    @test raises(shifted!, rng -> (a = rand(rng, -9:9, 40); (a, a)); loops = 1)
    @test raises(a -> (for i in 1:20; a[2i] = a[2i - 1]; end; a), rng -> vectors(rng)[1:1])
    @test raises(a -> (for i in 1:20; a[2i] = a[i]; end; a), rng -> vectors(rng)[1:1]; loops = 1)
end

@testset "the last of several stores to one element stays" begin
    @test raises((a, b) -> (for i in 1:40; a[mod1(b[i], 5)] = i; end; a), vectors)
end

@testset "reductions, where their order is free" begin
    function folds(a, b)
        total, top, any_odd = 0, typemin(Int), false
        for i in eachindex(a)
            a[i] > 0 && (total += a[i] * b[i])
            top, any_odd = max(top, b[i]), any_odd | isodd(a[i])
        end
        return total, top, any_odd
    end
    @test raises(folds, vectors)
    numbers(rng) = (randn(rng, 40),)
    @test raises(x -> (s = 0.0; for v in x; s += v; end; s), numbers; loops = 1)
    @test raises(x -> (s = 0.0; for i in eachindex(x); @fastmath s += x[i]; end; s), numbers; exact = false)
    @test raises(x -> (s = 0.0; @simd(for i in eachindex(x); s += x[i]; end); s), numbers; exact = false)
end

@testset "loops over the elements themselves" begin
    @test raises((a, b) -> (n = 0; for v in a; n += v > 0; end; n), vectors)
    @test raises((a, b) -> (n = 0; for (u, v) in zip(a, b); n += u * v; end; n), vectors)
    @test raises((a, b) -> (for (i, v) in enumerate(a); b[i] = 2v; end; b), vectors)
    @test raises((a, b) -> (i = 0; for v in a; a[mod1(i += 1, 39) + 1] += v; end; a), vectors; loops = 1)
    @test raises((a, b) -> (v = a[3]; for i in 1:39; b[i] = v; v = a[i + 1]; end; b), vectors; loops = 1)
end

@testset "a throw keeps the iterations before it, and no others" begin
    @test raises((y, x) -> (for i in eachindex(x); y[i] = sqrt(x[i]); end; y),
                 rng -> (zeros(40), rand(rng, 40) .- 0.03))
    upto!(a, b, n) = (for i in 1:n; a[i] += b[i]; end; a)
    @test agrees(upto!, rng -> (vectors(rng)..., rand(rng, (-1, 0, 1, 39, 40, 41, 99))); seeds = 1:20)
    @test agrees((a, b, n) -> (for i in n:40; a[i] += b[i]; end; a), rng -> (vectors(rng)..., rand(rng, -1:42));
                 seeds = 1:20)
    @test agrees((a, b) -> (for i in 1:40; b[i] == 9 && break; a[i] = i; end; a), vectors; seeds = 1:8)
end

@testset "a loop stays if its iterations together would need too much memory" begin
    every_pair(x) = (top = 0.0f0; for a in x, b in x; top = max(top, a * b); end; top)
    @test raises(every_pair, rng -> (floats(rng, 2049),); seeds = 1:1)
    @test raises(every_pair, rng -> (floats(rng, 2050),); seeds = 1:1, loops = 1)
end

@testset "a loop takes no constant or index from outside as a whole array" begin
    relax(x, n) = (for i in 1:n; x = ifelse.(eachindex(x) .< i, x .* 0.5f0, x); end; x)
    @test agrees(relax, rng -> (floats(rng, 300), rand(rng, 0:400)); exact = true)
    inside = last(split(Offload.code_stablehlo(relax, ones(Float32, 300), 3; kernels = false), "stablehlo.while"))
    @test occursin("stablehlo.iota", inside)
    @test occursin(r"broadcast_in_dim.*\(tensor<f32>\)", inside)
end

@testset "a bounds check that cannot fail costs no result" begin
    x = ones(Float32, 1000)
    @test Offload.resources(recurrence, x, 0.5f0).result_bytes < 2sizeof(x)
    @test agrees(recurrence, rng -> (floats(rng, 1000), rand(rng, Float32)); exact = true)
end

@testset "gradients" begin
    function energy(u)
        v = zero(u)
        for j in 2:size(u, 2)-1, i in 2:size(u, 1)-1
            v[i, j] = sin(u[i - 1, j]) * u[i, j + 1]
        end
        return sum(abs2, v)
    end
    @test differentiates(energy, rng -> (randn(rng, 12, 11),))
    @test loop_count(u -> Offload.gradient(energy, u), ones(12, 11)) == 0
end
