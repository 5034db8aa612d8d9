# Derivatives through branches, loops and mutation.

@testset "a branch that is not taken leaks no NaN" begin
    @test Offload.gradient(x -> sum(v -> v > 0 ? sqrt(v) * log(v) : 2v, x), [-1.0, 0.0, 1.0]) == ([2.0, 2.0, 1.0],)
    @test Offload.gradient(x -> x < 1 ? asin(x) : x, 2.0) == (1.0,)
    w, x = [1.0 2.0; 3.0 4.0], [0.0, 1.0]
    @test Offload.gradient((w, x) -> x[1] > 0 ? sum(w * inv.(x)) : sum(w), w, x) == (ones(2, 2), zeros(2))
    image, filters = reshape([0.0, 1.0, 2.0], 3, 1, 1), ones(2, 1, 1)
    @test Offload.gradient((w, x) -> x[1] > 0 ? sum(Ops.conv(inv.(x), w)) : sum(w), filters, image) == (filters, 0image)
    @test Offload.gradient((a, b) -> a[1] == 0 ? sum(b) : sum(a \ b), zeros(2, 2), x) == (zeros(2, 2), ones(2))
end

@testset "loops with run-time counts" begin
    function decay(x, rate, n)
        total, i = 0.0, 0
        while i < n
            x = x + rate * sin(x + i)
            total += x * x / n
            i += 1
        end
        return total
    end
    # No iteration, part of a tape, each side of a tape's end for 2 to 4 floats an iteration, and more tapes than
    # checkpoints.
    program = Offload.compile((args...) -> Offload.gradient(decay, args...), 0.3, 1e-4, 1)
    pushed = Offload.compile((args...) -> Offload.jvp(decay, args, (0.0, 1.0, nothing))[2], 0.3, 1e-4, 1)
    for n in (0, 1, 7, 8192, 8193, 10922, 10923, 16384, 16385, 2_000_000)
        slope = program(0.3, 1e-4, n)[2]
        @test slope ≈ pushed(0.3, 1e-4, n)
        @test slope ≈ (decay(0.3, 1e-4 + 1e-7, n) - decay(0.3, 1e-4 - 1e-7, n)) / 2e-7 rtol = 1e-3 atol = 1e-6
    end
    @test differentiates(rng -> (rand(rng, 30) .+ 1,)) do x
        total = 0.0
        for v in x
            while v > 1e-3
                v *= 0.97 + 0.01 * sin(v)
                total += v
            end
        end
        total
    end
    @test differentiates(x -> sum(map(v -> (while v < 50; v = v * v + 1; end; v), x)), rng -> (rand(rng, 40),))
end

@testset "early exits" begin
    @test differentiates(rng -> (randn(rng, 30), 2.5); seeds = 1:4) do x, limit
        total = 1.0
        for i in eachindex(x)
            x[i] < -1 && continue
            total = total * 0.9 + x[i]^2
            total > limit + 2 && return total * limit
            x[i] > 1.2 && break
        end
        total^2
    end
end

function smooth!(x, a)
    for i in 2:length(x)
        x[i] = x[i] > -0.5 ? a * x[i-1] + sin(x[i]) : x[i]
    end
    return sum(abs2, x)
end

@testset "updates in place" begin
    @test differentiates(smooth!, rng -> (randn(rng, 5000), 0.5))
    @test differentiates(rng -> (randn(rng, 9, 8),)) do a
        for _ in 1:9, j in 2:size(a, 2), i in j:size(a, 1)
            a[i, j], a[i-1, j-1] = tanh(a[i-1, j-1]) * a[i, j-1], a[i, j] + 0.1
        end
        sum(a .* (1:9))
    end
    @test differentiates(rng -> (randn(rng, 20), 0.2, rand(rng, 5:15))) do u, k, steps
        v = zero(u)
        for _ in 1:steps
            @views v[2:end-1] .= u[2:end-1] .+ k .* (u[1:end-2] .- 2 .* u[2:end-1] .^ 3 ./ 10 .+ u[3:end])
            u, v = v, u
        end
        sum(abs2, u)
    end
end

@testset "an update of one element keeps no array" begin
    n = 100_000
    text = Offload.code_stablehlo((x, a) -> Offload.gradient(smooth!, x, a), zeros(n), 0.5; kernels = false)
    @test maximum(parse(Int, m[1]) for m in eachmatch(r"tensor<(\d+)x", text)) == n
end

