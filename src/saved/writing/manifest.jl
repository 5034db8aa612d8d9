# A manifest while it is being written, and the nodes for values that are known now.

"The blobs that the core adds come first: the manifest, the StableHLO and the IR."
const FIRST_DATA_BLOB = 3

Base.@kwdef struct Manifest
    signature::Signature
    has_weights::Bool
    types::TypeTable = TypeTable(Any[], IdDict{Any,Int}())
    inputs::Vector{Any} = Any[]
    nodes::Vector{Any} = Any[]
    blobs::Vector{Any} = Any[]  # arrays and numbers
    names::Set{String} = Set{String}()
    # For a CoreInput with data: its input, and the offset there.
    places::Dict{Int,NTuple{2,Int}} = Dict{Int,NTuple{2,Int}}()
    input_nodes::Dict{Int,Int} = Dict{Int,Int}()
    mutable_nodes::Dict{Int,Int} = Dict{Int,Int}()
    value_nodes::IdDict{Any,Int} = IdDict{Any,Int}()
    # The input for held elements, by their `storage_key`.
    stored::IdDict{Any,Int} = IdDict{Any,Int}()
end

refuse(why::String, hint::String) = throw(ArgumentError("cannot save this program: $why. $hint"))

type_index!(manifest::Manifest, T::Any)::Int = type_index!(manifest.types, T)

"A node's members that most kinds do without are `nothing`, and left out of the file."
Base.@kwdef mutable struct NodeRow
    kind::Symbol
    type::Int
    parts::Union{Vector{Int},Nothing} = nothing
    text::Union{String,Nothing} = nothing
    denotes::Any = nothing
    input::Union{Int,Nothing} = nothing
    result::Union{Int,Nothing} = nothing
    bytes::Union{String,Nothing} = nothing
    length::Union{Int,Nothing} = nothing
    data::Union{Vector{Any},Nothing} = nothing
    selector::Union{Int,Nothing} = nothing
    exclusive::Union{Bool,Nothing} = nothing
    new_parts::Union{Vector{Any},Nothing} = nothing
    new_data::Any = nothing
end

function add_node!(manifest::Manifest, kind::Symbol, T::Any; members...)::Int
    return add_row!(manifest.nodes, NodeRow(; kind, type = type_index!(manifest, T), members...))
end

node_row(manifest::Manifest, node::Int)::NodeRow = manifest.nodes[node + 1]

Base.@kwdef mutable struct InputRow
    name::String
    role::Symbol
    type::Int
    dims::Vector{Int} = Int[]
    least::Union{Vector{Int},Nothing} = nothing
    array::Union{Int,Nothing} = nothing
    dimension::Union{Int,Nothing} = nothing
    packed::Bool = false
    wrapped::Bool = false
    bytes::Union{String,Nothing} = nothing
    blob::Union{Int,Nothing} = nothing
end

function add_input!(manifest::Manifest, row::InputRow)::Int
    wanted, copies = row.name, 1
    while row.name in manifest.names
        row.name = "$wanted#$(copies += 1)"
    end
    push!(manifest.names, row.name)
    return add_row!(manifest.inputs, row)
end

"A node that stands for any number of undefined fields or elements, or with `:unread` for any that do not matter."
function blank_node!(manifest::Manifest, kind::Symbol = :undefined)::Int
    return get!(() -> add_node!(manifest, kind, Any), manifest.value_nodes, (Absent(), kind))
end

"The node for a constant, or for something that the function holds."
function value_node!(manifest::Manifest, x::Any)::Int
    x isa OnDevice && return value_node!(manifest, Offload.unwrap(x))
    haskey(manifest.value_nodes, x) && return manifest.value_nodes[x]
    T = typeof(x)
    x isa Memory && return storage_node!(manifest, x)
    is_atom(x) && return manifest.value_nodes[x] = atom_node!(manifest, x)
    if x isa Union{Offload.Opaque,Ptr,GenericMemory,GenericMemoryRef,Core.Builtin}
        refuse("it depends on a $(short_name(T)), which means nothing to another process",
               "Keep that out of its arguments, its result and its exceptions.")
    end
    if dtype_of(T) !== nothing
        return manifest.value_nodes[x] = add_node!(manifest, :number, T; bytes = bytes2hex(bytes_of(x)))
    end
    return manifest.value_nodes[x] = add_object!(manifest, T, manifest.value_nodes, x) do
        x isa Array && return [window_node!(manifest, T, storage_node!(manifest, x)), value_node!(manifest, size(x))]
        record = as_record(x)
        part(i::Int) = isdefined(record, i) ? value_node!(manifest, getfield(record, i)) : blank_node!(manifest)
        return Int[part(i) for i in 1:nfields(record)]
    end
end

function atom_node!(manifest::Manifest, x::Any)::Int
    text = atom_text(x)
    isvalid(text) || refuse("it depends on the string $(repr(text)), which is not UTF-8", "Use an array of bytes.")
    denotes = x isa Union{Type,Module} ? parameter!(manifest.types, x) : nothing
    return add_node!(manifest, :atom, typeof(x); text, denotes)
end

"""
The node for a `T` with the nodes that `parts()` gives. If it is mutable, it comes before them and is in `known` by
then, since they may lead back to it.
"""
function add_object!(parts::Any, manifest::Manifest, T::DataType, known::AbstractDict, key::Any)::Int
    ismutabletype(T) || return add_node!(manifest, :struct, T; parts = parts()::Vector{Int})
    node = known[key] = add_node!(manifest, T <: Array ? :array : T <: GenericMemory ? :storage : :struct, T)
    node_row(manifest, node).parts = parts()::Vector{Int}
    return node
end

"The window of an array of type `T` on all of a storage."
function window_node!(manifest::Manifest, T::DataType, storage::Int)::Int
    return add_node!(manifest, :window, fieldtype(T, :ref); parts = [value_node!(manifest, 0), storage])
end

"What arrays have in common if they have the same elements."
storage_key(elements::Union{Array,Memory}) = (first_ref(elements), length(elements))

function storage_node!(manifest::Manifest, elements::Union{Array,Memory})::Int
    key, T = storage_key(elements), eltype(elements)
    haskey(manifest.value_nodes, key) && return manifest.value_nodes[key]
    node = add_object!(manifest, Memory{T}, manifest.value_nodes, key) do
        part(i::Int) = isassigned(elements, i) ? value_node!(manifest, elements[i]) : blank_node!(manifest)
        return isbitstype(T) ? Int[] : Int[part(i) for i in 1:length(elements)]
    end
    row = node_row(manifest, node)
    row.length = length(elements)
    isbitstype(T) || return node
    input = stored_input!(manifest, elements, "constant", :constant)
    row.data = Any[(; type = type_index!(manifest, T), input)]
    return node
end

"The input for a number or an array of plain data whose contents are known now."
function stored_input!(manifest::Manifest, x::Any, name::String, role::Symbol)::Int
    is_array = x isa Union{Array,Memory}
    is_array && haskey(manifest.stored, storage_key(x)) && return manifest.stored[storage_key(x)]
    row = InputRow(; name, role, type = type_index!(manifest, is_array ? eltype(x) : typeof(x)))
    is_array && (row.dims = Int[size(x)...])
    if role === :constant || manifest.has_weights
        is_remote = x isa Array && !isempty(x) && Offload.is_stand_in(x)
        row.blob = FIRST_DATA_BLOB + add_row!(manifest.blobs, is_remote ? Offload.download(x) : x)
    end
    input = add_input!(manifest, row)
    return is_array ? manifest.stored[storage_key(x)] = input : input
end
