# Long scalar loops over arrays, which become whole-array operations where XLA compiles the loops.

const LONG = 5000

"Whether no loop is left, and the answers are Julia's."
function sweeps(f, inputs)
    return !has_loop(f, inputs(Xoshiro(1))...) && agrees(f, inputs; kernels = false, exact = true, seeds = 1:12)
end

"A vector of ones, in which the first, the last, some other or no element is `odd`."
function with_odd(rng, odd, length = LONG)
    x = ones(typeof(odd), length)
    foreach(i -> x[i] = odd, rand(rng, ([], [1], [length], [length - 1], rand(rng, 1:length, 2))))
    return x
end

@testset "searches" begin
    function searches(x, y)
        return any(>(1), x), all(v -> v < 2, x), any(v > 1 for v in x), x == y, isequal(x, y), 2 in x,
               something(findfirst(>(1), x), 0), something(findlast(>(1), x), 0)
    end
    @test sweeps(searches, rng -> (with_odd(rng, rand(rng, (2.0, NaN))), ones(LONG)))
    @test sweeps(x -> (any(x .> 1), all(x .< 2)), rng -> (with_odd(rng, 2, 64LONG + 3),))
    # What would throw after the element that is sought must not.
    @test sweeps(x -> any(v -> sqrt(v) > 1, x), rng -> (with_odd(rng, 4.0) .* with_odd(rng, -1.0),))
end

@testset "filters" begin
    function filters(x, A)
        return filter(>(0.5), x), x[x.>0.9], findall(>(0.5), x), [2v for v in x if v < 0.1],
               A[A.>0.5], findall(A .> 0.5)
    end
    @test sweeps(filters, rng -> (rand(rng, LONG) .* rand(rng, (0, 1, 1e9)), rand(rng, 50, 100)))
    @test sweeps(x -> (x[x.>0.5] .= 0; x), rng -> (rand(rng, LONG) .* rand(rng, (0, 1, 1e9)),))
end

function tally!(counts, largest, bins)
    for (i, bin) in enumerate(bins)
        counts[bin] += 1
        largest[bin] = max(largest[bin], i % 97)
    end
    return counts
end

function shares!(y, k)
    total = 0
    for i in eachindex(k)
        total += k[i]
        y[i] = total ÷ k[i]
    end
    return total
end

@testset "stores stop at the first that throws" begin
    @test sweeps(tally!, rng -> (rand(rng, 0:9, 20), zeros(Int, 20), rand(rng, 1:20, LONG) .* with_odd(rng, 0)))
    @test sweeps(shares!, rng -> (zeros(Int, LONG), rand(rng, 1:20, LONG) .* with_odd(rng, 0)))
end

@testset "running totals and extrema" begin
    totals(k, A) = cumsum(k), cumsum(k .> 0), accumulate(+, k), cumsum(A; dims = 1), extrema(k), extrema(A; dims = 2)
    @test sweeps(totals, rng -> (rand(rng, Int32, LONG), rand(rng, Int, 600, 3)))
    @test agrees(totals, rng -> (rand(rng, Int32, LONG), rand(rng, Int, 600, 3)))
end

@testset "what stays a loop" begin
    weigh!(totals, bins, x) = (for i in eachindex(x); totals[bins[i]] += x[i]; end; totals)
    @test has_loop(weigh!, zeros(20), ones(Int, LONG), ones(LONG))
    @test has_loop(x -> any(>(1), x), ones(4000))
    @test has_loop((x, y) -> (n = 0; for v in x; n = 2n + (v in y); end; n), ones(100), ones(LONG))
end
