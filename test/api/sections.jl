# Functions that do not compile whole. `host` is the identity, through C.

host(x) = (ccall(:getpid, Cint, ()); x)

const LOG = Any[]
note(x) = (push!(LOG, host(deepcopy(x))); x)

"""
Whether `offload(f)` has Julia's result or exception, arguments and notes for several seeds, and takes `executions`.
"""
function splits(f, inputs; executions, seeds = 1:2)
    return all(seeds) do seed
        want = (empty!(LOG); outcome(f, inputs(Xoshiro(seed)))), copy(LOG)
        before = Offload.stats().executions
        got = (empty!(LOG); outcome(offload(f), inputs(Xoshiro(seed)))), copy(LOG)
        ran = Offload.stats().executions - before
        holds = same(want, got) && ran in executions
        holds || println("seed $seed: $ran executions, ", same(want, got) ? "right" : first(repr(got), 300))
        holds
    end
end

change(f, field) = (before = Offload.stats()[field]; f(); Offload.stats()[field] - before)
system(rng) = randn(rng, 20, 20) ./ 5, randn(rng, 20)
square(rng) = (randn(rng, 20, 20),)

@testset "work before and after the host's part" begin
    function summary(A, x; scale = 2)
        y = A * tanh.(A * x)
        label = note(uppercase("top $(argmax(y))"))
        return label, A' * y .* length(label) * scale
    end
    @test splits(summary, system; executions = 2)
    @test splits((A, x) -> summary(A, x; scale = 3.0), system; executions = 2:3)
    @test splits(A -> (n = ccall(:labs, Clong, (Clong,), count(>(0), A * A)); A * A ./ n), square; executions = 2)
    pick(A::Matrix{T}, rest...) where {T} = (note(T); rest[1] * A * A * one(T))
    @test splits(A -> pick(A, (2, 3)...), square; executions = 1)
end

@testset "arrays stay on the device unless Julia touches them" begin
    function twice(A)
        B = A * A
        note(sum(B))
        return sum(B * B)
    end
    A, = square(Xoshiro(1))
    @test change(() -> offload(twice)(A), :bytes_to_host) == 16
    @test change(() -> offload(twice)(A), :bytes_to_device) == sizeof(A)

    function aliased(A)
        B = A * A
        views = (vec(B), view(B, :, 2))
        host(nothing)
        B .= tanh.(B)
        note(views[1])[21] = host(7.0)
        return B * B, views[2], B
    end
    @test splits(aliased, square; executions = 3)
    escapes(A, box) = (B = A * A; host(0); box[] = B; A .= B .* 2; host(0); note(box); box[] === B)
    @test splits(escapes, rng -> (square(rng)..., Ref{Any}()); executions = 2)
end

@testset "arguments that are on the device" begin
    function update!(model, x)
        model.W .-= model.W * x * x'
        return note(sum(x)), model.W * x
    end
    A, x = system(Xoshiro(1))
    native, model = (; W = copy(A)), to_device((; W = A))
    total, y = @offload update!(model, x)
    @test same(update!(native, x), (total, to_host(y))) && y isa Offload.OnDevice && same(native, to_host(model))
    captured(W) = x -> (note(W); W * x)
    @test to_host(offload(captured(to_device(A)))(x)) ≈ A * x
end

@testset "a hot call in a host loop compiles once" begin
    step(A, x) = tanh.(A * x)
    function iterate_map(A, x, n)
        history = Float64[]
        for i in 1:n
            x = step(A, x)
            push!(history, sum(x))
            i % 10 == 0 && note((i, minimum(history)))
            length(history) > 25 && break
        end
        return x, history
    end
    compilations = change(:compilations) do
        @test splits(iterate_map, rng -> (system(rng)..., 40); executions = 26)
    end
    @test compilations == 1
    named(A, x) = (for i in 1:6; name = host("batch $i"); x = A * x; note((name, sum(x))); end; x)
    @test change(() -> @test(splits(named, system; executions = 6)), :compilations) <= 2
end

@testset "a loop with little for the device goes back to Julia" begin
    function tally(A, x, n)
        counts = Dict{Int,Int}()
        for i in 1:n
            x = tanh.(A * x)
            key = host(i % 7)
            counts[key] = get(counts, key, 0) + 1
        end
        return counts, A * x
    end
    for (n, executions) in (256 => 257, 257 => 257, 5000 => 257)
        @test splits(tally, rng -> (system(rng)..., n); executions, seeds = 1:1)
    end
    fib(n) = n < 2 ? host(n) : fib(n - 1) + fib(n - 2)
    @test splits(A -> (B = A * A; B .* fib(20)), square; executions = 2)
end

@testset "little work stays with Julia" begin
    doubled(x) = host(x .* 2)
    @test_logs (:warn, r"Nothing in doubled was offloaded.*getpid"s) @test offload(doubled)(ones(255)) == fill(2, 255)
    @test_logs offload(doubled)(ones(255))
    @test splits(doubled, rng -> (rand(rng, 256),); executions = 1)
    @test_logs (:warn, r"Nothing") @test offload(big)(3) == 3
    @test_logs (:warn, r"Nothing") @test_throws DomainError offload(x -> sqrt(host(x)))(-1.0)
end

@testset "exceptions" begin
    fails(A, x) = (x .= A * x; note(x); x .= sqrt.(A * x); note(1))
    @test splits(fails, system; executions = 2)
    function recovers(A, x)
        stage = 0
        try
            y = A * x
            stage = 1
            note(y)
            stage = 2
            x = sqrt.(A * y)
            stage = 3
        catch error
            note((typeof(error), stage))
            x[1] > 0 && rethrow()
        finally
            note(stage)
        end
        return A * x
    end
    @test splits(recovers, system; executions = 2:3, seeds = 1:4)
    function leaves(A, x)
        for i in 1:5
            try
                try
                    x = A * x
                    note(i) == 2 && continue
                    i == 4 && return x
                finally
                    note(-i)
                end
            catch
            end
        end
    end
    @test splits(leaves, system; executions = 4)
    unset(A, x) = (local y; sum(A * x) > 0 && (y = A * A); note(@isdefined y); y)
    @test splits(unset, system; executions = 1, seeds = 1:4)
end

@testset "callbacks" begin
    function logged(A, x, path)
        open(path, "w") do io
            write(io, A * A * x)
        end
        return map(v -> note(A * v), [x, 2x]), [host(sum(A * v)) for v in (x, 3x)], filesize(path)
    end
    mktempdir() do folder
        @test splits(logged, rng -> (system(rng)..., joinpath(folder, "file")); executions = 5)
    end
end

@testset "a redefined method is noticed" begin
    @eval middle(x) = host(x)
    outer(A) = middle(A * A) * A
    @test invokelatest(splits, outer, square; executions = 2)
    @eval middle(x) = 2x
    @test invokelatest(splits, outer, square; executions = 1)
end

@testset "changing sizes" begin
    scaled(weight, samples) = (weight .* samples, Val(length(samples)))
    @test_logs (:warn, r"keeps compiling scaled: `samples` \(argument 2\) is of size \(8,\)") begin
        foreach(n -> offload(scaled)(2, ones(n)), 1:12)
    end
    ragged(A, widths) = [host(sum(A * ones(20, n))) for n in widths]
    @test splits(ragged, rng -> (square(rng)..., [2, 3, 2, 5]); executions = 4)
end
