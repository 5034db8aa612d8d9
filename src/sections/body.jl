# The control flow and the live variables of a method's lowered code.

"A `try`, by the positions of its statements."
struct Try
    enter::Int
    handler::Int
    guarded::BitSet   # those whose exceptions it catches
    handling::BitSet  # those of its `catch`
end

"A method's code for one signature. Its *variables* are numbered: first the slots, then one for each statement."
struct Body
    method::Method
    source::CodeInfo
    parameters::Core.SimpleVector  # the values of the static ones
    loops::Vector{UnitRange{Int}}
    tries::Vector{Try}
    live::Vector{BitSet}  # before each statement
end

function Body(method::Method, source::CodeInfo, parameters::Core.SimpleVector)
    code = source.code
    tries = Try[]
    for (pc, statement) in enumerate(code)
        statement isa EnterNode || continue
        handler = statement.catch_dest
        push!(tries, Try(pc, handler, extent(code, pc + 1, pc), extent(code, handler, pc)))
    end
    body = Body(method, source, parameters, find_loops(code), tries, [BitSet() for _ in code])
    find_live!(body)
    return body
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

function successors(code::Vector{Any}, pc::Int)::Vector{Int}
    statement = code[pc]
    statement isa ReturnNode && return Int[]
    statement isa GotoNode && return [statement.label]
    statement isa GotoIfNot && return [pc + 1, statement.dest]
    statement isa EnterNode && return [pc + 1, statement.catch_dest]
    return [pc + 1]
end

"The statements that `start` leads to, stepping to each `next` for which `follows(next)` holds."
function reachable(follows::Function, code::Vector{Any}, start::Int)::BitSet
    found, waiting = BitSet(start), [start]
    while !isempty(waiting)
        for next in successors(code, pop!(waiting))
            next in found || !follows(next) || (push!(found, next); push!(waiting, next))
        end
    end
    return found
end

function extent(code::Vector{Any}, start::Int, enter::Int)::BitSet
    is_within(pc::Int) = enter ∉ closed_by(code[pc])
    return is_within(start) ? reachable(is_within, code, start) : BitSet()
end

"From each statement that is jumped back to, its *header*, up to the last such jump."
function find_loops(code::Vector{Any})::Vector{UnitRange{Int}}
    ends = Dict{Int,Int}()
    for pc in eachindex(code), next in successors(code, pc)
        next <= pc && (ends[next] = pc)
    end
    return [header:last for (header, last) in ends]
end

"The variables that a statement reads."
function reads(body::Body, pc::Int)::BitSet
    found = BitSet()
    function visit(@nospecialize(node::Any))
        node isa Union{SlotNumber,SSAValue} && push!(found, variable(body, node))
        node isa GotoIfNot && visit(node.cond)
        node isa ReturnNode && visit(node.val)
        # What `GC.@preserve` holds has to live until its end.
        Meta.isexpr(node, :gc_preserve_end) && return visit(body.source.code[node.args[1].id])
        node isa Expr && isempty(closed_by(node)) && foreach(visit, node.args)
    end
    visit(assigned_value(body.source.code[pc]))
    return found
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
    live = BitSet()
    foreach(attempt -> pc in attempt.guarded && union!(live, body.live[attempt.handler]), body.tries)
    return live
end

function find_live!(body::Body)::Nothing
    code = body.source.code
    read, written = [reads(body, pc) for pc in eachindex(code)], [writes(body, pc) for pc in eachindex(code)]
    has_changed = true
    while has_changed
        has_changed = false
        for pc in reverse(eachindex(code))
            live = BitSet()
            foreach(next -> union!(live, body.live[next]), successors(code, pc))
            union!(setdiff!(live, written[pc]), read[pc], live_in_handlers(body, pc))
            has_changed |= live != body.live[pc]
            body.live[pc] = live
        end
    end
    return nothing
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
