# Stores, with Julia's aliasing.

mutable struct Tally
    counts::Vector{Int}
    last::Int
end

@testset "stores under branches and in loops" begin
    function clip!(x, limit)
        for i in eachindex(x)
            x[i] > limit && (x[i] = limit)
        end
        return x
    end
    @test agrees(clip!, rng -> (randn(rng, 50), rand(rng)); exact = true)

    function tally!(t, keys)
        for key in keys
            key == t.last && continue
            t.counts[key] += 1
            t.last = key
        end
    end
    @test agrees(tally!, rng -> (Tally(zeros(Int, 4), 0), rand(rng, 1:4, 30)))
end

@testset "a store under a branch that a loop then reads" begin
    mark!(x, go) = (go && (x[4] = 0.0; foreach(identity, x)); nothing)
    @test agrees(mark!, rng -> (randn(rng, 9), rand(rng, Bool)); seeds = 1:6)
end

@testset "copying from a run-time offset" begin
    @test agrees((x, from) -> copyto!(x, 2, x, from, 3), rng -> (randn(rng, 8), rand(rng, 0:8)); seeds = 1:8)
end

@testset "aliasing" begin
    shift!(a, b) = (a[2:end] .= b[1:(end - 1)]; b[1] += 1; sum(a))
    @test agrees(shift!, rng -> (x = randn(rng, 40); (x, x)))
    @test agrees(shift!, rng -> (randn(rng, 40), randn(rng, 40)))

    function relax!(u, v, n)
        for _ in 1:n
            v .= (u .+ circshift(u, 1)) ./ 2
            u, v = v, u
        end
        return u
    end
    @test agrees(relax!, rng -> (randn(rng, 40), zeros(40), rand(rng, 0:9)); seeds = 1:5, exact = true)
    @test agrees((x, n) -> relax!(copy(x), zero(x), n), rng -> (randn(rng, 40), rand(rng, 0:9)); seeds = 1:5)

    x = randn(3)
    @test Offload.compile(v -> (v .*= 2), x)(x) === x
end

@testset "iterations that depend on each other keep their order" begin
    running(x) = (total = Ref(0.0); map(v -> total[] += v, x))
    @test agrees(running, rng -> (randn(rng, 50),); exact = true)
    @test agrees(x -> x .= (i -> x[max(i - 1, 1)] + 1).(eachindex(x)), rng -> (randn(rng, 50),); exact = true)
    @test agrees((x, at, v) -> x[at] = v, rng -> (zeros(5), rand(rng, 1:5, 40), randn(rng, 40)); exact = true)
end

@testset "arrays of structs" begin
    records(rng) = [(id = Int16(i), alive = rand(rng, Bool), mass = rand(rng)) for i in 1:40]
    @test agrees(r -> r .= map(p -> (; p..., alive = p.mass > 0.5), r), rng -> (records(rng),); exact = true)
end

@testset "an array of a Union, updated in a long loop" begin
    function f(keys)
        latest = Vector{Union{Nothing,Int}}(nothing, 4)
        for (i, key) in enumerate(keys)
            latest[key] = latest[key] === nothing ? i : nothing
        end
        return latest
    end
    @test agrees(f, rng -> (rand(rng, 1:4, 30_000),))
end

@testset "an array made in one iteration replaces one of the caller's at a run-time index" begin
    function f(j, b, u, v, m, rows)
        c, i = collect(1:9), 0
        for n in 1:mod(maximum(c), 9)
            b = copy(c)
            for k in 1:9
                for l in 1:3
                    u, v = v, u
                    i = view(m, :, mod1(l, 3))[k]
                end
                rows[mod1(n, 3)] = b .+ (j + n)
            end
        end
        return j, b, u, m, rows
    end
    ints(rng) = rand(rng, 1:9, 9)
    inputs(rng, b = ints(rng)) = (b[1], b, rand(rng, 40), rand(rng, 40), rand(rng, 1:9, 9, 3), [-b, b, ints(rng)])
    @test agrees(f, inputs)
end

@testset "views of two reshapes of one array alias only where they overlap" begin
    overlap(A, n) =
        @views (Base.mightalias(vec(A)[1:n], vec(A)[11:20]), Base.mightalias(A[1:n], reshape(A, 10, 2)[11:20]))
    @test agrees(overlap, rng -> (rand(rng, 4, 5), rand(rng, 9:12)); seeds = 1:8)
end
