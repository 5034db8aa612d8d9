# A region as a function. This writes lowered code, and so depends on Julia's version.

"In place of the value of a variable that has none."
struct Unset end

"The function of a region. It takes the region's inputs, and returns an `Outcome`."
struct Piece{id} end

"""
A piece has taken its region's exit number `exit`. `values` has what is returned or thrown, if anything, and then the
exit's outputs. Their types are no part of this one, which therefore does not multiply with those of each variable.
"""
struct Outcome{exit}
    values::Any
end

struct Link
    value::Any
    rest::Any
end

function contents(@nospecialize(outcome::Outcome))::Vector{Any}
    values, link = Any[], outcome.values
    while link isa Link
        push!(values, link.value)
        link = link.rest
    end
    return values
end

exit_number(@nospecialize(outcome::Outcome))::Int = typeof(outcome).parameters[1]

# A generator may not wait for a lock, so the table is replaced and never changed.
const REGIONS = Ref(Base.ImmutableDict{UInt128,Region}())
const REGISTERING = ReentrantLock()

function Piece(region::Region)
    # Unique across processes, since a precompiled package keeps the code of the pieces that it has run.
    id = rand(Random.RandomDevice(), UInt128)
    @lock REGISTERING REGIONS[] = Base.ImmutableDict(REGIONS[], id => region)
    return Piece{id}()
end

"Lowered code in the making. A jump goes to a label, which is a statement of the region or a number from `new_label!`."
mutable struct Writer
    const region::Region
    const slots::Dict{Int,SlotNumber}  # for the variables that need one
    const names::Vector{Symbol}
    const code::Vector{Any}
    const origins::Vector{Int}  # the region's statement that each comes from, or 0
    const labels::Dict{Int,Int}
    const values::Dict{Int,SSAValue}  # by the region's statement
    origin::Int
    last_label::Int
end

function Writer(region::Region)
    (; body, inputs, exits) = region
    names = Symbol[Symbol("#self#"), :inputs]
    slots = Dict{Int,SlotNumber}()
    for number in union(1:slot_count(body), inputs, (exit.outputs for exit in exits)...)
        push!(names, number <= slot_count(body) ? body.source.slotnames[number] : Symbol(""))
        slots[number] = SlotNumber(length(names))
    end
    return Writer(region, slots, names, Any[], Int[], Dict(), Dict(), 0, length(body.source.code))
end

new_label!(out::Writer)::Int = out.last_label += 1
new_slot!(out::Writer)::SlotNumber = SlotNumber(length(push!(out.names, Symbol(""))))
place!(out::Writer, label::Int)::Int = out.labels[label] = length(out.code) + 1

function emit!(out::Writer, @nospecialize(statement::Any))::SSAValue
    push!(out.origins, out.origin)
    return SSAValue(length(push!(out.code, statement)))
end

function rename(out::Writer, @nospecialize(node::Any))
    body = out.region.body
    node isa SlotNumber && return out.slots[node.id]
    node isa SSAValue && return get(() -> out.values[node.id], out.slots, variable(body, node))
    node isa NewvarNode && return NewvarNode(rename(out, node.slot))
    node isa Expr || return node
    node.head === :static_parameter && return QuoteNode(body.parameters[node.args[1]])
    node.head === :isdefined && Meta.isexpr(node.args[1], :static_parameter) && return true
    node.head === :meta && return nothing
    # Where only one end of a `GC.@preserve` is here, the driver holds the objects.
    node.head === :gc_preserve_end && !haskey(out.values, node.args[1].id) && return nothing
    return Expr(node.head, Any[rename(out, argument) for argument in node.args]...)
end

"Write the region's statement `pc`. `exits` has the label for each target outside, and `result` takes a returned value."
function copy_statement!(out::Writer, pc::Int, exits::Dict{Int,Int}, result::SlotNumber)::Nothing
    (; body, entry, statements) = out.region
    statement = body.source.code[pc]
    # A statement that ends both an inner `try` and an outer one is in the region, and is a target too.
    label(target::Int) = target in statements && target != entry ? target : get(exits, target, target)
    out.origin = pc
    place!(out, pc)
    if statement isa GotoNode
        emit!(out, GotoNode(label(statement.label)))
        return nothing
    elseif statement isa ReturnNode
        emit!(out, Expr(:(=), result, rename(out, statement.val)))
        emit!(out, GotoNode(exits[RETURNED]))
        return nothing
    elseif !issubset(closed_by(statement), statements)
        emit!(out, Expr(:leave, (out.values[enter] for enter in closed_by(statement) if enter in statements)...))
        emit!(out, GotoNode(exits[pc]))
        return nothing
    elseif statement isa GotoIfNot
        emit!(out, GotoIfNot(rename(out, statement.cond), label(statement.dest)))
    else
        out.values[pc] = emit!(out, rename(out, statement))
        slot = get(out.slots, variable(body, SSAValue(pc)), nothing)
        slot === nothing || emit!(out, Expr(:(=), slot, out.values[pc]))
    end
    label(pc + 1) == pc + 1 || emit!(out, GotoNode(label(pc + 1)))
    return nothing
