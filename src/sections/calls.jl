# Which calls are split in their turn. A call is a vector of the function and its arguments, as variables hold them.

call_natively(call::Vector{Any}) = from_host(for_host(call[1])(Base.mapany(for_host, call[2:end])...))

signature_of(call::Vector{Any})::DataType = Base.typesof(Base.mapany(for_device, call)...)

"Make a call that does not compile whole, with its parts offloaded if it is worth looking for any."
function call_split(run::Run, call::Vector{Any}, excuse::Union{Excuse,Nothing})
    call = without_splats(call)
    plan = plan_for(signature_of(call), run.options, excuse)
    is_promising(run, plan, call) || return call_natively(with_callback_split(run, call))
    return is_idle!(run, plan, 0) ? call_natively(call) : run_frame(run, plan, call)
end

# Another package is followed only where it is given arrays. Each method on the way costs a few translations.
function is_promising(run::Run, plan::Plan, call::Vector{Any})::Bool
    plan.body isa Body || return false
    owner = Base.moduleroot(plan.body.method.module)
    return owner === run.home || pathof(owner) === nothing || first(bulk(Base.mapany(for_device, call))) >= LEAST_WORK[]
end

function without_splats(call::Vector{Any})::Vector{Any}
    for_device(call[1]) === Core._apply_iterate || return call
    all(held -> for_device(held) isa Tuple, call[4:end]) || return call
    items(held::Any) = held isa Pending ? Base.mapany(from_device, held.value) : Base.mapany(identity, held)
    return reduce(append!, Base.mapany(items, call[4:end]); init = Any[call[3]])
end

"A function that a method of Julia's own calls back, and that is then run in sections."
struct Callback <: Function
    f::Any
    run::Run
end

function (callback::Callback)(@nospecialize(arguments::Any...))
    return for_host(call_split(callback.run, Any[callback.f, arguments...], nothing))
end

# These do nothing with their first argument but call it, in the same task.
const WRAPPERS = (open, cd, lock, mktemp, mktempdir, withenv, redirect_stdio, Base.CoreLogging.with_logger)
# So do these, unless there are no items. They then ask what it would return.
const TRAVERSALS = (foreach, map, sum, mapreduce, foldl)

has_items(@nospecialize(x::Any))::Bool = x isa Union{Array,Tuple,AbstractRange} && !isempty(x)

function with_callback_split(run::Run, call::Vector{Any})::Vector{Any}
    is_users(f::Any) = f isa Function && !is_library(parentmodule(typeof(f)))
    values = Base.mapany(for_host, call)
    at = values[1] === Core.kwcall ? 3 : 1
    length(values) > at || return values
    callee, argument = values[at], values[at + 1]
    is_among(functions::Tuple) = any(f -> f === callee, functions)
    if callee === collect && argument isa Base.Generator && is_users(argument.f) && has_items(argument.iter)
        values[at + 1] = Base.Generator(Callback(argument.f, run), argument.iter)
    elseif is_users(argument) && (is_among(WRAPPERS) || (is_among(TRAVERSALS) && has_items(last(values))))
        values[at + 1] = Callback(argument, run)
    end
    return values
end

"A call as Julia makes it, from the function, its keywords and its arguments."
function lowered_call(call::Vector{Any})::Vector{Any}
    f, keywords, arguments... = Base.mapany(from_host, call)
    return isempty(call[2]::NamedTuple) ? Any[f, arguments...] : Any[Core.kwcall, keywords, f, arguments...]
end

"Remember why a call does not compile whole, for as long as `assumptions` hold."
function note_refusal(call::Vector{Any}, options::Options, excuse::Excuse, assumptions::Assumptions)::Nothing
    plan = plan_for(signature_of(lowered_call(call)), options, excuse)
    @lock plan.lock begin
        plan.boundaries[0] = excuse
        push!(plan.refused_whole, assumptions)
    end
    return rest_on!(plan, assumptions)
end

function Run(call::Vector{Any}, options::Options; may_race::Bool = false)
    account = account_for(Offload.cache_key(call, options))
    return Run(options, account, may_race, Base.moduleroot(parentmodule(typeof(without_wrappers(call[1])))))
end

"Make a call in sections, and return its result as the user sees it."
function run_split(run::Run, call::Vector{Any})
    result = invokelatest(call_split, run, lowered_call(call), nothing)
    return any(has_wrappers, call) ? Offload.leave_on_device(for_device(result)) : for_host(result)
end

"Enter a finished run of a call in its account, where it had that `standing`."
function close!(run::Run, standing::Standing)::Nothing
    earn!(run)
    @atomic run.account.runs += 1
    run.may_race || return nothing
    (; device, host) = standing.race
    run.is_typical && (device = with_lap(device, now() - run.start))
    race = Race(device, host, 0.0, is_warm(run.account) && run.has_rival && run.executions > 0)
    debt = host.count > 0 && device.count > 0 ? device.best - host.best : -run.saving
    is_warm(run.account) || run.executions == 0 || debt >= CLEAR_LOSS || (debt = 0.0)
    @atomic run.account.standing = Standing(debt, race, standing.scale, Base.get_world_counter())
    return nothing
end

"Why a call does not compile whole, if that is known."
function whole_excuse(call::Vector{Any}, options::Options)::Union{Excuse,Nothing}
    plan = find_plan(signature_of(lowered_call(call)), options)
    plan === nothing && return nothing
    # What was refused may be a message that is now off.
    return @lock plan.lock any(Offload.suits_logger, plan.refused_whole) ? plan.boundaries[0] : nothing
end
