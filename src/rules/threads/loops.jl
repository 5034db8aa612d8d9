# `Threads.@threads`. The macro makes a function `part(k)` that runs the share of the `k`th thread.

"Run `part(k)` for each `k` in `1:n`, each as a task on its own thread."
function run_parts(part::Any, n::Int)::Nothing
    scope = Scope()
    for k in 1:n
        work, generator = () -> (part(k); nothing), forked!(own_generator())
        run!(TaskState(; work, generator, scope, thread = default_thread(k), is_worker = true))
    end
    return finish(scope)
end

"""
Run `whole()`, which returns nothing, in place of `n` tasks. It is a single loop, which the back end can divide as it
likes. That is abandoned if the loop uses the default generator, whose numbers depend on the task.
"""
function run_whole(whole::Any, n::Int)::Nothing
    scope = Scope()
    skip_forks!(own_generator(), n)
    run!(TaskState(; work = whole, scope, thread = default_thread(1), is_worker = true))
    return finish(scope)
end

"`f`, for where it may not change older objects. Its threaded loops do not move the default generator on."
function unforked(f::Any)::Function
    return function (args::Any...)
        work() = f(args...)
        return Primitives.either(() -> Primitives.as_task(work, TaskState(; is_worker = true)), work)
    end
end

# On one thread, Julia has an answer even for a loop whose iterations collide. So only several make it a promise.
@rule function Threads.threading_run(part::Any, is_static_schedule::Bool)
    n = Threads.threadpoolsize()
    has_feed(part) && return run_greedily(part, n)
    n == 1 && return run_parts(part, n)
    by_parts() = run_parts(k -> Primitives.independently(() -> part(k)), n)
    whole() = (Primitives.independently(() -> part(; onethread = true)); nothing)
    return is_static_schedule ? by_parts() : Primitives.either(() -> run_whole(whole, n), by_parts)
end

function in_threaded_region()::Cint
    state = Primitives.running_task()
    return state !== nothing && state.is_threaded
end

# For `:greedy`, the macro has a producer put the items in a Channel, and `part` takes them from that. Here the first
# thread takes them all: the producer's `put!` calls a copy of `part` whose channel has just that item.

"What stands for that Channel. `is_drained` is set unless the loop's body leaves by `break`."
struct Feed{P}
    producer::P
    item::Any
    is_drained::Base.RefValue{Bool}
end

Base.iterate(feed::Feed) = (feed.item, nothing)
Base.iterate(feed::Feed, ::Nothing) = (feed.is_drained[] = true; nothing)

mutable struct Consumer{F}
    const part::F
    is_taking::Bool
end

captured(closure::Any)::Tuple = ntuple(Base.Fix1(getfield, closure), nfields(closure))
has_feed(part::Any)::Bool = any(field -> field isa Feed, captured(part))

function Base.put!(consumer::Consumer{F}, item::Any)::Nothing where {F}
    consumer.is_taking || return nothing
    is_drained = Ref(false)
    fields = map(field -> field isa Feed ? Feed(field.producer, item, is_drained) : field, captured(consumer.part))
    instance(F, fields...)(1)
    consumer.is_taking = is_drained[]
    return nothing
end

function run_greedily(part::Any, n::Int)::Nothing
    feed = only(filter(field -> field isa Feed, captured(part)))
    skip_forks!(own_generator(), 1)
    return run_parts(k -> k == 1 && feed.producer(Consumer(part, true)), n)
end

const THREADS_FILE = only(methods(Threads.threading_run)).file

function is_greedy_producer(F::Type)::Bool
    found = Base._which(Tuple{F,Consumer}; raise = false)
    return found !== nothing && found.method.file === THREADS_FILE
end

@rule Base function (::typeof(Core.kwcall))(::NamedTuple, ::Type{<:Channel}, producer::Function, ::Any...)
    deferred(Bool, is_greedy_producer, typeof(producer)) || refuse_waiting()
    return Feed(producer, nothing, Ref(false))
end
