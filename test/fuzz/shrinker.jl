# Makes a failing program smaller, for as long as it fails in the same way.

descendants(node::Node)::Vector{Node} = Node[inner for child in node.children for inner in [child; descendants(child)]]

"Smaller nodes that can stand in for this one, the boldest first."
function replacements(node::Node)::Vector{Node}
    smaller = Node[]
    if is_list(node)
        items = node.children
        splice(i, inner) = with_children(node, Node[items[1:i-1]; inner; items[i+1:end]])
        append!(smaller, splice(i, Node[]) for i in reverse(eachindex(items)))
        for (i, item) in enumerate(items), child in item.children
            child.sort === :block && push!(smaller, splice(i, child.children))
        end
    elseif haskey(LEAVES, node.sort) && !isempty(node.children)
        leaves = LEAVES[node.sort]
        append!(smaller, Node(node.sort, text) for text in unique(last.([first(leaves), argmax(first, leaves)])))
        append!(smaller, filter(inner -> inner.sort === node.sort, descendants(node)))
    end
    return smaller
end

"Shrinks `node` from the top down. `fails(candidate)` says whether the program still fails with that in its place."
function shrink(fails, node::Node)::Node
    position = 1
    while position <= length(replacements(node))
        candidate = replacements(node)[position]
        fails(candidate) ? (node = candidate) : (position += 1)
    end
    children = copy(node.children)
    for i in eachindex(children)
        children[i] = shrink(Substitution(fails, node, children, i), children[i])
    end
    return with_children(node, children)
end

"Asks `fails` about `parent` with another child. A closure would be a new type, to be compiled, at each depth."
struct Substitution
    fails::Any
    parent::Node
    children::Vector{Node}
    position::Int
end

function (hole::Substitution)(child::Node)::Bool
    return hole.fails(with_children(hole.parent, setindex!(copy(hole.children), child, hole.position)))
end

"The smallest case found within `seconds` to which `judge` gives a verdict of the same cause, and that verdict."
function shrink(judge, case::Case, verdict::Verdict; seconds = 60)
    cause(judge(case)) == cause(verdict) || return case, Verdict(verdict.kind, verdict.summary, "It does not repeat.")
    deadline = time() + seconds
    tried = Set{String}()
    function fails(body::Node)
        candidate = Case(body, case.layout, case.mode)
        (time() < deadline && is_well_scoped(body) && !in!(source(candidate), tried)) || return false
        outcome = judge(candidate)
        cause(outcome) == cause(verdict) || return false
        case, verdict = candidate, outcome
        return true
    end
    # Removing a later statement can free an earlier one, so passes repeat until one changes nothing.
    while true
        before = weight(case.body)
        weight(shrink(fails, case.body)) == before && return case, verdict
    end
end
