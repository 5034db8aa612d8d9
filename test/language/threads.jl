# Threaded loops, tasks, atomics and locks. The workers have three threads.

using Base.Threads: @spawn, @threads, Atomic, atomic_add!, atomic_max!, maxthreadid, nthreads, threadid

vector(rng) = (randn(rng, 50),)
positive_or_not(rng) = (x = rand(rng, 50); rand(rng, Bool) && (x[end] = -1); (x,))
hint_for(f, args...) = sprint(showerror, refusal(f, args...))

for schedule in (:dynamic, :static, :greedy)
    @eval function $(Symbol(schedule, :_roots!))(x)
        @threads $(QuoteNode(schedule)) for i in eachindex(x)
            x[i] = sqrt(x[i])
        end
        return sum(x)
    end
end

@testset "$f" for f in (dynamic_roots!, static_roots!, greedy_roots!)
    @test agrees(f, positive_or_not; seeds = 1:6)
    failure = only(try Offload.compile(f, ones(9))(-ones(9)) catch exception; exception.exceptions end)
    @test failure isa TaskFailedException && istaskfailed(failure.task) && failure.task.exception isa DomainError
    @test occursin("nested task error: DomainError", sprint(showerror, failure))
end

function over_anything(A)
    B = similar(A)
    @threads for I in CartesianIndices(A)
        B[I] = A[I] * I[2]
    end
    @threads for column in eachcol(B)
        column ./= sum(abs, column)
    end
    @threads :greedy for (j, column) in enumerate(eachcol(A))
        @threads for i in 1:2:size(A, 1)
            B[i, j] += column[i]^2
        end
    end
    return sum(sin, B)
end

@testset "other iterables, nesting and derivatives" begin
    @test agrees(over_anything, rng -> (randn(rng, 9, 8),))
    @test differentiates(over_anything, rng -> (randn(rng, 9, 8),))
    roots(x) = (y = copy(x); dynamic_roots!(y); y)
    stated(x) = sum(Offload.custom_gradient(roots, (dy, _, x) -> (dy ./ 2roots(x),), x))
    @test differentiates(stated, rng -> (rand(rng, 9) .+ 1,); forward = false)
    nested(x) = @threads for _ in 1:2; static_roots!(x) end
    @test_throws "cannot be used concurrently or nested" Offload.compile(nested, ones(9))
end

function scale_rows!(values, starts, factors)
    @threads for row in eachindex(factors)
        for k in starts[row]:(starts[row + 1] - 1)
            values[k] *= sqrt(factors[row] + values[k]^2)
        end
    end
    return sum(abs2, values)
end

function locked_histogram(bins)
    counts, guard = zeros(Int, 4), ReentrantLock()
    @threads for i in eachindex(bins)
        @lock guard @inbounds counts[bins[i]] += 1
    end
    return counts
end

function gathered!(y, x, places)
    @threads for i in eachindex(x)
        @inbounds y[places[i]] = x[places[i] % 3 + 1] * x[i]
    end
    return sum(abs2, y)
end

@testset "the user's word is taken where iterations cannot be proved independent" begin
    rows(rng) = (starts = cumsum([1; shuffle(rng, repeat(0:4, 40))]); (randn(rng, 400), starts, rand(rng, 200)))
    scattered(rng) = (zeros(300), randn(rng, 300), randperm(rng, 300))
    explained = sprint(show, "text/plain", Offload.explain(gathered!, scattered(Xoshiro(1))...))
    @test occursin("threads.jl:", explained) && occursin("sequential", explained) == (nthreads() == 1)
    withenv("OFFLOAD_EAGER_LOOPS" => 1) do
        @test agrees(scale_rows!, rows)
        values, starts, factors = rows(Xoshiro(1))
        program = Offload.compile(scale_rows!, values, starts, factors)
        for row in findall(>(0), diff(starts))[[1, 8, end]]
            wrong = setindex!(copy(factors), -1e3, row)
            wrong[(row + 1):end] .= -1e6
            @test_throws "DomainError with $(-1e3 + values[starts[row]]^2)" program(copy(values), starts, wrong)
        end
        @test agrees(gathered!, scattered)
        @test differentiates(gathered!, scattered)
        @test agrees(locked_histogram, rng -> (rand(rng, 1:4, 3000),))
    end
end

function shared_totals(x)
    partial, buffers = zeros(maxthreadid()), [zeros(2) for _ in 1:maxthreadid()]
    count, largest, guard, total = Atomic{Int}(0), Atomic{Float64}(-Inf), Threads.SpinLock(), Ref(0.0)
    @threads :static for i in eachindex(x)
        buffer = buffers[threadid()] .= x[i] .* (1, 2)
        partial[threadid()] += sum(buffer)
        x[i] > 0 && atomic_add!(count, 1)
        atomic_max!(largest, x[i])
        lock(() -> total[] += x[i], guard)
    end
    return partial, count[], largest[], total[], nthreads()
