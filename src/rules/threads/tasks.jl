# What a Task is in compiled code: a placeholder, whose state is an ordinary object.

@enum Stage::Int8 CREATED QUEUED RUNNING DONE

"The outcome of a task that has thrown."
struct Failed
    exception::Any
end

"The sticky tasks that wait for their parent to yield."
mutable struct TaskQueue
    tasks::Union{Vector{Any},Nothing}
end

"A `@sync` block or a threaded loop. It keeps one failure, so that a loop which makes tasks can stay a loop."
mutable struct Scope
    failure::Union{Failed,Nothing}
    has_queued::Bool
end

Scope() = Scope(nothing, false)

Base.@kwdef mutable struct TaskState
    work::Any = nothing
    generator::Union{Xoshiro,Nothing} = nothing
    scope::Union{Scope,Nothing} = nothing
    stage::Stage = CREATED
    outcome::Any = nothing
    is_sticky::Bool = true
    pool::Symbol = :default
    thread::Int = 0  # its id, unless that is the caller's
    is_threaded::Bool = false  # it is part of a threaded loop, or descends from one
    const is_worker::Bool = false  # it is part of one itself
    const queue::TaskQueue = TaskQueue(nothing)
    real::Union{Task,Nothing} = nothing  # on the host
end

placeholder(state::TaskState)::Task = Primitives.placeholder(Task, real_task, state)

function state_of(task::Task)::TaskState
    state = Primitives.state_of(task)
    state === nothing || return state
    return refuse("a task that the compiled function did not make", "Fetch it first, and pass its result in.")
end

"The Task that the host makes for one that leaves compiled code."
function real_task(state::TaskState)::Task
    state.real === nothing || return state.real
    parent = borrow_generator()
    task = state.real = Task(state.work)
    return_generator(parent)
    task.sticky = state.is_sticky
    if state.stage === DONE
        has_failed = task._isexception = state.outcome isa Failed
        task.result = has_failed ? state.outcome.exception : state.outcome
        @atomic task._state = has_failed ? Base.task_state_failed : Base.task_state_done
        return task
    end
    task.rngState0, task.rngState1, task.rngState2, task.rngState3, task.rngState4 = Random.getstate(state.generator)
    state.is_sticky || Threads._spawn_set_thrpool(task, state.pool)
    return state.stage === QUEUED ? schedule(task) : task
end

calling_task(::Nothing)::Task = current_task()

@rule Base function (::Type{Task})(work::Any, ::Int...)
    return placeholder(TaskState(; work, generator = forked!(generator(TaskLocalRNG()))))
end

@rule function Base.current_task()
    state = Primitives.running_task()
    return state === nothing ? Primitives.placeholder(Task, calling_task, nothing) : placeholder(state)
end

has_failed(state::TaskState)::Bool = state.outcome isa Failed

@rule Base.istaskstarted(task::Task) = state_of(task).stage >= RUNNING
@rule Base.istaskdone(task::Task) = state_of(task).stage === DONE
@rule Base.istaskfailed(task::Task) = has_failed(state_of(task))

function refuse_task_field(name::Symbol)
    construct = name === :storage ? "the task's local storage" : string("the field `", name, "` of a task")
    return refuse(construct, "Use it outside the compiled function, and pass values in and out.")
end

@rule function Base.getproperty(task::Task, name::Symbol)
    name in (:result, :exception, :state, :sticky) || refuse_task_field(name)
    (; outcome, stage, is_sticky) = state_of(task)
    name === :sticky && return is_sticky
    name === :state && return stage !== DONE ? :runnable : outcome isa Failed ? :failed : :done
    return outcome isa Failed ? outcome.exception : name === :result ? outcome : nothing
end

@rule function Base.setproperty!(task::Task, name::Symbol, value::Any)
    return name === :sticky ? state_of(task).is_sticky = value : refuse_task_field(name)
end

# Which thread a task is on.

@folds Base Threads._nthreads_in_pool Threads.maxthreadid Threads.nthreadpools

"The id of the `k`th thread in the default pool."
default_thread(k::Int)::Int = Threads.threadpoolsize(:interactive) + k

example_thread()::Int = 1

@rule function Threads.threadid()
    state = Primitives.running_task()
    Primitives.synchronize()  # Iterations take turns at what they index by it.
    return state === nothing || state.thread == 0 ? Primitives.per_call(Threads.threadid, example_thread) : state.thread
end

@rule Threads.threadpool(thread::Int) = thread < default_thread(1) ? :interactive : :default

@rule function Threads._spawn_set_thrpool(task::Task, pool::Symbol)
    Threads._sym_to_tpid(pool)  # throws for an unknown one
    state_of(task).pool = pool
    return nothing
end
