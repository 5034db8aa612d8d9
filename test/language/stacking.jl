# Loops over a vector of like arrays, which stay loops if nothing can tell an element from a copy of it.

step!(W, x) = (W .-= 0.01 .* tanh.(W * x) * x'; sum(abs2, W * x))
matrices(rng, n; rows = 3) = [randn(rng, rows, 4) for _ in 1:n]
weights_and(data) = rng -> (randn(rng, 2, 3), data(rng))

is_rolled(f, inputs) = count_ops(:dot, f, inputs(Xoshiro(1))...) <= 24

function epoch!(W, batches)
    total = 0.0
    for x in batches
        total += step!(W, x)
    end
    return total
end

@testset "$n batches of $columns columns" for (n, columns, rolls) in (
    (15, 4, false), (16, 4, nothing), (60, 4, true), (300, 1, true), (60, 0, nothing),
)
    inputs = weights_and(rng -> [randn(rng, 3, columns) ./ (columns + 1) for _ in 1:n])
    @test agrees(epoch!, inputs)
    rolls === nothing || @test is_rolled(epoch!, inputs) == rolls
end

@testset "batches of $columns columns with little work on each" for (columns, rolls) in ((5461, true), (5462, false))
    glance(W, xs) = (total = 0.0; for x in xs; total += (W * x)[end]; end; total)
    inputs = weights_and(rng -> [randn(rng, 3, columns) for _ in 1:120])
    @test agrees(glance, inputs; seeds = 1:2)
    @test is_rolled(glance, inputs) == rolls
end

@testset "$n large batches with much work on each" for (n, rolls) in ((99, false), (100, true))
    inputs(rng) = randn(rng, 16, 130) ./ 10, [randn(rng, 130, 130) ./ 10 for _ in 1:n]
    @test agrees(epoch!, inputs; seeds = 1:2)
    @test is_rolled(epoch!, inputs) == rolls
end

struct Sample
    x::Matrix{Float64}
    mask::BitVector
    weight::Float32
    width::Int
    name::Symbol
end

sample(rng) = Sample(randn(rng, 3, 4), bitrand(rng, 4), rand(rng, Float32), 2, :sample)

const ROLLED = (
    "a smaller last batch" => (epoch!, rng -> [matrices(rng, 60); [randn(rng, 3, 2)]]),
    "one array many times over" => (epoch!, rng -> repeat(matrices(rng, 3), 20)),
    "views" => (epoch!, rng -> (X = randn(rng, 3, 240); [view(X, :, i:(i + 3)) for i in 1:4:240])),
    "epochs" => ((W, xs) -> sum(_ -> epoch!(W, xs), 1:20), rng -> matrices(rng, 60)),
    "two vectors" => (
        (W, (xs, ys)) -> (for (x, y) in zip(xs, ys); step!(W, x .* y); end),
        rng -> (matrices(rng, 60), matrices(rng, 60; rows = 1)),
    ),
    "a shuffled order" => (
        (W, (xs, order)) -> (for i in order; step!(W, xs[i]); end),
        rng -> (matrices(rng, 60), rand(rng, 1:(rand(rng, Bool) ? 60 : 64), 50)),
    ),
    "structs" => (
        (W, samples) -> (for s in samples; step!(W, s.x .* s.mask' .* s.weight .+ sum(ones(s.width))); end),
        rng -> [sample(rng) for _ in 1:60],
    ),
    "an exception" => (
        (W, xs) -> (for (i, x) in enumerate(xs); x[1] > 2.2 && throw(DomainError(i)); step!(W, x); end),
        rng -> matrices(rng, 60),
    ),
    "a vector that the function has made" => (
        function (W, X)
            xs = Matrix{Float64}[]
            foreach(i -> push!(xs, X .* i ./ 50), ntuple(identity, 50))
            return epoch!(W, xs)
        end,
        rng -> randn(rng, 3, 4),
    ),
    "the last element that was seen" => (
        (W, xs) -> (before = zeros(3, 4); for x in xs; step!(W, x .- before); before = x; end),
        rng -> matrices(rng, 60),
    ),
)

@testset "$name" for (name, (f, data)) in ROLLED
    @test agrees(f, weights_and(data); seeds = 1:4)
    @test is_rolled(f, weights_and(data))
end

with_repeats(rng) = repeat(matrices(rng, 20), 2)

@testset "$name" for (name, f) in (
    "writing an element" => (W, xs) -> (for x in xs; step!(W, x); x .*= 0.5; end),
    "writing it by its index" => (W, xs) -> (for (i, x) in enumerate(xs); xs[i][1] += 1; step!(W, x); end),
    "writing it by another name" => (W, xs) -> (y = xs[30]; for x in xs; y[1] += 1; step!(W, x); end),
    "putting back what was written" =>
        (W, xs) -> (y = xs[30]; for x in xs; old = y[1]; y[1] = 7; step!(W, x); y[1] = old; end),
    "writing the one before" =>
        (W, xs) -> (before = zeros(3, 4); for x in xs; before .+= 1; step!(W, x); before = x; end),
    "replacing an element" => (W, xs) -> (for x in xs; step!(W, x); xs[end] = 2x; end),
    "comparing identities" => (W, xs) -> (y = xs[10]; n = 0; for x in xs; step!(W, x); n += x === y; end; n),
    "comparing two elements" =>
        (W, xs) -> (n = 0; for i in 1:20; step!(W, xs[i]); n += xs[i] === xs[i + 20]; end; n),
    "keeping an element" => (W, xs) -> (kept = xs[1]; for x in xs; step!(W, x); kept = x; end; kept .= 0; xs[20]),
    "keeping it in an object" =>
        (W, xs) -> (kept = Ref(xs[1]); for x in xs; step!(W, x); kept[] = x; end; kept[] === xs[20]),
    "keeping its memory" => (W, xs) -> (kept = vec(xs[1]); for x in xs; step!(W, x); kept = vec(x); end; kept .= 0),
)
    @test agrees(f, weights_and(with_repeats))
end

@testset "an array that is an element only in a later call" begin
    count_same(W, xs, y) = (n = 0; for x in xs; step!(W, x); n += x === y; end; n)
    W, xs = randn(Xoshiro(1), 200, 3), matrices(Xoshiro(2), 60)
    @test (@offload count_same(W, xs, copy(xs[40]))) == 0
    @test (@offload count_same(W, xs, xs[40])) == 1
end

@testset "gradients" begin
    function layers(x, weights)
        for W in weights
            x = x .+ 0.1 .* tanh.(W * x)
        end
        return sum(abs2, x)
    end
    unstack(A) = [A[:, :, i] for i in axes(A, 3)]
    @test differentiates((x, A) -> layers(x, unstack(A)), rng -> (randn(rng, 3, 2), randn(rng, 3, 3, 120)))

    x, A = randn(Xoshiro(1), 3, 2), randn(Xoshiro(2), 3, 3, 120)
    in_slices(x, A) = layers(x, eachslice(A; dims = 3))
    gradient(x, weights) = Offload.gradient(layers, x, weights)[2]
    @test stack(@offload gradient(x, unstack(A))) ≈ Offload.gradient(in_slices, x, A)[2]
    @test count_ops(:dot, gradient, x, unstack(A)) <= 24
end

@testset "concatenating $n arrays" for n in (48, 49, 200)
    inputs(rng) = ([randn(rng, 3, i % 4) for i in 1:n],)
    @test agrees(v -> (hcat(v...), vcat(map(permutedims, v)...)), inputs; exact = true)
end

const STATEMENTS = [
    "total += sum(x .* other)", "total += xs[mod1(3i, end)][2]", "total += sum(kept)", "total += box[][1]",
    "for y in xs; total += y[1] * x[2]; end", "total += sum(sum, xs) * x[1]", "total += sum(map(y -> y[3], xs))",
    "total += Offload.gradient(y -> sum(y .* x .* y), x)[1][2]", "total += @view(x[:, 2])[mod1(i, 3)]",
    "try; total += sqrt(x[1]); catch; total += x[2]; end", "x[4] > 2.5 && break", "x[5] > 1 && continue",
    "x[6] > 2.8 && return x", "x[6] < -2.8 && throw(DomainError(x))", "total += x === other", "total += x === kept",
    "kept = x", "kept = x[1] > 0 ? x : 2x", "kept = copy(x)", "kept = reshape(vec(x), 3, 4)", "box[] = x",
    "box[] = x .+ 1", "kept .*= 0.9", "other[1] += 1", "other .= x", "x[1] > 2 && (x[2] = 0)", "xs[mod1(i + 1, end)][1] /= 2",
]

function generated_loop(rng)
    header = rand(rng, ["(i, x) in enumerate(xs)", "i in eachindex(xs); x = xs[i]", "i in length(xs):-1:3; x = xs[i]"])
    return """
    function (W, given)
        xs = $(rand(rng, ["given", "given", "map(copy, given)", "[given[j] for j in (1:2:20..., 1:10...)]"]))
        total, other, kept, box = 0.0, $(rand(rng, ["xs[18]", "ones(3, 4)"])), zeros(3, 4), Ref(ones(3, 4))
        for $header
            total += step!(W, x) + step!(W, -x)
            $(join(rand(rng, STATEMENTS, rand(rng, 1:3)), "\n        "))
        end
        return total, $(rand(rng, ["0", "0", "kept", "(kept .= 1; xs)"]))
    end"""
end

@testset "generated loop $seed" for seed in 1:12
    source = generated_loop(Xoshiro(seed))
    is_same = invokelatest(agrees, include_string(@__MODULE__, source), weights_and(rng -> repeat(matrices(rng, 10), 2)))
    is_same || println(source)
    @test is_same
end