end

@testset "thread ids, atomics and locks" begin
    @test agrees(shared_totals, vector)
    tally(count, x) = @threads for v in x; v > 0 && atomic_add!(count, 1) end
    @test agrees(tally, rng -> (Atomic{Int}(rand(rng, 1:9)), randn(rng, 50)))
end

function chunked(x)
    tasks = map(Iterators.partition(x, cld(length(x), nthreads()))) do chunk
        @spawn sum(sqrt, chunk)
    end
    return sum(map(fetch, tasks)) + sum(fetch.(tasks))
end

function synced(x)
    y = zero(x)
    @sync for i in eachindex(x)
        @spawn y[i] = log(x[$i])
    end
    tasks = Vector{Task}(undef, 2)
    @sync foreach(k -> tasks[k] = @spawn(k * sum(y)), 1:2)
    return fetch(tasks[2])::Float64
end

halved(x) = length(x) < 16 ? sum(x) : (left = @spawn halved(x[1:(end ÷ 2)]); halved(x[(end ÷ 2 + 1):end]) + fetch(left))

@testset "$f" for f in (chunked, synced, halved)
    @test agrees(f, positive_or_not; seeds = 1:6)
    @test differentiates(f, rng -> (rand(rng, 50) .+ 1,); seeds = 1:1)
end

@testset "a sticky task starts when its parent waits, after those that were scheduled before it" begin
    function in_turn(x)
        first, second = @async(x[1] = 2x[1]), @async(x[1] += 1)
        x[1] -= 3
        return istaskdone(first), fetch(second), istaskdone(first)
    end
    @test agrees(in_turn, vector; exact = true)
    x = [1.0]
    task = Offload.compile(x -> @async(x[1] += 1), x)(x)
    @test x == [1.0] && fetch(task) == 2.0 && x == [2.0]
end

@testset "a failure can be caught, and a task returned" begin
    recovered(x) = try fetch(@spawn sqrt(x[end])) catch error; error.task.exception.val end
    @test agrees(recovered, positive_or_not; seeds = 1:6)
    @test fetch(Offload.compile(x -> @spawn(sum(x)), [1.0, 2.0])([3.0, 4.0])) == 7.0
end

function drawn(x)
    @threads for i in eachindex(x)
        x[i] += rand()
    end
    dynamic_roots!(abs.(x))
    return fetch(@spawn (rand(), fetch(@spawn randn()))), rand()
end

@testset "each task has Julia's random numbers" begin
    program = Offload.compile(drawn, zeros(20))
    run(f, seed) = (Random.seed!(seed); x = zeros(20); (f(x), x, copy(Random.default_rng())))
    @test all(seed -> run(drawn, seed) == run(program, seed), 1:3)
end

@testset "a refusal has the line within the loop" begin
    line = @__LINE__() + 3
    function calls_c(x)
        @threads for i in eachindex(x)
            x[i] = getpid()
        end
    end
    @test occursin("threads.jl:$line\n", hint_for(calls_c, ones(9)))
end

@testset "saving" begin
    path = tempname()
    Offload.save(path, Offload.compile(dynamic_roots!, ones(9)))
    loaded = Offload.load(path)
    @test loaded(fill(4.0, 9)) == 18
    @test_throws CompositeException loaded(-ones(9))
    @test_throws "`@async`" Offload.save(tempname(), Offload.compile(x -> fetch(@async 2x), 1.0))
end

const SHARED_LOCK = ReentrantLock()

@testset "refused: $text" for (text, f) in (
    "waits for another" => x -> (c = Channel{Float64}(1); @spawn(put!(c, x[1])); take!(c)),
    "waits for another" => x -> sum(Channel(c -> put!(c, x[1]); spawn = true)),
    "waits for another" => x -> (e = Threads.Event(); t = @spawn(wait(e)); notify(e); wait(t)),
    "waits for another" => x -> (l = ReentrantLock(); lock(l); t = @spawn(@lock l x[1]); unlock(l); fetch(t)),
    "waits for another" => x -> (go = Atomic{Bool}(true); t = @spawn(while go[]; x[1] = sqrt(x[1]) end); go[] = false),
    "other threads may be using" => x -> @lock(SHARED_LOCK, x[1] += 1),
    "only the first failure" => x -> try dynamic_roots!(x) catch error; length(error) end,
)
    @test occursin(text, hint_for(f, ones(9))) && occursin("threads.jl:", hint_for(f, ones(9)))
end
