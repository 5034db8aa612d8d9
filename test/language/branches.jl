# A costly arm runs only when its branch is taken, and so does its derivative.

branches(f, args...; options...) = count_ops(:if, f, args...; options...)

"How many products of two `n`×`n` matrices a program has outside all branches; if it has loops, within those."
function unconditional_products(n, f, args...)
    ops = operations(f, args...)
    has_loops = any(op -> op.name === :while, ops)
    return count(ops) do op
        op.name === :dot && all(==("f64[$n,$n]"), op.types) && :if ∉ op.around && (:while ∈ op.around || !has_loops)
    end
end

function propagate(A, x, every)
    P = copy(A)
    for step in 1:30
        step % every == 0 && (P = tanh.(P * A + A))
        x = tanh.(P * x .+ 0.1)
    end
    return sum(x)
end

matrix(rng, n = 24) = randn(rng, n, n) ./ n

@testset "a rare branch in a loop" begin
    inputs(rng) = (matrix(rng), randn(rng, 24), rand(rng, (1, 7, 100)))
    @test agrees(propagate, inputs; seeds = 1:6)
    @test differentiates(propagate, inputs; seeds = 1:6)
    slope(args...) = Offload.gradient(propagate, args...)
    @test unconditional_products(24, propagate, inputs(Xoshiro(1))...) == 0
    @test unconditional_products(24, slope, inputs(Xoshiro(1))...) == 0
    @test branches(slope, inputs(Xoshiro(1))...) >= 2
end

@testset "an arm must cost enough" begin
    f(A, c) = c > 0 ? sum(A * A) : c
    for (n, expected) in ((19, 0), (20, 1))
        inputs(rng) = (matrix(rng, n), randn(rng))
        @test agrees(f, inputs; seeds = 1:6)
        @test branches(f, inputs(Xoshiro(1))...) == expected
    end
end

@testset "both arms, and nested ones" begin
    function f(A, B, a, b)
        C = a > 0 ? A * B : exp.(B * B)
        if b > 0
            C = C * A
            sum(C) > 0 && (C = C * C)
        end
        return sum(abs2, C)
    end
    inputs(rng) = (matrix(rng), matrix(rng), randn(rng), randn(rng))
    @test agrees(f, inputs; seeds = 1:16)
    @test differentiates(f, inputs; seeds = 1:8)
    @test unconditional_products(24, f, inputs(Xoshiro(1))...) == 0
    @test unconditional_products(24, (args...) -> Offload.gradient(f, args...), inputs(Xoshiro(1))...) == 0
    curvature(a, A, B, b) = only(Offload.gradient(a -> only(Offload.gradient(a -> f(a .* A, B, a, b), a)), a))
    @test Offload.compile(curvature, 0.5, inputs(Xoshiro(1))[1:3]...)(-0.5, inputs(Xoshiro(1))[1:2]..., -1.0) == 0
end

@testset "the gradient of weights that only an arm reads" begin
    expert(W, X, c) = sum(abs2, c > 0 ? tanh.(W * X) : 2X)
    function now_and_then(W, X, c)
        for step in 1:100
            X = step % 30 == 0 && c > 0 ? tanh.(W * X) : 0.99X
        end
        return sum(X)
    end
    inputs(rng) = (matrix(rng), matrix(rng), randn(rng))
    for f in (expert, now_and_then)
        @test differentiates(f, inputs; seeds = 1:6)
        @test unconditional_products(24, (args...) -> Offload.gradient(f, args...), inputs(Xoshiro(1))...) == 0
    end
end

@testset "the tape of an arm under a condition that is not kept" begin
    function refresh(A, x, flags, by_count)
        M = copy(A)
        for step in 1:100
            if by_count === Val(true) ? step % 30 == 0 : flags[step]
                J = tanh.(A * x) .* A
                M = tanh.(J' * J)
            end
            x = x - 0.1 * M * x
        end
        return sum(abs2, x)
    end
    for by_count in (Val(true), Val(false))
        f = (A, x, flags) -> refresh(A, x, flags, by_count)
        inputs(rng) = (matrix(rng), randn(rng, 24), Vector(rand(rng, 100) .< 0.1))
        @test differentiates(f, inputs; seeds = 1:4)
        @test unconditional_products(24, (args...) -> Offload.gradient(f, args...), inputs(Xoshiro(1))...) == 0
    end
end

@testset "an arm that throws, draws and updates in place" begin
    function f!(history, A, rng, level)
        for step in eachindex(history)
            history[step] > level || continue
            history[step] = sqrt(sum(A * rand(rng, 24, 24)) + history[step])
        end
        return history
    end
    inputs(rng) = (randn(rng, 600), abs.(matrix(rng)) .* rand(rng, (1, -1)), rng, rand(rng, (1.0, 2.5, 9.0)))
    @test agrees(f!, inputs; seeds = 1:12)
    @test unconditional_products(24, f!, inputs(Xoshiro(1))...) == 0
    roots(A, c) = c > 0 ? sqrt(sum(A * A)) + sum(log.(A * A' .+ 1)) : c
    @test agrees(roots, rng -> (matrix(rng), randn(rng)); seeds = 1:12)
    @test unconditional_products(24, roots, ones(24, 24), 1.0) == 0
    @test message_of(() -> Offload.compile(roots, ones(2, 2), 1.0)([0 1.0; -1 0], 1.0)) ==
          message_of(() -> roots([0 1.0; -1 0], 1.0))
end

@testset "a loop never gets the result of an arm that was skipped" begin
    function f(A, c)
        size = sum(abs2, A * A)
        while size < 1000  # would not end from zero
            size *= 2
        end
        return c > 0 ? size : c
    end
    @test agrees(f, rng -> (matrix(rng), randn(rng)); seeds = 1:6)
end

@testset "what is no branch" begin
    update!(W, x, i) = (y = x[i]; W .-= y .* (W * W); nothing)
    @test agrees(update!, rng -> (matrix(rng), randn(rng, 3), rand(rng, 1:5)); seeds = 1:6)
    @test branches(update!, ones(24, 24), ones(3), 1) == 0
    clip!(x) = (foreach(i -> x[i] > x[i - 1] && (x[i] = x[i - 1]), 2:length(x)); x)
    @test branches(clip!, ones(100_000)) == 0
    # Here the condition differs between the calls.
    each(As, cs) = Offload.batch((A, c) -> c > 0 ? sum(A * A) : c, As, cs)
    @test agrees(each, rng -> (randn(rng, 24, 24, 5), randn(rng, 5)))
end
