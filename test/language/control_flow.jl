# Branches, loops and recursion on run-time values.

@testset "branches" begin
    classify(x) = x < -0.5 ? -1 : x > 0.5 ? 1.0 : nothing
    @test agrees(classify, rng -> (2randn(rng),); seeds = 1:8)

    function rescale(x, limit)
        if maximum(abs, x) > limit
            x = x ./ 2
        end
        if sum(x) > 0
            x = x .- 1
        end
        return x
    end
    @test agrees(rescale, rng -> (randn(rng, 40), 2 + rand(rng)); seeds = 1:6)
    @test agrees((x, wide) -> wide ? [x; x] : x[1:2], rng -> (randn(rng, 3), rand(rng, Bool)); seeds = 1:6)
end

@testset "loops" begin
    function reversed_digits(n)
        result = 0
        while n > 0
            n, digit = divrem(n, 10)
            result = 10result + digit
        end
        return result
    end
    @test agrees(reversed_digits, rng -> (rand(rng, 0:10^rand(rng, 1:12)),))

    function search(A, target)
        skipped = 0
        for j in axes(A, 2), i in axes(A, 1)
            A[i, j] < 0 && (skipped += 1; continue)
            A[i, j] == target && return (i, j, skipped)
            skipped > 12 && break
        end
        return skipped
    end
    @test agrees(search, rng -> (rand(rng, -9:20, 8, 9), rand(rng, 0:30)); seeds = 1:8)

    function widening(x, n)
        total = 0
        for i in n:-2:1
            total += x[i]
        end
        return total
    end
    @test agrees(widening, rng -> (randn(rng, 9), rand(rng, -1:9)); seeds = 1:8, exact = true)

    function jumps(x)
        @label again
        x = x / 2 + 1
        x > 2.5 && @goto again
        return x
    end
    @test agrees(jumps, rng -> (1000rand(rng),); exact = true)
end

@testset "a long loop stays a loop" begin
    function recurrence(x, ::Val{N}) where {N}
        for i in 1:N
            x = x / 2 + i
        end
        return x
    end
    lines(n) = count('\n', Offload.code_stablehlo(recurrence, 1.0, Val(n)))
    @test lines(10^3) == lines(10^7)
    @test !has_loop(recurrence, 1.0, Val(6)) && has_loop(recurrence, 1.0, Val(7))
    for n in (0, 6, 7, 1000)
        @test agrees(recurrence, rng -> (randn(rng), Val(n)); exact = true)
    end
end

@testset "loops that have to be unrolled" begin
    layers(rng) = [randn(rng, n + 1, n) for n in 2:11]
    @test agrees((Ws, x) -> foldl((h, W) -> tanh.(W * h), Ws; init = x), rng -> (layers(rng), randn(rng, 2)))

    function powers(x)
        all = [x]
        for _ in 1:20
            push!(all, all[end] * x)
        end
        return all
    end
    @test agrees(powers, rng -> (randn(rng),); exact = true)
end

@testset "recursion" begin
    halvings(x, count = 0) = x < 1 ? count : halvings(x / 2, count + 1)
    @test agrees(halvings, rng -> (10.0^rand(rng, 0:30),))

    @eval is_even(n) = n == 0 ? true : is_odd(n - 1)
    @eval is_odd(n) = n == 0 ? false : is_even(n - 1)
    @test invokelatest(agrees, invokelatest(getglobal, @__MODULE__, :is_even), rng -> (rand(rng, 0:5000),); seeds = 1:4)
end

@testset "an inner loop does not run for an element whose outer loop is over" begin
    function scramble(n)
        state = 0
        while true
            k = n
            while k != 0
                k, state = k - 1, hash(state) % Int
            end
            (n -= 2) > 0 || return state
        end
    end
    @test agrees(x -> map(scramble, x), rng -> ([1, rand(rng, 5:9)],))
end

@testset "a jump into the middle of a loop" begin
    function skipping(x, skips, limit)
        n = 0
        skips && @goto middle
        @label top
        x *= 2
        @label middle
        x += 1
        (n += 1) < 9 + limit * x && @goto top
        return x
    end
    @test agrees((x, skips) -> skipping(x, skips, 0), rng -> (rand(rng, 1:9), rand(rng, Bool)); seeds = 1:4)
    @test occursin("@goto", refusal((x, skips) -> skipping(x, skips, 1), -1.0, true).construct)
end

@testset "a number that records a branch is tested by that branch" begin
    function recorded(x)
        arm = x > 0 ? 0x01 : x < -1 ? 0x02 : 0x03
        return arm === 0x01 && !(x > 0) ? println(x) : arm === 0x02
    end
    @test agrees(recorded, rng -> (2randn(rng),); seeds = 1:6)
end
