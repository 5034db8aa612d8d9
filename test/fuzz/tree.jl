# Programs as trees that can be edited without becoming ill-typed.

"""
A piece of source. Any node can stand in for another of the same `sort`, if the names that it `needs` are bound there.
Each `□` in `text` is a child, in order; a list (`:block` or `:tuple`) has any number of children and no text.
"""
struct Node
    sort::Symbol
    text::String
    children::Vector{Node}
    needs::Vector{Symbol}
    binds::Vector{Symbol}  # for the last child
end

Node(sort, text, children = Node[]; needs = Symbol[], binds = Symbol[]) = Node(sort, text, children, needs, binds)

with_children(node::Node, children) = Node(node.sort, node.text, children, node.needs, node.binds)

is_list(node::Node) = node.sort in (:block, :tuple)

weight(node::Node)::Int = 1 + sum(weight, node.children; init = 0)

function is_well_scoped(node::Node, bound = Symbol[])::Bool
    node.needs ⊆ bound || return false
    node.sort === :closure && (bound = setdiff(bound, [:loop]))
    return all(enumerate(node.children)) do (i, child)
        is_well_scoped(child, i == length(node.children) ? [bound; node.binds] : bound)
    end
end

function source(node::Node)::String
    parts = map(source, node.children)
    node.sort === :block && return "    " * replace(join(parts, "\n"), "\n" => "\n    ")
    node.sort === :tuple && return "(" * join(parts, ", ") * (length(parts) == 1 ? ",)" : ")")
    return replace(node.text, "□" => _ -> popfirst!(parts))
end
