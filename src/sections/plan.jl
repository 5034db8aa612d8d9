# What has been learnt about a method for one signature, which all calls and threads share.

"Why something is left to Julia. `refusal` is there if that is because it does not compile."
struct Excuse
    reason::String
    hint::String
    refusal::Union{CompileError,Nothing}
    may_split::Bool  # if it is a call, parts of the callee may do better
    bill::Bill  # of the translation that was refused
end

Excuse(reason::String, hint::String = ""; may_split::Bool = false) = Excuse(reason, hint, nothing, may_split, Bill())

function Excuse(refusal::CompileError, bill::Bill = Bill())
    return Excuse("Offload cannot compile " * refusal.construct, refusal.hint, refusal, true, bill)
end

"A region and its piece, with what is known for each kind of input."
mutable struct Part
    const region::Region
    const piece::Piece
    const verdicts::Dict{Any,Union{Excuse,Race}}
end

Part(region::Region) = Part(region, Piece(region), Dict{Any,Union{Excuse,Race}}())

"`body` is an `Excuse` if the method is not split. Hold `lock` for the rest, and for the verdicts of its parts."
mutable struct Plan
    const body::Union{Body,Excuse}
    const lock::ReentrantLock
    const partition::Partition
    const boundaries::Dict{Int,Excuse}  # why there is a cut, for those that are not the consequence of another
    const futile::Dict{Int,Excuse}      # the calls that are known not to compile whole
    const parts::Dict{Int,Part}         # by entry, under the present cuts; a whole loop is at minus its header
    const known::Dict{Any,Part}         # all so far, so that a new cut keeps the executables that it does not touch
    const assumptions::Vector{Assumptions}
    const refused_whole::Vector{Assumptions}  # those under which the call does not compile whole
end

const PLANS = Base.Lockable(Dict{Tuple{DataType,Options},Plan}())

function Plan(@nospecialize(signature::DataType))
    assumptions = Assumptions()
    found = Offload.find_method(signature, nothing)
    push!(assumptions.questions, Core.svec(found, Offload.find_method, signature, nothing))
    return Plan(read_body(found), ReentrantLock(), Partition(), Dict(), Dict(), Dict(), Dict(), [assumptions], [])
end

function read_body(found::Union{Core.SimpleVector,Nothing})::Union{Body,Excuse}
    unsplit(why::String) = Excuse("it is not split, since " * why, "Put the array work in a function.")
    found === nothing && return unsplit("no method matches")
    method, parameters = found
    is_library(method.module) && return unsplit("it is part of Julia")
    isdefined(method, :generator) && return unsplit("it is generated")
    source = Base.uncompressed_ir(method)
    why = obstacle(source, parameters)
    return why === nothing ? Body(method, source, parameters) : unsplit(why)
end

"The plan for a call, unless there is none or a method that it rests on has been redefined."
function find_plan(@nospecialize(signature::DataType), options::Options)::Union{Plan,Nothing}
    plan = @lock PLANS get(PLANS[], (signature, options), nothing)
    plan === nothing && return nothing
    return (@lock plan.lock all(is_current, plan.assumptions)) ? plan : nothing
end

"The same, or else a new one, which starts from the `excuse` for the whole call if there is one."
function plan_for(@nospecialize(signature::DataType), options::Options, excuse::Union{Excuse,Nothing})::Plan
    plan = find_plan(signature, options)
    plan === nothing || return plan
    plan = Plan(signature)
    plan.body isa Body && excuse !== nothing && excuse.refusal !== nothing && inherit!(plan, plan.body, excuse)
    return @lock PLANS PLANS[][(signature, options)] = plan
end

# A loop that is too long to unroll takes long to be found out, so the calls that lead to it are not tried again.
function inherit!(plan::Plan, body::Body, excuse::Excuse)::Nothing
    stack = (excuse.refusal::CompileError).stack
    site = findlast(site -> site.method === body.method && site.statement > 0, stack)
    site === nothing && return nothing
    pc = stack[site].statement
    leads_to_loop = excuse.bill.blames_loop && !any(loop -> pc in loop, body.loops)
    leads_to_loop ? isolate!(plan, pc, excuse) : cut!(plan, pc, excuse)
    leads_to_loop && (plan.futile[pc] = excuse)
    return nothing
end

function part_at(plan::Plan, entry::Int)::Part
    @lock plan.lock get!(plan.parts, entry) do
        region = entry > 0 ? Region(plan.partition, plan.body, entry) : whole_loop(plan.body, -entry)
        get!(() -> Part(region), plan.known, (region.entry, region.statements, [exit.target for exit in region.exits]))
    end
end

function repartition(change::Function, plan::Plan, pc::Int, why::Excuse)::Bool
    @lock plan.lock begin
        change(plan.partition, plan.body::Body, pc) || return false
        get!(plan.boundaries, pc, why)
        empty!(plan.parts)
    end
    return true
end

# Both return whether anything changed.
cut!(plan::Plan, pc::Int, why::Excuse)::Bool = repartition((at...) -> cut!(at...; opens_loop = true), plan, pc, why)
isolate!(plan::Plan, pc::Int, why::Excuse)::Bool = repartition(isolate!, plan, pc, why)

is_host_loop(plan::Plan, pc::Int)::Bool = @lock plan.lock pc in plan.partition.host_loops
is_host_try(plan::Plan, pc::Int)::Bool = @lock plan.lock pc in plan.partition.host_tries

function rest_on!(plan::Plan, assumptions::Assumptions)::Nothing
    @lock plan.lock push!(plan.assumptions, assumptions)
    return nothing
end
