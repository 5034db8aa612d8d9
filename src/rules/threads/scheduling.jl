# When a task runs. One from `@spawn` runs as soon as it is scheduled, as if on an idle thread. A sticky one, as from
# `@async`, shares its parent's thread, and so does not start until the parent waits or yields.

"Run a task from its start to its end."
function run!(state::TaskState)::Nothing
    state.stage = RUNNING
    parent = Primitives.running_task()
    state.is_threaded = state.is_worker || (parent !== nothing && parent.is_threaded)
    try
        state.outcome = Primitives.as_task(state.work, state)
    catch exception
        state.outcome = Failed(exception)
    end
    run_queued!(state.queue)
    state.scope === nothing || note_end!(state.scope, state)
    # An exception may hold the task, and must not keep all this alive.
    state.work = state.scope = state.generator = nothing
    state.stage = DONE
    return nothing
end

function note_end!(scope::Scope, state::TaskState)::Nothing
    has_failed(state) && scope.failure === nothing && (scope.failure = state.outcome)
    return nothing
end

function run_queued!(queue::TaskQueue)::Nothing
    tasks, queue.tasks = queue.tasks, nothing
    tasks === nothing || foreach(run!, tasks)
    return nothing
end

# The tasks that the compiled function leaves in its queue are Julia's to run.
new_queue()::TaskQueue = TaskQueue(nothing)
hand_over(queue::TaskQueue)::Nothing = foreach(real_task, something(queue.tasks, ()))

"The queue of the task that is running. It must be free to yield, which one that has taken its parent's turn is not."
function own_queue()::TaskQueue
    state = Primitives.running_task()
    state === nothing && return Primitives.per_call(new_queue, new_queue, hand_over)
    return state.is_sticky && !state.is_worker ? refuse_waiting() : state.queue
end

@rule function Base.schedule(task::Task)
    state = state_of(task)
    state.stage === CREATED || error("schedule: Task not runnable")
    if !state.is_sticky
        state.thread = state.pool === :interactive ? 1 : default_thread(1)
        run!(state)
        return task
    end
    queue, parent = own_queue(), Primitives.running_task()
    state.stage, state.thread = QUEUED, parent === nothing ? 0 : parent.thread
    state.scope === nothing || (state.scope.has_queued = true)
    queue.tasks = push!(@something(queue.tasks, Any[]), state)
    return task
end

@rule function Base._wait(task::Task)
    state = state_of(task)
    state.stage === QUEUED && run_queued!(own_queue())
    return state.stage === DONE ? nothing : refuse_waiting()
end

@rule function Base.fetch(task::Task)
    Base._wait(task)
    outcome = state_of(task).outcome
    return outcome isa Failed ? throw(TaskFailedException(task)) : outcome
end

# Any task may be the first to end, and by now all have.
@rule function Base._wait_multiple(tasks::Vector{Task}, throws::Bool, ::Bool...)
    scope = Scope()
    for task in tasks
        Base._wait(task)
        note_end!(scope, state_of(task))
    end
    throws && finish(scope)
    return tasks, Task[]
end

@rule Base.yield() = run_queued!(own_queue())

@rule function Base.sleep(seconds::Real)
    Primitives.running_task() === nothing || refuse("`sleep` in a task", WAITING[2])
    yield()
    return perform(Nothing, sleep, seconds)
end

@rule Base.wait(::Base.GenericCondition) = refuse_waiting()

# So nothing is waiting for one of the program's own conditions.
@rule function Base.notify(condition::Base.GenericCondition, ::Any, ::Any, ::Any)
    Primitives.is_input(condition.waitq) && refuse_waiting()
    condition.lock isa Lock && Base.assert_havelock(condition)
    return 0
end

@rule Base.getproperty(::Channel, ::Symbol) = refuse_waiting()
