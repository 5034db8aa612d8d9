# A loaded program's nodes, and the state of one call. The core has checked every position and size in the manifest.

"Plain data: an input or a result, counted from 0, or else `bytes`."
struct Data
    type::SavedType
    source::Symbol
    index::Int
    bytes::Union{Vector{UInt8},Nothing}  # of a literal, or of an input that is fixed
end

function Data(row::Row, types::Vector{SavedType}, inputs::Vector{Any})::Data
    type = types[row["type"] + 1]
    haskey(row, "result") && return Data(type, :result, row["result"], nothing)
    haskey(row, "input") || return Data(type, :literal, 0, hex2bytes(row["bytes"]))
    input = inputs[row["input"] + 1]
    return Data(type, :input, row["input"], input["role"] == "fixed" ? hex2bytes(input["bytes"]) : nothing)
end

"Its `parts` and their positions count from 1."
struct Node
    kind::Symbol
    type::SavedType
    parts::Vector{Int}
    text::String
    atom::Any  # Absent() unless it is an atom that this process has
    length::Int
    data::Vector{Data}
    selector::Int
    is_exclusive::Bool
    new_parts::Vector{Pair{Int,Int}}
    new_data::Union{Data,Nothing}
end

function Node(row::Row, types::Vector{SavedType}, inputs::Vector{Any})::Node
    kind, type = Symbol(row["kind"]), types[row["type"] + 1]
    return Node(
        kind, type, Int[part + 1 for part in get(row, "parts", ())], get(row, "text", ""),
        kind === :atom ? find_atom(row, type, types) : Absent(), get(row, "length", -1),
        Data[Data(data, types, inputs) for data in (kind === :number ? Any[row] : get(row, "data", ()))],
        get(row, "selector", -1), get(row, "exclusive", false),
        Pair{Int,Int}[change["position"] + 1 => change["node"] + 1 for change in get(row, "new_parts", ())],
        haskey(row, "new_data") ? Data(row["new_data"], types, inputs) : nothing,
    )
end

function find_atom(row::Row, type::SavedType, types::Vector{SavedType})
    haskey(row, "denotes") && return find_parameter(row["denotes"], types, false)
    type.exact === String && return row["text"]
    type.exact === Symbol && return Symbol(row["text"])
    return Base.issingletontype(type.exact) ? type.exact.instance : Absent()
end

"The bytes that a mutable object among the arguments owns."
struct Extent
    bytes::UnitRange{UInt}
    is_exclusive::Bool
    path::AbstractString
end

mutable struct Call
    const nodes::Vector{Node}
    const objects::Vector{Any}  # by node, for the mutable ones that have been matched or made
    const contents::Vector{Any}  # by input: a number, an array, or `nothing`
    const extents::Vector{Extent}
    const old_parts::Dict{NTuple{2,Int},Any}  # by node and position, as matched, for the objects that have new parts
    results::Ptr{Cvoid}
end

function Call(nodes::Vector{Node}, inputs::Int)::Call
    return Call(nodes, Vector{Any}(undef, length(nodes)), Vector{Any}(nothing, inputs), Extent[], Dict(), C_NULL)
end
