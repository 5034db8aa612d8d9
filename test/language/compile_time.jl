# Long programs, whose compilation must grow no faster than they do. Its effort is counted, so nothing here is timed.

function effort(f, args...)
    bill = Offload.Bill(typemax(Int) ÷ 2)
    invokelatest(Offload.translate, Any[f, (;), args...], Offload.Options(), Offload.Assumptions(), bill)
    return bill.spent
end

function written_out(statement, n, parameters, start, result)
    return include_string(@__MODULE__, "($parameters) -> begin $start\n$(join(map(statement, 1:n), "\n"))\n$result end")
end

mutable struct Clipping
    limit::Float64
    is_strict::Bool
    is_frozen::Bool
end

function clip!(rule, x, g)
    rule.is_frozen && return nothing
    size = norm(g)
    rule.is_strict && !(size < 4) && throw(DomainError(size))
    x .-= min(rule.limit / size, 1) .* g
    return nothing
end

@testset "effort in proportion to the $name" for (name, program) in (
    "checks" => n -> (written_out(i -> "s += sqrt(x[k[$i]])", n, "x, k", "s = 0.0", "s"),
                      rng -> (rand(rng, 10) .- 0.01, rand(rng, 1:10, n))),
    "branches" => n -> (written_out(i -> "if x[$i] > s; s += sqrt(x[$i] - 0.1) else s /= 2 end", n, "x", "s = 0.0", "s"),
                        rng -> (rand(rng, n) .+ 0.09,)),
    "rules of an optimiser" => n -> ((rules, xs, gs) -> (for i in eachindex(rules); clip!(rules[i], xs[i], gs[i]); end),
                                     rng -> ([Clipping(rand(rng), rand(rng, Bool), rand(rng, Bool)) for _ in 1:n],
                                             [randn(rng, 8) for _ in 1:n], [randn(rng, 8) for _ in 1:n])),
    "arrays in a vector" => n -> (v -> sum(x -> sum(sqrt, x), v), rng -> ([rand(rng, 5) for _ in 1:n],)),
)
    (f, inputs), (longer, longer_inputs) = program(12), program(120)
    @test invokelatest(agrees, f, inputs) && invokelatest(agrees, longer, longer_inputs)
    @test effort(longer, longer_inputs(Xoshiro(1))...) <= 12 * effort(f, inputs(Xoshiro(1))...)
end

@testset "a loop over $n columns in batches of 4 stays a loop" for n in (27, 32, 33, 35, 36, 37, 401, 4003)
    function by_batches!(W, data)
        total = 0.0
        for start in 1:4:size(data, 2)
            batch = data[:, start:min(start + 3, end)]
            W .-= 0.01 .* (W * batch) * batch'
            total += sqrt(sum(batch) + 9) / size(batch, 2)
        end
        return total
    end
    inputs(rng) = randn(rng, 2, 3), randn(rng, 3, n)
    @test agrees(by_batches!, inputs)
    n > 400 && @test count_ops(:dot, by_batches!, inputs(Xoshiro(1))...) <= 6
    n == 401 && @test differentiates((W, data) -> (V = copy(W); by_batches!(V, data ./ 2); sum(V)), inputs)
end

@testset "a loop with a warm-up of other sizes" begin
    function windows(x)
        total = 0.0
        for i in 1:length(x)
            total += maximum(cumsum(x[1:(i <= 50 ? 3 : 5)] .* x[i]))
            total > 150 && break
        end
        return total
    end
    @test agrees(windows, rng -> (randn(rng, 300),); seeds = 1:6)
end

