# A compiled program's signature, as core/julia/entry/saving.cpp hands it over. core/signature/signature.h says what the
# fields mean. Positions in these lists count from 1; those of results, fields and elements count from 0, as in a file.

struct CoreInput
    source::Symbol
    parent::Int
    index::Int
    check::Symbol
    expected::Any
    length::Int
    alias::Int
    is_exclusive::Bool
    path::String
    scope::Union{Module,Nothing}
    held::Any  # its present value, if it is not within an argument
    least::Core.SimpleVector  # of a size that varies
    dims::Core.SimpleVector
end

struct Recipe
    kind::Symbol
    object::Any
    index::Int
    parts::Vector{Recipe}
end

function Recipe(fields::Core.SimpleVector)::Recipe
    return Recipe(fields[1], fields[2], fields[3], Recipe[Recipe(part) for part in fields[4]])
end

struct Mutable
    type::DataType
    input::Union{Int,Nothing}
    length::Int
    slots::Vector{Pair{Int,Recipe}}
    data::Vector{Pair{DataType,Int}}
    tags::Union{Int,Nothing}
    written::Symbol  # the kind of its footprint
    lists::Vector{Int}
    has_room::Bool
    has_home::Bool
end

function Mutable(fields::Core.SimpleVector)::Mutable
    slots = Pair{Int,Recipe}[slot[1] => Recipe(slot[2]) for slot in fields[4]]
    data = Pair{DataType,Int}[Pair{DataType,Int}(member[1], member[2]) for member in fields[5]]
    lists = Int[i for i in fields[8]]
    return Mutable(fields[1], fields[2], fields[3], slots, data, fields[6], fields[7], lists, fields[9], fields[10])
end

struct Signature
    inputs::Vector{CoreInput}
    children::Vector{Vector{Int}}  # by input
    parameters::Vector{Int}
    mutables::Vector{Mutable}
    outcome::Recipe
end

function Signature(found::Core.SimpleVector)::Signature
    inputs = CoreInput[CoreInput(fields...) for fields in found[1]]
    children = [Int[] for _ in inputs]
    for (i, input) in enumerate(inputs)
        is_root(input) || push!(children[input.parent], i)
    end
    mutables = Mutable[Mutable(fields) for fields in found[3]]
    return Signature(inputs, children, Int[i for i in found[2]], mutables, Recipe(found[4]))
end

is_root(input::CoreInput)::Bool = input.source in (:argument, :global, :constant, :call)

function root_of(signature::Signature, i::Int)::CoreInput
    while !is_root(signature.inputs[i])
        i = signature.inputs[i].parent
    end
    return signature.inputs[i]
end

"Whether input `i` is within the function itself, a global or a constant."
function is_held(signature::Signature, i::Int)::Bool
    root = root_of(signature, i)
    return root.source in (:global, :constant) || (root.source === :argument && root.index == 0)
end
