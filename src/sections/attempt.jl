# Deciding whether a region is offloaded, left to Julia, or cut further.

"The fewest operations on array elements that are worth a section. The differential tester lowers it."
const LEAST_WORK = Ref(256)

"The most entries of a dictionary or a set that a section is compiled for, each key being part of its signature."
const MOST_KEYS = 1024

"A call that cannot be split is left to Julia once it has been compiled this often in one run."
const MOST_MISSES = 32

const TOO_LIGHT = Excuse("it has too little array work", "", nothing, false)

"The plan has new cuts, so the region is another one now."
struct Recut end

"Run a part on the device and return its `Outcome`, or else return an `Excuse` or a `Recut`."
function attempt(run::Run, visit::Visit, values::Vector{Any})
    (; plan, part) = visit
    call = Any[part.piece, (;), values...]
    key = Offload.cache_key(call, run.options)
    found = Offload.try_cached(key, call, Offload.SECTION)
    found isa Pair && return note_execution!(run, visit, found...)

    kind = kind_of(values)
    verdict = @lock plan.lock get(part.excuses, kind, nothing)
    verdict === nothing || return verdict
    verdict = @something(
        find_unfit_input(visit, values), found === nothing ? nothing : blame_change(visit, values, found),
        translate(run, visit, call),
    )
    verdict isa Excuse && @lock plan.lock part.excuses[kind] = verdict
    verdict isa Executable || return verdict

    outcome = Offload.run_new(Base.Fix1(describe_change, part.region), key, verdict, call, found, Offload.SECTION)
    return note_execution!(run, visit, verdict, outcome)
end

function note_execution!(run::Run, visit::Visit, executable::Executable, @nospecialize(outcome::Outcome))::Outcome
    visit.executable = executable
    visit.executions += 1
    run.executions += 1
    run.work += executable.work
    return outcome
end

function translate(run::Run, visit::Visit, call::Vector{Any})::Union{Executable,Excuse,Recut}
    assumptions = Assumptions()
    verdict = try
        executable = Offload.translate(call, run.options, assumptions)
        resized = Offload.resized_inputs(executable)
        executable.work < LEAST_WORK[] ? TOO_LIGHT :
        isempty(resized) ? executable : separate(visit, first(resized), "is resized", "Allocate its final size first.")
    catch error
        error isa CompileError ? cut_at_refusal(visit, error) : error isa InternalError ? Excuse(error) : rethrow()
    end
    verdict isa Executable || rest_on!(visit.plan, assumptions)
    return verdict
end

function Excuse(bug::InternalError)
    @warn "Offload leaves some code to Julia because of a bug of its own" exception = bug maxlog = 1
    return Excuse("Offload has a bug: " * bug.message, "Please report it.", nothing, false)
end

# What is refused at the end of one region may compile at the start of the next, when the sizes before it are known.
function cut_at_refusal(visit::Visit, refusal::CompileError)::Union{Excuse,Recut}
    (; plan, part) = visit
    (; entry, statements, body) = part.region
    excuse = Excuse(refusal)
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
        return Excuse(name_of(visit.part.region, path) * " keeps changing", "", nothing, false)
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
    excuse = Excuse(name_of(part.region, path) * " " * fault, hint, nothing, true)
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
