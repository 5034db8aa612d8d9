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
    @test agrees((x, k) -> cumsum(2 .* view(x, k:9)) - x[2:9], rng -> (randn(rng, 9), rand(rng, 1:2)); seeds = 1:6)
    @test agrees((x, i) -> x[i:(i + 3)], rng -> (randn(rng, 20), rand(rng, 1:22)); seeds = 1:8, exact = true)
end

@testset "broadcasts and reductions of a bounded length take no loop" begin
    function attend(keys, query, n)
        scores = sum(view(keys, :, :, 1:n) .* query; dims = 1)
        odds = exp.(scores .- maximum(scores; dims = 3))
        return sum(view(keys, :, :, 1:n) .* odds; dims = 3) ./ sum(odds; dims = 3)
    end
    heads(rng) = (randn(rng, 4, 3, 6), randn(rng, 4, 3), rand(rng, 0:7))
    @test agrees(attend, heads; seeds = 1:16)
    @test differentiates((k, q, n) -> sum(attend(k, q, n)), rng -> (heads(rng)[1:2]..., rand(rng, 1:5)))
    @test !occursin(r"stablehlo.(while|gather|scatter)", Offload.code_stablehlo(attend, heads(Xoshiro(1))...))

    totals(x, n) = (y = x[1:n]; (sum(y), prod(y), sum(y; init = 1), minimum(y; init = x[9]), maximum(y)))
    prefix(values) = rng -> (rand(rng, values, 9), rand(rng, 0:3))
    for values in ([-0.0, -0.0, -Inf, NaN, 2.0], Int8[-128, -3, 127], UInt8[0, 255], [true, false])
        @test agrees(totals, prefix(values); exact = true, seeds = 1:20)
    end
    # What lies beyond the length throws nothing, and a length of 1 still broadcasts.
    @test agrees((x, n) -> (sum(sqrt, x[1:n]), log.(x[1:n])), prefix([1.0, 4.0, -1.0]); seeds = 1:12)
    @test agrees((x, n) -> x[1:n] .+ x[1:3-n÷2], prefix(1:9); seeds = 1:12)
    @test agrees((x, n) -> sum!(x[1:n], reshape(x, 3, 3)[1:max(n, 2), :]), prefix(1:9); seeds = 1:12)
end

@testset "filters stay loops" begin
    peaks(y) = [i for i in 2:(length(y) - 1) if y[i - 1] < y[i] > y[i + 1]]
    f(y) = (diff(peaks(y)), Float32[sqrt(v) for v in y if v > 0], filter(<(0), view(y, 2:9)))
    @test agrees(f, rng -> (randn(rng, 25_000),); exact = true)
end

@testset "arrays as sets" begin
    numbers(rng) = (rand(rng, [NaN, 0.0, -0.0, 1.0, 2.0, 3.5], 40), rand(rng, 0:9, 8))
    @test agrees((x, y) -> (unique(x), unique(isodd, y), allunique(x), unique(y[y .> 3])), numbers; exact = true)
    @test agrees((x, y) -> (union(y, x), intersect(y, x), setdiff(1:9, y), unique!(y)), numbers; exact = true)
    @test agrees(sortperm, rng -> (rand(rng, 1:3, 12),))
end

@testset "text as configuration" begin
    f(x) = x * parse(Int, match(r"\d+", last(split(replace("a = 1, b = 2", "2" => "34"), r",\s*"))).match)
    @test agrees(f, rng -> (randn(rng),))
    @test agrees(x -> x * sum(m -> parse(Int, m.match), eachmatch(r"\d", "C2H6")), rng -> (randn(rng),))
end

@testset "dictionaries as configuration" begin
    settings(rng) = Dict(:rate => rand(rng), :decay => rand(rng))
    @test agrees((s, x) -> x .* s[:rate] .+ get(s, :shift, 1.0), rng -> (settings(rng), randn(rng, 3)))
    @test agrees(s -> ((; rate, decay) -> rate - decay)(; s...), rng -> (settings(rng),))
    @test agrees(key -> (d = Dict(1 => 0, 2 => 5); d[key] += 1; d), rng -> (rand(rng, 1:3),); seeds = 1:8)
end

@testset "a Dict argument is guarded on its keys, not on its empty slots" begin
    function table(rng)
        d = Dict{Int,Float64}()
        d.keys .= rand(rng, Int, length(d.keys))
        d[1], d[7] = rand(rng), rand(rng)
        return d
    end
    @test agrees(d -> d[1] + get(d, 2, 0.5) * d[7], rng -> (table(rng),))
end

@testset "IdDict and IdSet" begin
    function totals(arrays, skip)
        sums, seen = IdDict(), Base.IdSet{Any}()
        for (i, x) in enumerate(arrays)
            x[1] > 0 && (sums[x] = get(sums, x, 0.0) + sum(x))
            get!(sums, (:copy, x), copy(x))
            push!(seen, x)
        end
        skip && (delete!(sums, arrays[1]); delete!(seen, arrays[2]))
        return length(sums), length(seen), arrays[2] in seen, [get(sums, x, -1.0) for x in arrays], sums[arrays[3]]
    end
    # More entries than a new table has room for, and some arrays twice.
    shared(rng) = (xs = [randn(rng, 2) for _ in 1:12]; (xs..., xs[1], xs[3]))
    @test agrees(totals, rng -> (shared(rng), rand(rng, Bool)); seeds = 1:8)
    @test agrees((i, j) -> (d = IdDict(i => 1.0); d[j] = 2.0; (d[i], length(d))),
                 rng -> Tuple(rand(rng, 1:2, 2)); seeds = 1:6)
    @test agrees(x -> sum(values(filter!(p -> p.first !== :a, IdDict(:a => x, :b => 2x, x => 3x)))),
                 rng -> (randn(rng, 2),))

    x = [1.0, 2.0]
    tables(x) = (y = 2x; (y, IdDict{Any,Any}(x => 1, y => x, :key => 3), Base.IdSet{Any}((x, y))))
    y, dict, set = Offload.compile(tables, x)(x)
    @test (dict[x], dict[y], dict[:key], length(dict)) === (1, x, 3, 3)
    @test x in set && y in set && !(copy(x) in set)
    @test Offload.compile((d, k) -> 2 .* d[k], dict, y)(dict, y) == y
    @test occursin("IdDict", refusal((d, k) -> (d[k] = 0; nothing), dict, y).construct)
end