@testset "a counted loop too large for its tape" begin
    # Each iteration keeps 8 MB, which is more than 512 MB for one of these counts and less for the other.
    relax(x, ::Val{n}) where {n} = sum(foldl((x, _) -> x .* x, 1:n; init = x))
    for n in (60, 70)
        @test only(Offload.gradient(x -> relax(x, Val(n)), ones(10^6))) == fill(2.0^n, 10^6)
    end
end

@testset "a loop that updates an array by its gradient" begin
    descend!(gradient, w, x, n) = foreach(_ -> w .-= 0.01 .* gradient(w, x), 1:n)
    by_hand(w, x) = 2 * w * x * x'
    by_offload(w, x) = only(Offload.gradient(w -> sum(abs2, w * x), w))
    w, x = randn(Xoshiro(1), 3, 4), randn(Xoshiro(2), 4, 5)
    want = copy(w)
    descend!(by_hand, want, x, 50)
    Offload.compile(descend!, by_offload, w, x, 1)(by_offload, w, x, 50)
    @test w ≈ want
end

function recurrence(W, h, xs)
    total = 0.0
    for t in axes(xs, 3)
        h = tanh.(W * h .+ xs[:, :, t])
        total += sum(abs2, h)
    end
    return total
end

@testset "a loop whose result is needed runs forward once" begin
    arguments = (randn(Xoshiro(1), 5, 5), randn(Xoshiro(2), 5, 2), randn(Xoshiro(3), 5, 2, 40))
    @test loop_count(Offload.value_and_gradient, recurrence, arguments...) == 2

    # The merged loop still raises what the user's loop raises, in the same iteration.
    roots(x, n) = foldl((total, i) -> total + sqrt(x[i] + total), 1:n; init = 0.0)
    program = Offload.compile(Offload.value_and_gradient, roots, ones(30), 1)
    @test program(roots, ones(30), 30)[1] ≈ roots(ones(30), 30)
    @test_throws BoundsError program(roots, ones(30), 31)
    @test_throws DomainError program(roots, [ones(10); -100; ones(19)], 31)
end

@testset "the products that a loop sums into a matrix's gradient" begin
    # From 4096 elements on, they are one product after the loop.
    for n in (63, 64)
        arguments(seed) = (rng = Xoshiro(seed); (randn(rng, n, n) ./ n, randn(rng, n, 2), randn(rng, n, 2, 40)))
        text = Offload.code_stablehlo(Offload.gradient, recurrence, arguments(1)...; kernels = false)
        in_loops = count(r"^ {6}%\d+ = .stablehlo.dot_general"m, text)
        @test in_loops == (n == 64 ? 2 : 3)
        program = Offload.compile(Offload.gradient, recurrence, arguments(1)...)
        for seed in 1:3
            at, direction = arguments(seed), arguments(seed + 10)
            slope = (recurrence((at .+ 1e-6 .* direction)...) - recurrence((at .- 1e-6 .* direction)...)) / 2e-6
            @test sum(sum(g .* d) for (g, d) in zip(program(recurrence, at...), direction)) ≈ slope rtol = 1e-5
        end
    end

    # Iterations that are not taken add nothing.
    function until(W, h, limit)
        for t in 1:40
            h = tanh.(W * h) .+ 0.1 * t
            sum(h) > limit && break
        end
        return sum(abs2, h)
    end
    W, h, direction = randn(Xoshiro(1), 64, 64) ./ 64, randn(Xoshiro(2), 64), randn(Xoshiro(3), 64, 64)
    program = Offload.compile(Offload.gradient, until, W, h, 0.0)
    for limit in (-1e3, 100.0, 1e3)
        slope = (until(W + 1e-6direction, h, limit) - until(W - 1e-6direction, h, limit)) / 2e-6
        @test sum(program(until, W, h, limit)[1] .* direction) ≈ slope rtol = 1e-5
    end
end

@testset "an activation and its slope share a tape" begin
    recur(x) = (h = zero(x); for _ in 1:50; h = x .* (1 .+ tanh.(h)) ./ 2; end; sum(h))
    @test differentiates(recur, rng -> (randn(rng, 1000),))
    tape = 50 * 1000 * sizeof(Float64)
    @test tape <= Offload.resources(x -> Offload.gradient(recur, x), ones(1000)).temporary_bytes < 2tape
end

@testset "the gates of a layer, cut from one matrix" begin
    function gated(z)
        gate(k) = view(reshape(z, :, 3, size(z, 2)), :, k, :)
        return sum(sin.(gate(3)) .* gate(1) .+ gate(2) .^ 2)
    end
    @test differentiates(gated, rng -> (randn(rng, 30, 7),))
    @test occursin("stablehlo.concatenate", Offload.code_stablehlo(z -> Offload.gradient(gated, z), ones(30, 7); kernels = false))
end
