# Recursion whose depth depends on run-time data.

fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
ackermann(m, n) = m == 0 ? n + 1 : n == 0 ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1))
ping(n) = n <= 0 ? 1 : 2pong(n - 1) + 1
pong(n) = n <= 0 ? 0 : ping(n - 2) - 3

@testset "numbers" begin
    @test agrees_every_way(fibonacci, rng -> (rand(rng, 0:15),))
    @test agrees(ackermann, rng -> (rand(rng, 0:3), rand(rng, 0:4)); seeds = 1:6)
    @test agrees(n -> map(ping, n), rng -> (rand(rng, 0:30, 50),))
end

function simpson(f, a, b, tolerance)
    m = (a + b) / 2
    coarse, fine = (b - a) * (f(a) + f(b)) / 2, (b - a) * (f(a) + 4f(m) + f(b)) / 6
    return abs(coarse - fine) < tolerance ? fine : simpson(f, a, m, tolerance) + simpson(f, m, b, tolerance)
end

@testset "adaptive quadrature" begin
    area(k, b) = simpson(x -> sqrt(k * x), 0.1, b, 1e-4)
    @test agrees(area, rng -> (randn(rng), 1 + rand(rng)); seeds = 1:6)
    @test differentiates(area, rng -> (rand(rng), 1 + rand(rng)))
end

function quicksort!(x, low = 1, high = length(x))
    low < high || return x
    pivot, split = x[high], low
    for i in low:(high - 1)
        x[i] < pivot || continue
        x[i], x[split] = x[split], x[i]
        split += 1
    end
    x[split], x[high] = x[high], x[split]
    quicksort!(x, low, split - 1)
    return quicksort!(x, split + 1, high)
end

function visit!(order, seen, edges, node)
    seen[node] = true
    for next in view(edges, :, node)
        seen[next] || visit!(order, seen, edges, next)
    end
    return push!(order, node)
end

function queens(taken, row)
    row > length(taken) && return 1
    return sum(eachindex(taken)) do column
        all(r -> taken[r] != column && abs(taken[r] - column) != row - r, 1:(row - 1)) || return 0
        taken[row] = column
        return queens(taken, row + 1)
    end
end

@testset "arrays that all the calls change, and calls within loops" begin
    @test agrees_every_way(quicksort!, rng -> (randn(rng, 1000),); exact = true)
    @test agrees(edges -> visit!(Int[], falses(50), edges, 1), rng -> (rand(rng, 1:50, 2, 50),))
    @test agrees(row -> queens([2, 4, 6, 1, 3, 5], row), rng -> (rand(rng, 1:3),))
end

function descend(x, limit)
    sum(x) < limit && return x
    smaller = x ./ 2
    result = descend(smaller, limit)
    x[1] += 1
    return result[2] > 0.02 ? result : smaller
end

@testset "arrays that a call makes, changes and returns" begin
    @test agrees((x, limit) -> (y = descend(x, limit); (y, y === x)), rng -> (rand(rng, 3), 2rand(rng)^3); seeds = 1:9)
end

function sorted(x)
    length(x) <= 1 && return x
    less, more = filter(<(x[1]), x), [v for v in x if v > x[1]]
    return vcat(sorted(less), x[1:1], sorted(more))
end

function nodes(f, a, b)
    m = (a + b) / 2
    abs(f(a) + f(b) - 2f(m)) < 1e-3 && return [a, b]
    found = Float64[]
    return append!(append!(found, nodes(f, a, m)), nodes(f, m, b)[2:end])
end

@testset "arrays whose size differs from call to call" begin
    @test agrees(sorted, rng -> (randn(rng, 200),))
    swapped(x) = length(x) < 2 ? x : vcat(swapped(x[(end ÷ 2 + 1):end]), swapped(x[1:(end ÷ 2)]))
    @test agrees(x -> swapped(x[x .> 0]), rng -> (randn(rng, 50),))
    @test agrees(k -> nodes(x -> exp(k * x), 0.0, 1.0), rng -> (3rand(rng),))
end

function careful(x, log)
    x < 0 && throw(DomainError(x))
    log[] += 1
    try
        return careful(x - 1.5, log) + sqrt(x - 1)
    catch
        log[] *= 2
        return x > 5 ? rethrow() : 0.0
    end
end

@testset "exceptions" begin
    @test agrees(careful, rng -> (9rand(rng) - 1, Ref(0)); seeds = 1:12)
end

@testset "depth" begin
    depth(x) = x <= 0 ? 0 : 1 + depth(x - 1)
    program = Offload.compile(depth, 1.0)
    @test map(program, (4094.0, 4095.0, 9000.0)) == (4094, 4095, 9000)
    @test_throws StackOverflowError program(Inf)
    @test program(3.0) == 3
end

@testset "a recursion over sizes is still followed" begin
    halve(x, n) = n == 0 ? x : 2 .* halve(x[1:(end ÷ 2)], n - 1)
    @test agrees(halve, rng -> (rand(rng, 64), 3))
end

@testset "a recursion that cannot be rolled names the cause" begin
    nested(x) = x < 1 ? () : (nested(x / 2),)
    @test occursin(r"new objects, types or sizes, in a recursion", refusal(nested, 100.0).construct)
end
