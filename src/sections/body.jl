# The control flow and the live variables of a method's lowered code.

"What the core's `Flow` says of one statement."
struct Point
    successors::Vector{Int}
    back_edges::Vector{Int}  # the statements that jump back to it, which make it a loop's *header*
    reads::BitSet
    live::BitSet  # before it
    guards::Vector{Int}  # the `enter` of each `try` that catches what it throws
    catches::Vector{Int}  # that of each whose `catch` it is in
end

function Point(fields::Core.SimpleVector)
    return Point(fields[1], fields[2], BitSet(fields[3]), BitSet(fields[4]), fields[5], fields[6])
end

"A method's code for one signature. Its *variables* are numbered: first the slots, then one for each statement."
struct Body
    method::Method
    source::CodeInfo
    parameters::Core.SimpleVector  # the values of the static ones
    points::Vector{Point}
    loops::Vector{UnitRange{Int}}  # from each header to the last jump back to it
end

function Body(method::Method, source::CodeInfo, parameters::Core.SimpleVector)
    points = Point[Point(fields) for fields in @core flow(method::Any, source::Any)]
    loops = UnitRange{Int}[pc:maximum(point.back_edges; init = 0) for (pc, point) in enumerate(points)]
    return Body(method, source, parameters, points, filter!(!isempty, loops))
end

"Why the code has to stay in one function, or `nothing`."
function obstacle(source::CodeInfo, parameters::Core.SimpleVector)::Union{String,Nothing}
    any(value -> value isa Union{TypeVar,Core.TypeofVararg}, parameters) && return "a type parameter has no value"
    for statement in source.code
        value = assigned_value(statement)
        value isa EnterNode && isdefined(value, :scope) && return "it sets a scoped value"
        Meta.isexpr(value, :new_opaque_closure) && return "it makes an opaque closure"
        Meta.isexpr(value, (:foreigncall, :cfunction)) && !isempty(parameters) &&
            return "it calls C and has type parameters"
        callee = Meta.isexpr(value, :call) ? value.args[1] : value
        callee isa GlobalRef && callee.name in (:llvmcall, :cglobal) && return "it uses $(callee.name)"
    end
    return nothing
end

slot_count(body::Body)::Int = length(body.source.slotnames)
variable_count(body::Body)::Int = slot_count(body) + length(body.source.code)

variable(::Body, slot::SlotNumber)::Int = slot.id
variable(body::Body, value::SSAValue)::Int = slot_count(body) + value.id

assigned_value(@nospecialize(statement::Any)) = Meta.isexpr(statement, :(=)) ? statement.args[2] : statement

"The `enter`s whose `try` or `catch` a statement ends."
function closed_by(@nospecialize(statement::Any))::Vector{Int}
    Meta.isexpr(statement, (:leave, :pop_exception)) || return Int[]
    return Int[token.id for token in statement.args if token isa SSAValue]
end

successors(body::Body, pc::Int)::Vector{Int} = body.points[pc].successors
reads(body::Body, pc::Int)::BitSet = body.points[pc].reads
live(body::Body, pc::Int)::BitSet = body.points[pc].live

"The statements that `start` leads to, stepping to each `next` for which `follows(next)` holds."
function reachable(follows::Function, body::Body, start::Int)::BitSet
    found, waiting = BitSet(start), [start]
    while !isempty(waiting)
        for next in successors(body, pop!(waiting))
            next in found || !follows(next) || (push!(found, next); push!(waiting, next))
        end
    end
    return found
end

"Those of `enters` that the statement does not itself end."
still_open(body::Body, pc::Int, enters::Vector{Int})::Vector{Int} = setdiff(enters, closed_by(body.source.code[pc]))

"The `enter` of each `try` that a statement is within, or within the `catch` of."
function tries_around(body::Body, pc::Int)::Vector{Int}
    return still_open(body, pc, [body.points[pc].guards; body.points[pc].catches])
end

"The variables that a statement gives a value, or takes it from."
function writes(body::Body, pc::Int)::BitSet
    statement = body.source.code[pc]
    found = BitSet(variable(body, SSAValue(pc)))
    statement isa NewvarNode && push!(found, statement.slot.id)
    Meta.isexpr(statement, :(=)) && push!(found, variable(body, statement.args[1]))
    return found
end

"The variables that a handler may read if the statement throws."
function live_in_handlers(body::Body, pc::Int)::BitSet
    handlers = Int[body.source.code[enter].catch_dest for enter in still_open(body, pc, body.points[pc].guards)]
    return mapreduce(Base.Fix1(live, body), union!, handlers; init = BitSet())
end

"The name that the user knows a variable by, if it has one or is a copy of one that has."
function variable_name(body::Body, number::Int)::Union{Symbol,Nothing}
    if number > slot_count(body)
        source = body.source.code[number - slot_count(body)]
        return source isa SlotNumber ? variable_name(body, source.id) : nothing
    end
    name = body.source.slotnames[number]
    return Base.isidentifier(name) ? name : nothing
end

call_site(body::Body, pc::Int)::CallSite = Offload.call_site(body.method, body.source, pc)
