# Where a method is cut, and the regions between the cuts.

"""
A region ends before each of `cuts`. A loop or a `try` that has a cut within it is the host's: the driver runs it, and
its header or its `enter` is a cut too. Nothing is ever removed, so a call in progress stays valid as cuts are added.
"""
struct Partition
    cuts::BitSet
    host_loops::BitSet  # by header
    host_tries::BitSet  # by `enter`
end

Partition() = Partition(BitSet(), BitSet(), BitSet())

"Cut before a statement. A loop that starts there stays whole unless `opens_loop`. Returns whether anything changed."
function cut!(partition::Partition, body::Body, pc::Int; opens_loop::Bool = false)::Bool
    is_new(set::BitSet, item::Int) = item ∉ set && (push!(set, item); true)
    has_changed = is_new(partition.cuts, pc)
    for loop in body.loops
        pc in loop && (opens_loop || pc > first(loop)) && is_new(partition.host_loops, first(loop)) || continue
        has_changed = true
        cut!(partition, body, first(loop))
        # A section may compute both arms of a branch, and so do what follows the loop in every iteration.
        for from in loop, next in successors(body, from)
            next in loop || cut!(partition, body, next)
        end
    end
    for enter in tries_around(body, pc)
        is_new(partition.host_tries, enter) || continue
        has_changed = true
        cut!(partition, body, enter; opens_loop = true)
    end
    return has_changed
end

"Make a statement a region of its own. Returns whether anything changed."
function isolate!(partition::Partition, body::Body, pc::Int)::Bool
    has_changed = cut!(partition, body, pc; opens_loop = true)
    for next in successors(body, pc)
        has_changed |= cut!(partition, body, next)
    end
    return has_changed
end

"Where control leaves a region for, other than a statement."
const RETURNED, THREW = 0, -1

"One way out of a region, and the variables that it has written and that are read from there on."
struct Exit
    target::Int
    outputs::Vector{Int}
end

"Statements that are entered at one of them."
struct Region
    body::Body
    entry::Int
    statements::BitSet
    inputs::Vector{Int}
    used::BitSet  # the variables whose values it does more with than pass on
    exits::Vector{Exit}
end

"The region that starts at `entry` and stops before each statement for which `stops` holds."
function Region(stops::Function, body::Body, entry::Int)
    code = body.source.code
    # A `try` that was entered before the region is the driver's to leave.
    entered = BitSet(pc for pc in reachable(!stops, body, entry) if code[pc] isa EnterNode)
    is_driven(pc::Int) = !isempty(closed_by(code[pc])) && isdisjoint(closed_by(code[pc]), entered)
    leaves_outer(pc::Int) = !issubset(closed_by(code[pc]), entered)
    statements, targets, waiting = BitSet(entry), BitSet(), [entry]
    while !isempty(waiting)
        pc = pop!(waiting)
        code[pc] isa ReturnNode && push!(targets, RETURNED)
        leaves_outer(pc) && (push!(targets, pc); continue)
        for next in successors(body, pc)
            if stops(next) || is_driven(next)
                push!(targets, next)
            elseif next ∉ statements
                push!(statements, next)
                push!(waiting, next)
            end
        end
    end

    read, written, undefined = BitSet(), BitSet(), BitSet()
    for pc in statements
        union!(read, reads(body, pc))
        union!(written, writes(body, pc))
        code[pc] isa NewvarNode && push!(undefined, code[pc].slot.id)
    end
    exits = [Exit(target, target == RETURNED ? Int[] : collect(written ∩ live(body, target))) for target in targets]
    rescued = written ∩ live_in_handlers(body, entry)
    isempty(rescued) || push!(exits, Exit(THREW, collect(rescued)))
    # For any other variable, coming out with no value means that it is unchanged.
    inputs = collect((read ∪ undefined) ∩ live(body, entry))
    return Region(body, entry, statements, inputs, find_used(body, statements), exits)
end

function find_used(body::Body, statements::BitSet)::BitSet
    is_copy(pc::Int) = assigned_value(body.source.code[pc]) isa Union{SlotNumber,SSAValue,ReturnNode}
    used, count = BitSet(), -1
    while length(used) > count
        count = length(used)
        for pc in statements
            is_copy(pc) && isdisjoint(writes(body, pc), used) || union!(used, reads(body, pc))
        end
    end
    return used
end

function Region(partition::Partition, body::Body, entry::Int)
    return Region(pc -> pc in partition.cuts && (pc != entry || pc in partition.host_loops), body, entry)
end

"All of the loop that starts at `header`, whatever cuts it has."
function whole_loop(body::Body, header::Int)::Region
    loop = only(loop for loop in body.loops if first(loop) == header)
    return Region(∉(loop), body, header)
end

"The call that is all of a region, or `nothing`."
function lone_call(region::Region)::Union{Expr,Nothing}
    value = assigned_value(region.body.source.code[region.entry])
    return length(region.statements) == 1 && Meta.isexpr(value, :call) ? value : nothing
end
