# Generated code: Julia's bits, on lanes and threads, at sizes on both sides of where those begin.

const SIZES = (7, 64, 1001, 300_000)

# Unoptimised, Julia does not fuse the `muladd`s in these functions.
@testset "elementary functions have Julia's digits" begin
    script = joinpath(@__DIR__, "..", "reference", "digits.jl")
    @test in_new_process("include($(repr(script)))"; options = `--optimize=2`) == ["20 agree"]
end

@testset "subnormal numbers are kept, on every thread" for T in (Float32, Float64), n in SIZES
    f(x) = (x .* x, x ./ 3, count(>(0), x .* x), foldl(+, x .* x))
    @test agrees(f, rng -> (sqrt(floatmin(T)) .* rand(rng, T, n) ./ 4,); exact = true, seeds = 1:1)
end

@testset "a saved program has Julia's digits" begin
    x = 30randn(Xoshiro(1), 1000)
    mktempdir() do folder
        Offload.save("$folder/f.offload", Offload.compile(x -> exp.(x) .+ log.(abs.(x)), x))
        @test isequal(Offload.load("$folder/f.offload")(x), exp.(x) .+ log.(abs.(x)))
    end
end

function orbit_lengths(starts)
    lengths = zero(starts)
    for i in eachindex(starts)
        n = starts[i]
        while n != 1
            n = iseven(n) ? n ÷ 2 : 3n + 1
            lengths[i] += 1
        end
    end
    return lengths
end

function sparse_rows!(y, starts, columns, x)
    for i in eachindex(y)
        s = 0.0
        for k in starts[i]:(starts[i + 1] - 1)
            s += x[columns[k]]
        end
        y[i] = s
    end
end

function roots!(y, x)
    for i in eachindex(x)
        x[i] > -5 && (y[i] += sqrt(x[i]))
    end
end

function ordered_sum(x)
    total = 0.0f0
    for v in x
        total += exp(v) / (1 + v^2)
    end
    return total
end

function lagged!(x, lag)
    for i in (lag + 1):length(x)
        x[i] = x[i - lag] * 3 + 1
    end
end

function tally!(counts, x)
    for v in x
        counts[floor(Int, 8v) + 1] += 1
    end
end

"Spoils one element, on every other call."
spoiled(rng, x, bad) = (rand(rng, Bool) && (x[rand(rng, eachindex(x))] = bad); x)

@testset "loops of $n iterations" for n in SIZES
    @test agrees(orbit_lengths, rng -> (rand(rng, 1:999, n),))
    @test agrees(ordered_sum, rng -> (randn(rng, Float32, n),); exact = true)
    @test agrees(roots!, rng -> (rand(rng, n), spoiled(rng, rand(rng, [-9.0, 2.0, 3.0], n), -1.0)); exact = true, seeds = 1:6)
    @test agrees(tally!, rng -> (zeros(Int, 8), spoiled(rng, rand(rng, n), rand(rng, (NaN, 1.5)))); seeds = 1:6)
    @test agrees(lagged!, rng -> (rand(rng, 1:9, n), rand(rng, (-1, 0, 1, 7, 8, 9, 40, n ÷ 2))); seeds = 1:16)
    @test agrees(sparse_rows!, exact = true, seeds = 1:6, rng -> begin
        starts = min.(cumsum([1; rand(rng, 0:6, n)]), 3n + 1)
        (zeros(n), starts, spoiled(rng, rand(rng, 1:50, 3n), 51), rand(rng, 50))
    end)
end

@testset "an inner loop that would never end, after the iteration that breaks" begin
    function total_until(x)
        total = 0.0
        for start in x
            start == 0 && break
            n = start
            while n != 1
                n = iseven(n) ? n ÷ 2 : 3n + 1
                total = total / 2 + 1
            end
        end
        return total
    end
    function lengths_until(x)
        total = 0.0
        for start in x
            start == 0 && break
            n, steps = start, 0
            while n != 1
                n, steps = iseven(n) ? n ÷ 2 : 3n + 1, steps + 1
            end
            total = total / 2 + steps
        end
        return total
    end
    inputs(rng) = ([rand(rng, 1:99, 70); 0; fill(-1, 200)],)
    @test agrees(total_until, inputs; exact = true) && agrees(lengths_until, inputs; exact = true)
end

@testset "reductions and scans of $n" for n in (511, 512, 513, 4097, 300_000)
    f(x, A) = (cumsum(x), sum(x), extrema(A; dims = 1), sum(abs2, A; dims = 2), cumsum(round.(Int, x)))
    inputs(rng) = (100randn(rng, n), randn(rng, Float32, 37, n ÷ 37))
    @test agrees(f, inputs) && agrees(f, inputs; kernels = false, seeds = 1:1)
    n < 5000 && @test differentiates(x -> sum(abs2, cumsum(x)) / n, rng -> (randn(rng, n),))
end

@testset "a product of $T, $m×$k by $k×$n" for T in (Float32, Float64, Int), (m, k, n) in
                                                ((3, 5, 1), (70, 9, 6), (255, 33, 7), (256, 33, 13), (130, 127, 127), (130, 128, 128),
                                                 (7, 600, 600), (333, 257, 48), (333, 513, 49), (70, 60, 1200))
    @test agrees((A, B, C) -> (A * B, C' * B), rng -> map(dims -> T.(rand(rng, -9:9, dims)), ((m, k), (k, n), (k, m))); exact = true, seeds = 1:1)
end

@testset "vectors that trade places, of $n" for n in (4, 32, 33, 5000)
    function rotate(a, b, turns)
        c = a .+ b
        for turn in 1:turns
            a, b, c = b, c, isodd(turn) ? reverse(a) .+ c : a
        end
        return c, a, b, c
    end
    @test agrees(rotate, rng -> (rand(rng, 1:9, n), rand(rng, 1:9, n), rand(rng, 0:7)); seeds = 1:10)
end

@testset "no result depends on the number of threads" begin
    script = """
        using Offload, Random
        x = randn(Xoshiro(1), Float32, 1500, 700)
        sums(x) = (sum(x), sum(exp, x; dims = 1), cumsum(vec(x)), Float64.(x) * x[1, :])
        println(hash(repr(@offload sums(x))))
        """
    @test in_new_process(script) == in_new_process(script; launcher = `taskset --cpu-list 0`)
end

@testset "a large product keeps subnormal numbers" begin
    inputs(rng) = (Float32.(rand(rng, 0:9, 600, 600)) .* nextfloat(0.0f0), Float32.(rand(rng, 0:9, 600, 300)))
    @test agrees(*, inputs; exact = true, seeds = 1:1)
end
