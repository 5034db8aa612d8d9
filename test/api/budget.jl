# What `@offload` leaves to Julia because it does not pay. Times are made up here, so none is measured.

using Offload.Sections: Sections, Laps, Race, is_hosts_turn, is_lost

host(x) = (ccall(:getpid, Cint, ()); x)
change(f, field) = (before = Offload.stats()[field]; f(); Offload.stats()[field] - before)

@testset "what is too costly to compile is left to Julia, and not tried again" begin
    function grouped(keys)
        groups = Dict{Int,Vector{Int}}()
        for (i, key) in enumerate(keys)
            push!(get!(Vector{Int}, groups, key), i)
        end
        return groups
    end
    chained(x) = (all = [x]; for _ in 1:15_000; push!(all, last(all) ./ 2 .+ 1); end; sum(all))
    for (f, argument) in (grouped => rand(Xoshiro(1), 1:20, 200), chained => ones(2))
        Base.with_logger(Base.NullLogger()) do
            @test same(f(argument), offload(f)(argument))
            @test change(() -> @test(same(f(argument), offload(f)(argument))), :compilations) == 0
        end
        account = Sections.account_for(Offload.cache_key(Any[f, (;), argument], Offload.Options()))
        @test -Sections.FIRST_BUDGET < @atomic account.budget
    end
end

@testset "costly array work that is left to Julia is mentioned once" begin
    Base.@generated opaque(A) = :(B = A * A; host(0); B * B)
    partly(A, x) = opaque(A) * x
    A, x = rand(200, 200), rand(200)
    @test_logs (:warn, r"Julia runs costly array work in .*budget.jl:\d+.*getpid"s) @test offload(partly)(A, x) ≈ partly(A, x)
    @test_logs offload(partly)(A, x)
    @test_logs offload(partly)(A[1:20, 1:20], x[1:20])
end

@testset "a race" begin
    race(device, host) = Race(Laps(device...), Laps(host...), 0.0, true)
    @test is_hosts_turn(race((1e-3, 1), (Inf, 0)))
    @test !is_hosts_turn(race((1.0, 15), (Inf, 0))) && is_hosts_turn(race((1.0, 16), (Inf, 0)))
    @test !is_hosts_turn(race((1e-3, 2), (2e-3, 1))) && is_hosts_turn(race((1e-3, 2), (1.2e-3, 1)))
    @test !is_lost(race((1e-3, 1), (1e-4, 1))) && is_lost(race((1e-3, 2), (1e-4, 1)))
    @test !is_lost(race((1e-3, 3), (9e-4, 2))) && is_lost(race((1e-3, 3), (9e-4, 3)))
    @test !is_lost(race((1e-3, 9), (1.1e-3, 3)))
end

@testset "a call keeps its sections while it warms up" begin
    scaled(x) = sum(abs2, x) .* host(x)
    x = rand(300)
    Sections.HAS_RACES[] = true
    try
        for _ in 1:Sections.WARM_UP_RUNS
            @test change(() -> @test(offload(scaled)(x) ≈ scaled(x)), :executions) == 2
        end
    finally
        Sections.HAS_RACES[] = false
    end
end

@testset "whichever side runs a section, each effect happens once" begin
    function train!(W, x, notes)
        for i in 1:20
            W .-= 0.01 .* (W * x) * x'
            push!(notes, host(sum(W)))
        end
        return sqrt.(W .+ 3)
    end
    Sections.HAS_RACES[] = true
    try
        for n in (20, 150), seed in 1:8
            inputs(rng) = randn(rng, n, n), randn(rng, n) / n, Float64[]
            @test same(outcome(train!, inputs(Xoshiro(seed))), outcome(offload(train!), inputs(Xoshiro(seed))))
        end
    finally
        Sections.HAS_RACES[] = false
    end
end
