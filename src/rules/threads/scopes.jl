# `@sync`, which collects its tasks in a Channel.

"What each field of that Channel is in compiled code."
struct SyncChannel
    scope::Scope
    seal::Int
end

@rule Base function (::Type{Channel})(size::Float64)
    is_certain(size == Inf) || return original(Channel, size)
    return Primitives.disguise(Channel{Any}, SyncChannel(Scope(), Primitives.unavailable(WAITING...)))
end

scope_of(channel::Channel)::Scope = getfield(channel, 1) isa SyncChannel ? getfield(channel, 1).scope : refuse_waiting()

@rule function Base.put!(channel::Channel{Any}, task::Task)
    state = state_of(task)
    state.stage === CREATED || refuse_waiting()
    state.scope = scope_of(channel)
    return task
end

@rule Base.sync_end(channel::Channel{Any}) = finish(scope_of(channel))

"Wait for a scope's tasks, and throw if any has failed."
function finish(scope::Scope)::Nothing
    scope.has_queued && run_queued!(own_queue())
    failure = scope.failure
    failure === nothing && return nothing
    task = Primitives.placeholder(Task, failed_task, failure.exception)
    return throw(CompositeException(Any[TaskFailedException(task)]))
end

failed_task(exception::Any)::Task = real_task(TaskState(stage = DONE, outcome = Failed(exception)))

@rule function Base.getproperty(exception::CompositeException, name::Symbol)
    failures = getfield(exception, name)
    is_of_tasks = !isempty(failures) && failures[1] isa TaskFailedException && !Primitives.is_input(failures)
    is_of_tasks || return failures
    return refuse("looking into the `CompositeException` of tasks, of which only the first failure is kept",
                  "Catch the exceptions within each task, or `fetch` each task in a `try`.")
end
