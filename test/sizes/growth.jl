# Arrays, Dicts and Sets whose length has no static bound.

function collatz(n)
    path = [n]
    while path[end] != 1
        push!(path, iseven(path[end]) ? path[end] ÷ 2 : 3path[end] + 1)
    end
    return path
end

function countdown(x)
    seen = Float64[]
    while x > 0
        push!(seen, x)
        x -= 1
    end
    return seen
end

@testset "a vector that a loop grows" begin
    @test agrees_every_way(collatz, rng -> (rand(rng, 1:1000),))
    @test agrees(x -> (v = countdown(x); (sum(v), maximum(v; init = 0.0), v .^ 2, reverse(v))), rng -> (50randn(rng),))
    @test agrees(x -> (v = countdown(x); (v[3], diff(v), mean(v), [v; v], v[v .> 2])), rng -> (6rand(rng),); seeds = 1:6)
    @test agrees(x -> (v = sin.(countdown(x)); (sort(v), cumsum(v), argmax(v), dot(v, v))), rng -> (90rand(rng),))
    @test differentiates(x -> sum(sqrt, countdown(x)), rng -> (3.1 + 9rand(rng),))
end

@testset "a short loop keeps its sizes static, and a long one is rolled" begin
    squares(x, ::Val{n}) where {n} = (v = Float64[]; for i in 1:n; push!(v, x * i^2); end; v)
    @test count_ops(:while, squares, 1.0, Val(63)) == 0
    @test count_ops(:while, squares, 1.0, Val(65)) > 0
    @test agrees(squares, rng -> (rand(rng), Val(65)))
    @test agrees((x, A) -> A \ squares(x, Val(70)), rng -> (rand(rng), randn(rng, 70, 70) + 20I))
end

function edit!(v, commands)
    for (i, c) in enumerate(commands)
        if c <= 2
            push!(v, i)
        elseif c == 3
            pushfirst!(v, -i)
        elseif c == 4
            pop!(v)
        elseif c == 5
            popfirst!(v)
        elseif c == 6
            insert!(v, length(v) ÷ 2 + 1, 7i)
        elseif c == 7
            deleteat!(v, length(v) ÷ 3 + 1)
        elseif c == 8
            append!(v, (i, i))
        else
            resize!(v, length(v) ÷ 2)
        end
    end
    return v
end

@testset "every way to grow and shrink, of a new vector and of the caller's" begin
    commands(rng) = rand(rng, [1:8; 1:8; 1:8; 9], 200)
    @test agrees(c -> edit!(collect(1:9), c), rng -> (commands(rng),); seeds = 1:8)
    @test agrees(edit!, rng -> (rand(rng, 1:9, 5), commands(rng)); seeds = 1:8)
end

function rotate(n, turns)
    queue, total = collect(1:4), 0
    for t in 1:turns
        x = popfirst!(queue)
        total += x * t
        push!(queue, (x * 31 + t) % n)
    end
    return total, queue
end

function drain!(queue, turns)
    for _ in 1:turns
        isempty(queue) || popfirst!(queue)
    end
    return queue
end

@testset "a queue that comes back empty" begin
    @test agrees(n -> drain!([3, 1, 2], mod(n, 40)), rng -> (rand(rng, 2:6),))
    @test agrees(n -> drain!([3, 1, 2], mod(n, 40)), rng -> (rand(rng, 3:6),))
    @test agrees((queue, n) -> length(drain!(queue, mod(n, 40))), rng -> (rand(rng, 3), rand(rng, 3:6)))
end

function windows(x, i, n)
    found = Int[]
    for t in 1:n
        push!(found, t + sum(x[i:(i + 2)]))
    end
    return sum(x[(i + 1):(i + 3)]), found
end

@testset "room runs out in a program that may also give up for another reason" begin
    x = collect(1:8)
    program = Offload.compile(windows, x, 2, 10)
    for (i, n) in ((2, 10), (3, 300_000), (5, 350_000))
        @test program(x, i, n) == windows(x, i, n)
    end
end

@testset "a queue reuses its memory" begin
    @test agrees(rotate, rng -> (rand(rng, 50:99), rand(rng, 100_000:200_000)))
end