end

function write_exit!(out::Writer, number::Int, result::SlotNumber)::Nothing
    (; target, outputs) = out.region.exits[number]
    chain, held = nothing, new_slot!(out)
    for output in reverse(outputs)
        done = new_label!(out)
        emit!(out, Expr(:(=), held, Unset()))
        emit!(out, GotoIfNot(emit!(out, Expr(:isdefined, out.slots[output])), done))
        emit!(out, Expr(:(=), held, out.slots[output]))
        place!(out, done)
        chain = emit!(out, Expr(:new, Link, held, chain))
    end
    target in (RETURNED, THREW) && (chain = emit!(out, Expr(:new, Link, result, chain)))
    emit!(out, ReturnNode(emit!(out, Expr(:new, Outcome{number}, chain))))
    return nothing
end

function write_piece(region::Region, @nospecialize(types::Tuple))::CodeInfo
    out = Writer(region)
    result = new_slot!(out)
    for (i, input) in enumerate(region.inputs)
        types[i] === Unset || emit!(out, Expr(:(=), out.slots[input], Expr(:call, getfield, SlotNumber(2), i)))
    end
    exits = Dict(exit.target => new_label!(out) for exit in region.exits)
    # The handler of an enclosing `try` needs the variables as they were at the throw.
    enter = haskey(exits, THREW) ? emit!(out, EnterNode(exits[THREW])) : nothing
    emit!(out, GotoNode(region.entry))
    foreach(pc -> copy_statement!(out, pc, exits, result), region.statements)
    out.origin = 0
    for (number, exit) in enumerate(region.exits)
        place!(out, exits[exit.target])
        if exit.target == THREW
            emit!(out, Expr(:(=), result, Expr(:the_exception)))
            emit!(out, Expr(:pop_exception, enter))
        elseif enter !== nothing
            emit!(out, Expr(:leave, enter))
        end
        write_exit!(out, number, result)
    end
    return finish(out)
end

function finish(out::Writer)::CodeInfo
    (; method, source) = out.region.body
    piece = copy(source)
    piece.code = Base.mapany(out.code) do statement
        statement isa GotoNode ? GotoNode(out.labels[statement.label]) :
        statement isa GotoIfNot ? GotoIfNot(statement.cond, out.labels[statement.dest]) :
        statement isa EnterNode ? EnterNode(out.labels[statement.catch_dest]) : statement
    end
    piece.ssavaluetypes = length(piece.code)
    piece.ssaflags = UInt32[origin == 0 ? 0 : source.ssaflags[origin] for origin in out.origins]
    piece.slotnames, piece.slotflags = out.names, fill(Base.SLOT_USED, length(out.names))
    piece.nargs, piece.isva = 2, true
    piece.inlining, piece.purity, piece.nospecializeinfer, piece.propagate_inbounds = 0, 0, false, false
    # Each statement's place is given as that of its origin, which is how `Offload.call_site` finds that again.
    places = Int32[part for origin in out.origins for part in (origin, 0, 0)]
    compressed = ccall(:jl_compress_codelocs, Any, (Int32, Any, Int), 0, places, length(piece.code))::String
    piece.debuginfo = Core.DebugInfo(method, source.debuginfo, Core.svec(), compressed)
    return piece
end

function generate(::UInt, ::Method, @nospecialize(piece::DataType), @nospecialize(types::Tuple))::CodeInfo
    return write_piece(REGIONS[][only(piece.parameters)], types)
end

# `@generated` would take the code for a constant.
@eval function (::Piece)(inputs::Any...)
    $(Expr(:meta, :generated_only))
    $(Expr(:meta, :generated, generate))
end