@testset "like calls are evaluated once" begin
    function transform(x)
        n = length(x)
        n == 1 && return x
        even, odd = transform(x[1:2:n]), transform(x[2:2:n]) .* cispi.(-2 .* (0:n÷2-1) ./ n)
        return [even + odd; even - odd]
    end
    layer(W, h) = (y = tanh.(W * h); y ./ sqrt(sum(y) + 1.5))
    network(Ws, h) = foldl((h, W) -> layer(W, h), Ws; init = h)
    halves(x) = (y = 2x; (y, y, view(y, 1:2), x))
    aliased(x) = sum(k -> ((a, b, c, d) = halves(x); a[k] = 7; d[k] += 1; sum(b) + sum(c)), (1, 2, 3, 1, 2))
    caught(x) = map(k -> try layer(k .* x * x', x) catch error; fill(error.val, 3) end, (1, -2, 3, -4, 5))
    withenv("OFFLOAD_EAGER_SUMMARIES" => 1) do
        @test agrees(transform, rng -> (randn(rng, ComplexF64, 32),))
        @test agrees(network, rng -> ([randn(rng, 3, 3) for _ in 1:9], randn(rng, 3)); seeds = 1:8)
        @test agrees(aliased, rng -> (randn(rng, 3),))
        @test agrees(caught, rng -> (randn(rng, 3),); seeds = 1:8)
        @test differentiates((W, h) -> sum(network([W, W', W / 2, W, W'], h)), rng -> (rand(rng, 3, 3), rand(rng, 3)))
    end
    @test agrees(transform, rng -> (randn(rng, ComplexF64, 128),))
end

@testset "unrolled steps share their machine code" begin
    function states(W, xs)
        h, all = zeros(4, 2), Matrix{Float64}[]
        for (t, x) in enumerate(eachslice(xs; dims = 3))
            h = tanh.(W * h .+ x ./ t)
            push!(all, h)
        end
        return stack(all)
    end
    inputs(rng) = randn(rng, 4, 4), randn(rng, 4, 2, 300)
    @test agrees(states, inputs)
    @test differentiates((W, xs) -> sum(abs2, states(W ./ 4, xs)), inputs; forward = false)
end

@testset "a loop with $n steps of array code in its body" for n in (100, 700)
    f = written_out(i -> i == 1 ? "for _ in 1:count" : i == n ? "end" : "x = reverse(sqrt.(x .+ y[$(i % 7 + 1)]))", n,
                    "x, y, count", "", "x")
    @test invokelatest(agrees, f, rng -> (rand(rng, 20), rand(rng, 7) .- 0.1, rand(rng, 0:3)); seeds = 1:5)
end

@testset "Ctrl-C ends a compilation" begin
    script = """
        using Offload
        Base.exit_on_sigint(false)
        long(x) = (all = [x]; for _ in 1:19_000; push!(all, cumsum(sort(last(all)) .+ x)); end; sum(all))
        Offload.compile(x -> 2x, ones(3))
        println("started"); flush(stdout)
        try Offload.compile(long, ones(9)) catch exception; println(typeof(exception)) end
        println(sum(Offload.compile(x -> 3x, ones(3))(ones(3))))
        """
    command = addenv(`$(Base.julia_cmd()) --startup-file=no --eval $script`, "JULIA_LOAD_PATH" => join(Base.load_path(), ':'))
    process = open(command)
    watchdog = Timer(_ -> kill(process, Base.SIGKILL), 120)
    @test readline(process) == "started"
    sleep(1)
    kill(process, Base.SIGINT)
    @test readlines(process) == ["InterruptException", "9.0"]
    close(watchdog)
end

@testset "more kinds of exception than one variable can hold" begin
    f = written_out(i -> "x[1] == $i && throw(DomainError($i, \"not $i\"))", 300, "x", "", "x[2]")
    @test invokelatest(agrees, f, rng -> (rand(rng, 1:400, 2),); seeds = 1:12)
end

@testset "a long loop over objects within a try" begin
    function update!(xs, is_frozen)
        try
            for (x, skips) in zip(xs, is_frozen)
                skips || (x .= sqrt.(x))
            end
        finally
            xs[1][1] = 0
        end
    end
    @test agrees(update!, rng -> ([rand(rng, 8) .- 0.0005 for _ in 1:300], rand(rng, Bool, 300)); seeds = 1:6)
end

@testset "a reduction of $n elements keeps Julia's tree in a few loops" for n in (8192, 8193, 16_384, 16_390, 16_400, 300_000)
    mixed(x) = reduce((a, b) -> 3a - xor(b, a >> 7), x)
    @test agrees(mixed, rng -> (rand(rng, Int, n),))
    @test agrees(x -> (extrema(x), extrema(-, x)), rng -> (map(x -> x > 4 ? NaN : x, randn(rng, n)),); exact = true)
    @test count_ops(:while, mixed, rand(Int, n)) <= 8
    @test count_ops(:while, extrema, rand(n)) == 0
    n == 16_390 && @test differentiates(x -> reduce(hypot, x) + sum(extrema(x)), rng -> (randn(rng, n),))
end

@testset "a long reduction whose partial results have several types" begin
    @test agrees(x -> mapreduce(v -> v > 4.2 ? v : 1, max, x), rng -> (randn(rng, 9000),); seeds = 1:8)
end
