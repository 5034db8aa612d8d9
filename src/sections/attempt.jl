# Deciding whether a region is offloaded, left to Julia, or cut further.

"The fewest operations on array elements that are worth a section. The differential tester lowers it."
const LEAST_WORK = Ref(256)

"The most entries of a dictionary or a set that a section is compiled for, each key being part of its signature."
const MOST_KEYS = 1024

"A call that cannot be split is left to Julia once it has been compiled this often in one run."
const MOST_MISSES = 32

const TOO_LIGHT = Excuse("it has too little array work")
const TOO_SLOW = Excuse("Julia's own code for it has proved faster")

"The plan has new cuts, so the region is another one now."
struct Recut end

"It is Julia's turn in the `Race` for a kind of input."
struct Lap
    kind::Tuple
    likely_saving::Float64
end

"While a call warms up, it has no laps in Julia until a section has taken so many seconds."
const SECONDS_BEFORE_FIRST_RACE = 0.1

"What was over its budget is tried again when it can have so many times as much."
const RISE_FOR_RETRY = 4

"Run a part on the device and return its `Outcome`, or else return an `Excuse`, a `Lap` or a `Recut`."
function attempt(run::Run, visit::Visit, values::Vector{Any})
    (; plan, part) = visit
    kind = kind_of(values)
    known = @lock plan.lock get(() -> get(plan.futile, part.region.entry, nothing), part.verdicts, kind)
    known isa Excuse && still_holds(known, run) && return known
    known isa Race && wants_lap(run, known) && return Lap(kind, max(known.saving, 0))

    call = Any[part.piece, (;), values...]
    key = Offload.cache_key(call, run.options)
    start = now()
    found = Offload.try_cached(key, call, Offload.SECTION)
    if found isa Pair
        seconds = now() - start
        run.saving += update_race!(race -> on_device(race, first(found), seconds), visit, kind).saving
        return note_execution!(run, visit, found...)
    end

    verdict = @something(
        find_unfit_input(visit, values), found === nothing ? nothing : blame_change(visit, values, found),
        translate(run, visit, call),
    )
    verdict isa Excuse && @lock plan.lock part.verdicts[kind] = verdict
    verdict isa Executable || return verdict

    outcome = Offload.run_new(Base.Fix1(describe_change, part.region), key, verdict, call, found, Offload.SECTION)
    run.saving += SECONDS_PER_OPERATION * verdict.work
    return note_execution!(run, visit, verdict, outcome)
end

function still_holds(excuse::Excuse, run::Run)::Bool
    excuse.bill.is_over || return true
    earn!(run)
    return allowance(run.account) < RISE_FOR_RETRY * excuse.bill.allowance
end

function wants_lap(run::Run, race::Race)::Bool
    run.may_race && is_hosts_turn(race) || return false
    return is_warm(run.account) || race.device.best * race.device.count >= SECONDS_BEFORE_FIRST_RACE
end

function update_race!(update::Function, visit::Visit, kind::Tuple)::Race
    @lock visit.plan.lock begin
        known = get(visit.part.verdicts, kind, nothing)
        race = update(known isa Race ? known : Race())
        visit.part.verdicts[kind] = is_lost(race) ? TOO_SLOW : race
        return race
    end
end

function note_execution!(run::Run, visit::Visit, executable::Executable, @nospecialize(outcome::Outcome))::Outcome
    visit.executable = executable
    visit.executions += 1
    run.has_rival &= has_rival(executable)
    run.executions += 1
    run.work += executable.work
    return outcome
end

function translate(run::Run, visit::Visit, call::Vector{Any})::Union{Executable,Excuse,Recut}
    earn!(run)
    assumptions, bill = Assumptions(), Bill(allowance(run.account); is_familiar = visit.misses > 2)
    run.is_typical = false
    verdict = try
        executable = translate_on(run.account, call, run.options, assumptions, bill)
        resized = Offload.resized_inputs(executable)
        executable.work < LEAST_WORK[] ? TOO_LIGHT :
        isempty(resized) ? executable : separate(visit, first(resized), "is resized", "Allocate its final size first.")
    catch error
        error isa CompileError ? cut_at_refusal(visit, Excuse(error, bill)) :
        error isa InternalError ? Excuse(error) : rethrow()
    end
    verdict isa Executable || rest_on!(visit.plan, assumptions)
    return verdict
