# Going from region to region of one call. Only the choice of the next region and the host's `try`s happen here.

mutable struct Frame
    const plan::Plan
    const body::Body
    const variables::Vector{Any}
    const open_tries::Vector{Int}  # those that the driver has entered
    result::Any
end

"Call a method that has a plan, with the function and its arguments as variables hold them. So is the result held."
function run_frame(run::Run, plan::Plan, call::Vector{Any})
    body = plan.body::Body
    variables = fill!(Vector{Any}(undef, variable_count(body)), Unset())
    count = Int(body.method.nargs)
    copyto!(variables, 1, call, 1, min(count, length(call)))
    if body.method.isva
        rest = Tuple(Base.mapany(for_device, call[count:end]))
        variables[count] = any(held -> held isa Pending, call[count:end]) ? Pending(rest) : rest
    end
    frame = Frame(plan, body, variables, Int[], nothing)
    drive(run, frame, 1)
    return frame.result
end

"Run from `pc` until the frame returns, or up to a statement that ends one of its open `try`s or `catch`es."
function drive(run::Run, frame::Frame, pc::Int)::Int
    while pc != RETURNED
        closed = closed_by(frame.body.source.code[pc])
        isdisjoint(closed, frame.open_tries) || break
        if !isempty(closed)
            pc += 1
        elseif is_host_loop(frame.plan, pc) && is_idle!(run, frame.plan, pc)
            pc = run_on_host(run, frame, visit!(run, frame.plan, part_at(frame.plan, -pc)), IDLE_LOOP)
        elseif is_host_try(frame.plan, pc)
            pc = drive_try(run, frame, pc)
        else
            pc = run_part(run, frame, pc)
        end
    end
    return pc
end

const IDLE_LOOP = Excuse("the iterations of this loop have too little array work")

# A section knows nothing of the exception that is being handled, which `rethrow` needs.
const IN_CATCH = Excuse("it is within a `catch`")

function drive_try(run::Run, frame::Frame, enter::Int)::Int
    push!(frame.open_tries, enter)
    catches = run.catches
    try
        return drive(run, frame, enter + 1)
    catch
        run.catches = catches + 1
        return drive(run, frame, (frame.body.source.code[enter]::EnterNode).catch_dest)
    finally
        run.catches = catches
        pop!(frame.open_tries)
    end
end

"Run the region at `entry`, or only learn more about it. Returns where to go on."
function run_part(run::Run, frame::Frame, entry::Int)::Int
    visit = visit!(run, frame.plan, part_at(frame.plan, entry))
    region = visit.part.region
    run.saving -= SECONDS_PER_REGION
    verdict = run.catches > 0 ? IN_CATCH : attempt(run, visit, inputs_of(frame, region, for_device))
    verdict isa Recut && return entry
    verdict isa Lap && return run_lap(run, frame, visit, verdict)
    return verdict isa Excuse ? run_on_host(run, frame, visit, verdict) : leave!(frame, region, verdict, from_device)
end

function inputs_of(frame::Frame, region::Region, release::Function)::Vector{Any}
    return Base.mapany(enumerate(region.inputs)) do (position, input)
        held = frame.variables[input]
        input in region.used || held isa Unset ? release(held) : Passed{position}()
    end
end

"Have Julia run a section, to see how long that takes."
function run_lap(run::Run, frame::Frame, visit::Visit, lap::Lap)::Int
    (; region, piece) = visit.part
    inputs = inputs_of(frame, region, for_host)
    value, seconds = take_lap(() -> piece(inputs...))
    update_race!(race -> on_host(race, seconds), visit, lap.kind)
    run.is_typical = false
    # The loop around it is not to be judged by a lap.
    run.saving += lap.likely_saving
    return leave!(frame, region, value, from_host)
end

function run_on_host(run::Run, frame::Frame, visit::Visit, excuse::Excuse)::Int
    visit.host_runs += 1
    visit.excuse = excuse
    work = run.work
    next = run_natively_or_split(run, frame, visit.part, excuse)
    visit.neglected = max(visit.neglected, excuse.bill.work - 2 * (run.work - work))
    return next
end

function run_natively_or_split(run::Run, frame::Frame, part::Part, excuse::Excuse)::Int
    (; region, piece) = part
    call = lone_call(region)
    operands = call === nothing ? nothing : Base.mapany(node -> operand(frame, node), call.args)
    if operands === nothing || any(held -> held isa Unset, operands)
        return leave!(frame, region, piece(inputs_of(frame, region, for_host)...), from_host)
    end
    result = excuse.may_split ? call_split(run, operands, excuse) : call_natively(operands)
    for output in writes(frame.body, region.entry)
        frame.variables[output] = result
    end
    return region.entry + 1
end

"The value of a call's operand, or `Unset` if it takes the piece to find that, or to throw."
function operand(frame::Frame, @nospecialize(node::Any))
    node isa Union{SlotNumber,SSAValue} && return frame.variables[variable(frame.body, node)]
    node isa GlobalRef &&
        return isdefinedglobal(node.mod, node.name) ? from_host(getglobal(node.mod, node.name)) : Unset()
    return node isa QuoteNode ? node.value : node isa Union{Expr,Symbol} ? Unset() : node
end

"Store what a piece has returned, as `hold` of each value, and return the statement to go on from."
function leave!(frame::Frame, region::Region, @nospecialize(outcome::Outcome), hold::Function)::Int
    (; target, outputs) = region.exits[exit_number(outcome)]
    values = Base.mapany(contents(outcome)) do @nospecialize(value)
        value isa Passed ? frame.variables[region.inputs[typeof(value).parameters[1]]] : hold(value)
    end
    result = target in (RETURNED, THREW) ? popfirst!(values) : nothing
    for (output, value) in zip(outputs, values)
        (value isa Unset && output ∉ region.inputs) || (frame.variables[output] = value)
    end
    target == THREW && throw(for_host(result))
    target == RETURNED && (frame.result = result)
    return target
end
