# Tasks, threaded loops, atomics and locks.

using Base.Threads: @spawn, @threads, Atomic

function tasks(x)
    spawned = @spawn sqrt(x)
    queued = @async (2x, rand())
    started = istaskstarted(queued)
    yield()
    waitall((spawned, queued); throw = false)
    return started, istaskdone(spawned), istaskfailed(spawned), spawned.state, fetch(queued), Threads.threadpool(1)
end

@case tasks (number(FLOATS),) exact = true
@case x -> (@sync(@spawn(x[1] = sqrt(x[2]))); x) (numbers(FLOATS, 2),) exact = true
@case x -> (@threads :greedy for i in eachindex(x); x[i] *= Threads.threadid() > 0 end; x) (numbers(REALS, 3),)
@case e -> length(e) (CompositeException(Any[1, 2]),)
@case () -> take!(Channel{Int}(1)) () refused = "waits for another"
@case () -> wait(Condition()) () refused = "waits for another"
@case x -> Base.acquire(() -> 2x, Base.Semaphore(1)) (number(REALS),)

function updates(x, y)
    a = Atomic{typeof(x)}(x)
    T = Threads
    olds = map(f -> f(a, y), (T.atomic_add!, T.atomic_nand!, T.atomic_max!, T.atomic_sub!, T.atomic_xor!, T.atomic_min!))
    a[] = x
    T.atomic_fence()
    return olds, T.atomic_or!(a, y), T.atomic_and!(a, x), T.atomic_cas!(a, y, y + y), T.atomic_xchg!(a, y), a[]
end

@case x -> updates(x[1], x[2]) (numbers(INTEGERS[1:5], 2),) exact = true

mutable struct Counter
    @atomic count::Int
end

function field_updates(x, y)
    counter = Counter(x)
    return (@atomic counter.count += y), (@atomicswap counter.count = y), (@atomicreplace counter.count x => 0), counter
end

@case field_updates (number(Int), number(INTEGERS)) exact = true

function locking(x, guard)
    held = lock(() -> (islocked(guard), trylock(guard) && (unlock(guard); true), sqrt(x)), guard)
    return held, islocked(guard)
end

@case x -> (locking(x, ReentrantLock()), locking(x, Threads.SpinLock())) (number(FLOATS),) exact = true
