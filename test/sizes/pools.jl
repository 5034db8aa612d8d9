# Vectors of objects that grow, or that are indexed by run-time data.

graph(rng, n = 40) = [rand(rng, 1:n, 2 + i % 3) for i in 1:n]

function distances(neighbours)
    steps, queue = fill(-1, length(neighbours)), [1]
    steps[1] = 0
    while !isempty(queue)
        here = popfirst!(queue)
        for there in neighbours[here]
            steps[there] >= 0 && continue
            steps[there] = steps[here] + 1
            push!(queue, there)
        end
    end
    return steps
end

@testset "a ragged input" begin
    @test agrees_every_way(distances, rng -> (graph(rng),))
    for n in (16, 17)
        @test agrees((g, i, j) -> g[i][j], rng -> (graph(rng, n), rand(rng, 0:n), rand(rng, 1:4)); seeds = 1:8)
    end
    @test agrees(g -> sum(maximum, g), rng -> (shuffle(rng, graph(rng, 300)),))
    @test agrees((g, i) -> g[i], rng -> (graph(rng), rand(rng, 1:40)))
    @test agrees((g, i) -> g[i][end][1], rng -> ([graph(rng, 3) for _ in 1:20], rand(rng, 1:20)))
    @test differentiates((x, i) -> (v = [x[1:k] for k in 1:20]; prod(v[i])), rng -> (rand(rng, 20), rand(rng, 1:20)))

    g = graph(Xoshiro(1))
    pick = Offload.compile((g, i, j) -> (g[i], g[i] === g[j]), g, 1, 2)
    @test pick(g, 7, 7) === (g[7], true) && pick(g, 7, 8) === (g[7], false)
    g[8] = g[7]
    @test_throws Offload.SignatureMismatch pick(g, 7, 8)
    @test offload(pick.f)(g, 7, 8) === (g[7], true)
    @test occursin("comes twice", refusal(pick.f, repeat(g, 7), 7, 8).construct)
end

@testset "the caller's objects are updated" begin
    function link!(g, pairs)
        for (i, j) in pairs
            push!(g[i], j)
            g[j][1] += 1
            g[i], g[j] = g[j], g[i]
        end
    end
    pairs(rng) = [(rand(rng, 1:40), rand(rng, 1:40)) for _ in 1:90]
    @test agrees(link!, rng -> (graph(rng), pairs(rng)))
    g = graph(Xoshiro(1))
    first = g[1]
    Offload.compile(link!, g, [(1, 2)])(g, [(1, 9)])
    @test g[9] === first && first[end] == 9
    @test agrees((g, i) -> (push!(g, [i, i]); g[i][1]), rng -> (graph(rng), rand(rng, 1:41)))
end

function cell_lists(x, n)
    cells = [Int[] for _ in 1:n]
    for (i, position) in enumerate(x)
        push!(cells[ceil(Int, n * position)], i)
    end
    return cells
end

@testset "cell lists and groups" begin
    for n in (5, 400)
        @test agrees(x -> (cells = cell_lists(x, n); (cells, maximum(length, cells))), rng -> (rand(rng, 300),))
    end
    function groups(keys)
        members = Dict{Int,Vector{Int}}()
        foreach(i -> push!(get!(() -> Int[], members, keys[i]), i), eachindex(keys))
        return members
    end
    @test agrees(groups, rng -> (rand(rng, 1:30, 100),))
end

function decay(u, A)
    saved = [u]
    while sum(abs, saved[end]) > 0.1
        push!(saved, tanh.(A * saved[end]))
    end
    return saved
end

@testset "a history of arrays" begin
    system(rng) = (randn(rng, 4), rand(rng, 4, 4) / 4)
    @test agrees_every_way(decay, system)
    @test agrees((u, A) -> (s = decay(u, A); (reduce(hcat, s), sum(s), map(norm, s))), system)
    @test differentiates((u, A) -> sum(sum, decay(u, A)), system)
    u, A = system(Xoshiro(1))
    @test Offload.compile(decay, u, A)(u, A)[1] === u
    @test to_host(offload(decay)(to_device(u), A)) ≈ decay(u, A)
end

@testset "an array in a vector is still the same object" begin
    function aliased!(u, x)
        saved = typeof(u)[]
        while x > 0
            push!(saved, x > 3 ? u : copy(u))
            u .+= 1
            saved[1][2] *= 2
            x -= 1
        end
        return saved, u
    end
    @test agrees(aliased!, rng -> (randn(rng, 3), 6rand(rng)); seeds = 1:6)
    states, last = Offload.compile(aliased!, zeros(3), 1.0)(zeros(3), 5.0)
    @test states[1] === states[2] === last && states[3] !== states[4]
    flat(A, x) = (v = Vector{Float64}[]; while (x -= 1) > 0; push!(v, vec(A .* x)); end; v)
    @test agrees(flat, rng -> (rand(rng, 2, 2), 9rand(rng)))
    stale(A, x) = (v = Vector{Float64}[]; while (x -= 1) > 0; B = A .* x; push!(v, vec(B)); B[1] = 0; end; v)
    @test occursin("reshape", refusal(stale, rand(2, 2), 3.0).construct)
end

mutable struct Walker
    position::Float64
    trail::Vector{Float64}
end

@testset "structs" begin
    function branch!(walkers, moves)
        for (i, move) in moves
            walker = walkers[i]
            push!(walker.trail, walker.position += move)
            move > 0.8 && push!(walkers, Walker(walker.position, Float64[]))
        end
        return sum(w -> w.position, walkers)
    end
    crowd(rng) = ([Walker(rand(rng), rand(rng, 2)) for _ in 1:20], [(rand(rng, 1:20), rand(rng)) for _ in 1:50])
    @test agrees(branch!, crowd)
    steps(u, t) = (log = [(; t, u)]; while t > 0; push!(log, (; t = t -= 1, u = u = sin.(u))); end; log)
    @test agrees(steps, rng -> (rand(rng, 3), 9rand(rng)))
end

@testset "with threads, varying sizes and gradients" begin
    function spread(x)
        found = [Int[] for _ in eachindex(x)]
        Threads.@threads for i in eachindex(x)
            append!(found[i], (k for k in 1:x[i] if x[i] % k == 0))
        end
        return found
    end
    @test agrees(spread, rng -> (rand(rng, 1:99, 300),))

    program = Offload.compile(x -> cell_lists(x, 20), Offload.varying(rand(5); dims = 1, upto = 99))
    @test all(x -> program(x) == cell_lists(x, 20), [rand(Xoshiro(n), n) for n in (1, 40, 99)])

    rows = [rand(Xoshiro(k), k) for k in 1:20]
    slope = Offload.compile((v, i) -> Offload.gradient(v -> sum(abs2, v[i]), v)[1], rows, 1)
    @test all(i -> slope(rows, i) == [2 * (k == i) * rows[k] for k in 1:20], (3, 20))
end
