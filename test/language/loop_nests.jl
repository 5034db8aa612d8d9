# The passes that restructure generated loops, on both sides of the sizes at which they begin.

function positives!(found, places, x)
    n = 0
    for i in eachindex(x)
        if x[i] > 0
            n += 1
            @inbounds found[n], places[n] = sqrt(x[i]), i
        end
    end
    return n
end

@testset "appending from $n elements of $T" for n in (5, 64, 1001, 70_000), T in (Int8, Float32, Float64)
    numbers(rng) = T.(rand(rng, rand(rng, (-9:9, -9:0, 1:9)), n))
    kept(x) = (filter(>(0), x), x[x .> 2], findall(x .< 0), findall(isodd, x), length(x[x .> 1]))
    @test agrees(kept, rng -> (numbers(rng),); exact = true, seeds = 1:6)
    @test agrees(positives!, rng -> (rand(rng, n), rand(rng, 1:9, n), numbers(rng)); exact = true, seeds = 1:6)
end

@testset "masks of matrices, and their gradients" begin
    @test agrees_every_way(A -> (A[A .> 0], A[map(<(1), A)]), rng -> (randn(rng, 30, 20),); exact = true)
    @test differentiates(x -> sum(sin, x[x .> 0]), rng -> (randn(rng, 200),))
end

@testset "dividing vectors of $T" for T in (Int8, UInt8, Int32, UInt32, Int64, UInt64)
    # Floats divide exactly up to about 2^52.
    edges(rng) = [(rand(rng, (-1, 1)) * (Int128(2)^rand(rng, 0:bits) + rand(rng, -2:2))) % T for _ in 1:1000]
    bits = 0
    function inputs(rng)
        bits = rand(rng, (6, 30, 50, 51, 52, 53, 63))
        return edges(rng), map(y -> y in (0, -1) ? T(3) : y, edges(rng))
    end
    f(x, y) = (div.(x, y), rem.(x, y), mod.(x, y), fld.(x, T(7)), rem.(x, T(8)))
    @test agrees(f, inputs; exact = true, seeds = 1:20)
end

@testset "what a loop leaves of a new array is kept" begin
    function stores(x)
        n = length(x)
        whole, most, odd, some = (fill(7.0, n) for _ in 1:4)
        square = fill(7.0, n, n)
        total = 0.0
        for i in n:-1:1
            whole[i] = total += x[i]
            x[i] > 0 && (some[i] = total)
        end
        foreach(i -> most[i] = x[i], 2:n)
        foreach(i -> odd[i] = x[i], 1:2:n)
        for j in 1:n, i in 1:j
            square[i, j] = x[i] * x[j]
        end
        return whole, most, odd, some, square
    end
    @test agrees_every_way(stores, rng -> (randn(rng, 100),); exact = true)
end

@testset "tiles of $m×$n" for (m, n) in ((255, 320), (256, 256), (320, 290), (301, 290), (4100, 257))
    function inner_transpose!(B, A)
        for i in 2:size(A, 1), j in 3:(size(A, 2) - 1)
            B[j, i] += A[i, j] * A[i, 1]
        end
    end
    @test agrees(inner_transpose!, rng -> (rand(rng, n, m), rand(rng, m, n)); exact = true)
    @test agrees((A, B) -> (A .+ B', permutedims(A)), rng -> (rand(rng, m, n), rand(rng, n, m)); exact = true)
end

@testset "columns of $m×$n" for (m, n) in ((63, 1100), (64, 1023), (64, 1024), (300, 500))
    function normalize!(A)
        A .= exp.(A .- maximum(A; dims = 1))
        sums = sum(A; dims = 1)
        A ./= sums
        return sqrt.(sums .- 1), A .* sums[end], A .- circshift(sums, (0, 1))
    end
    function sweeps!(A, B)
        for j in axes(A, 2), i in axes(A, 1)
            B[i, j] = 2A[i, j]
        end
        for j in axes(A, 2), i in axes(A, 1)
            A[i, j] += B[end + 1 - i, j]
        end
        for j in axes(A, 2), i in axes(A, 1)
            B[i, j] = A[i, end + 1 - j]
        end
    end
    @test agrees(normalize!, rng -> (randn(rng, m, n),))
    @test agrees(sweeps!, rng -> (rand(rng, m, n), rand(rng, m, n)); exact = true)
end

@testset "the tapes of nested loops that stop at different points" begin
    function chains(x)
        y = copy(x)
        for j in eachindex(y), i in j:length(y)
            s = y[i]
            for k in 1:(j - 1)
                s = sin(s) - y[k] * y[i] / 9
            end
            y[i] = s
        end
        return sum(abs2, y)
    end
    @test differentiates(chains, rng -> (randn(rng, 12),))
end