end

function Excuse(bug::InternalError, ::Bill = Bill())
    @warn "Offload leaves some code to Julia because of a bug of its own" exception = bug maxlog = 1
    return Excuse("Offload has a bug: " * bug.message, "Please report it.")
end

# What is refused at the end of one region may compile at the start of the next, when the sizes before it are known.
function cut_at_refusal(visit::Visit, excuse::Excuse)::Union{Excuse,Recut}
    (; plan, part) = visit
    (; entry, statements, body) = part.region
    refusal = excuse.refusal::CompileError
    pc = isempty(refusal.stack) ? 0 : last(refusal.stack).statement
    pc in statements && last(refusal.stack).method === body.method || return excuse
    pc == entry ? isolate!(plan, pc, excuse) : cut!(plan, pc, excuse)
    return part_at(plan, entry) === part ? excuse : Recut()
end

function find_unfit_input(visit::Visit, values::Vector{Any})::Union{Excuse,Recut,Nothing}
    position = findfirst(value -> value isa Union{Dict,Set} && length(value) > MOST_KEYS, values)
    position === nothing && return nothing
    return separate(visit, InputPath(position, "", "", nothing), "has too many keys", "")
end

"""
Within one run, an input that keeps changing in a way that needs another executable is kept out of the sections around
it. The sizes of matrices are let be, since the work is in them.
"""
function blame_change(visit::Visit, values::Vector{Any}, mismatch::SignatureMismatch)::Union{Excuse,Recut,Nothing}
    path = mismatch.input
    (visit.executions == 0 || path === nothing) && return nothing
    visit.misses += 1
    visit.misses >= MOST_MISSES &&
        return Excuse(name_of(visit.part.region, path) * " keeps changing")
    is_size = mismatch.kind === :size || path.field in (:size, :len)
    is_size && (visit.misses == 1 || mismatch.rank > 1) && return nothing
    is_size && lone_call(visit.part.region) !== nothing && is_library_call(visit.part.region, values) && return nothing
    return separate(visit, path, "keeps changing", "")
end

function is_library_call(region::Region, values::Vector{Any})::Bool
    callee = lone_call(region).args[1]
    callee isa GlobalRef && return is_library(callee)
    callee isa Union{SlotNumber,SSAValue} || return true
    position = findfirst(==(variable(region.body, callee)), region.inputs)
    return position === nothing || is_library(parentmodule(typeof(values[position])))
end

"Isolate the statements that use the input at `path`. If that input is no variable, they are those that use a global."
function separate(visit::Visit, path::InputPath, fault::String, hint::String)::Union{Excuse,Recut}
    (; plan, part) = visit
    (; body, entry, statements, inputs) = part.region
    excuse = Excuse(name_of(part.region, path) * " " * fault, hint; may_split = true)
    position = path.argument
    tainted = position === nothing ? BitSet() : BitSet(inputs[position])
    is_foreign(node::Any) = position === nothing && node isa GlobalRef && !is_library(node)
    for pc in statements
        value = assigned_value(body.source.code[pc])
        any(is_foreign, value isa Expr ? value.args : (value,)) || !isdisjoint(reads(body, pc), tainted) || continue
        # A plain copy is followed to its uses.
        value isa Union{SlotNumber,SSAValue,GlobalRef} ? union!(tainted, writes(body, pc)) : isolate!(plan, pc, excuse)
    end
    return part_at(plan, entry) === part ? excuse : Recut()
end

"An input, in the user's terms."
function name_of(region::Region, path::InputPath)::String
    name = path.argument === nothing ? path.root : variable_name(region.body, region.inputs[path.argument])
    return name === nothing ? "a value" : "`$name$(path.steps)`"
end

function describe_change(region::Region, mismatch::SignatureMismatch)::String
    site = call_site(region.body, region.entry)
    subject = mismatch.input === nothing ? "it" : name_of(region, mismatch.input)
    return "the section of $(Offload.name_of(site)) at $(Offload.location(site)): $subject $(mismatch.complaint)"
end