@testset "sizes that are computed from data" begin
    function euler(x, stop, step)
        xs = fill(x, round(Int, stop / step))
        for i in 2:length(xs)
            xs[i] = xs[i - 1] + step * sin(xs[i - 1])
        end
        return xs
    end
    @test agrees_every_way(euler, rng -> (rand(rng), randn(rng), 0.01); seeds = 1:5)
    @test differentiates((x, stop) -> sum(euler(x, stop, 0.1)), rng -> (rand(rng), 1 + rand(rng)))
    table(x) = (A = zeros(floor(Int, x), 3); A[end, :] .= 1:3; (A, sum(A; dims = 1), A' * A, size(A)))
    @test agrees(table, rng -> (9rand(rng),); seeds = 1:5)
    chain(x, W) = (A = [sin(i * j) for i in 1:floor(Int, x), j in 1:size(W, 1)]; (A * W, A * A', A' * A[:, 1]))
    @test agrees(chain, rng -> (rand(rng, (1.0, 64.0, 65.0, 150.0)), randn(rng, 5, 3)); seeds = 1:8)
    @test differentiates((x, W) -> sum(abs2, chain(x, W)[1]), rng -> (70.5, randn(rng, 5, 3)))
    @test agrees(x -> [i^2 for i in 1:ceil(Int, x)], rng -> (20randn(rng),))
    @test agrees(x -> collect(0:0.1:x), rng -> (20rand(rng),))
    @test agrees(x -> (counts = zeros(Int, maximum(x)); for k in x; counts[k] += 1; end; counts), rng -> (rand(rng, 1:30, 20),))
end

@testset "a run that outgrows its room is made again, once, and changes nothing twice" begin
    counted!(calls, x) = (calls[1] += 1; countdown(x))
    calls = zeros(Int, 1)
    program = Offload.compile(counted!, calls, 1.0)
    function costs(x, calls = calls)
        before = Offload.stats()
        to_host(program(calls, x)) == countdown(x) || return nothing
        return Offload.stats().executions - before.executions, Offload.stats().compilations - before.compilations
    end
    @test map(costs, (65536.0, 65537.0, 70000.0, 5.0)) == ((1, 0), (2, 1), (1, 0), (1, 0)) && calls == [4]

    on_device = to_device(calls)
    program = Offload.compile(counted!, on_device, 1.0)
    @test costs(70000.0, on_device) == (2, 1) && to_host(on_device) == [5]
end

@testset "it prints each line once" begin
    function noisy(x)
        seen = Float64[]
        while (x -= 1) > 0
            length(push!(seen, x)) % 30_000 == 0 && println(length(seen))
        end
    end
    program = Offload.compile(noisy, 1.0)
    @test mktemp((path, file) -> (redirect_stdout(() -> program(1e5), file); close(file); readlines(path))) ==
          ["30000", "60000", "90000"]
end

@testset "growth that cannot be had" begin
    program = Offload.compile(x -> sum(ones(Int8, round(Int, x))), 1.0)
    @test_throws OutOfMemoryError program(1e10)
    @test_throws ArgumentError program(-1.0)
    @test program(3.0) == 3
    names(x) = (v = Any[]; while x > 0; push!(v, x); x -= 1; end; v)
    shared(x) = (A = ones(2, 2); v = resize!(vec(A), round(Int, x)); v[1] = 0; A)
    @test occursin("reshape", refusal(shared, 9.0).construct)
    @test occursin("growing vector of Any", refusal(names, 3.0).construct)
end

@testset "a saved program has the room that it was saved with" begin
    file = tempname()
    program = Offload.compile(x -> (v = countdown(x); v[2]; v), 3.0)
    Offload.save(file, program)
    loaded = Offload.load(file)
    @test loaded(40.5) == countdown(40.5)
    @test_throws BoundsError loaded(0.5)
    @test occursin("largest inputs", message_of(() -> loaded(7e4)))
    program(7e4)
    Offload.save(file, program)
    @test Offload.load(file)(7e4) == countdown(7e4)
    @test occursin("Dict or a Set", message_of(() -> Offload.save(file, Offload.compile(Set, collect(1:99)))))
end

function tally(keys, weights)
    totals = Dict{eltype(keys),Float64}()
    for (key, weight) in zip(keys, weights)
        totals[key] = get(totals, key, 0.0) + weight
    end
    return totals
end

@testset "a Dict or a Set with run-time keys has Julia's order" begin
    draws(keys, n) = rng -> (rand(rng, keys, n), rand(rng, n))
    @test agrees((k, w) -> (d = tally(k, w); (d, collect(d))), draws(1:500, 300); exact = true)
    @test agrees((k, w) -> collect(keys(tally(k, w))), draws([(1, 0.5), (2, -0.0), (2, 0.0), (3, NaN)], 9); kernels = false)
    @test differentiates((k, w) -> sum(abs2, values(tally(k, w))), draws(1:20, 30))
    function toggle(x)
        on = Set{Int}()
        for k in x
            k in on ? delete!(on, k) : push!(on, k)
        end
        return collect(on), pop!(on), length(on)
    end
    @test agrees(toggle, rng -> (rand(rng, 1:rand(rng, 9:2000), 3000),); seeds = 1:20)
    @test agrees((x, y) -> sum(intersect(Set(x), Set(y))), rng -> (rand(rng, 1:60, 40), rand(rng, 1:60, 40)))
    @test agrees((k, w) -> tally(k, w)[3], draws(1:6, 4); seeds = 1:8)
    add!(d, x) = (foreach(k -> d[k] = get(d, k, 0) + 1, x); collect(d))
    @test agrees(add!, rng -> (Dict(rand(rng, 1:9) => 4, 77 => 1), rand(rng, 1:99, 50)))
end

struct GridCell
    i::Int32
    j::Int
end

@testset "keys that are structs" begin
    @test agrees((i, j) -> collect(Set(GridCell.(i, j))), rng -> (rand(rng, 1:5, 40), rand(rng, 1:5, 40)))
    ids(x) = map(objectid, ((x[1] % Int8,), x[1] % Int16, Some(x[1] % Int32), (x[1],), (x[1], x[2]), ntuple(i -> x[i], 5),
                            ntuple(i -> x[i] % Int16, 7), (GridCell(x[1] % Int32, x[2]), nothing, 0.5x[3])))
    @test agrees(ids, rng -> (rand(rng, Int, 7),))
end
