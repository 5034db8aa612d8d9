# The nodes that a call's arguments must match, from the checks that the compiled program makes of them.

"Where in the arguments an object is."
struct Place
    name::String
    role::Symbol
    is_wrapped::Bool  # within a dictionary or the fields of an array type
    is_structure::Bool  # within a field that describes an object's layout, such as a size
end

const Paths = Dict{Int,String}

Place(name::String, role::Symbol = :argument) = Place(name, role, false, false)

within(place::Place, path::String)::Place = Place(place.name * path, place.role, place.is_wrapped, place.is_structure)

function field_place(place::Place, T::DataType, i::Int)::Place
    is_structure = place.is_structure || (!is_wide(T) && fieldname(T, i) in describe_type(T)[3])
    is_wrapped = place.is_wrapped || (T <: AbstractArray && !(T <: Array))
    return Place(place.name * field_path(T, i), place.role, is_wrapped, is_structure)
end

function input_row!(manifest::Manifest, place::Place, T::DataType, dims::Vector{Int} = Int[])::InputRow
    return InputRow(; place.name, place.role, type = type_index!(manifest, T), dims, wrapped = place.is_wrapped)
end

"The names of the arguments in the method that the program was compiled from, where they are of use."
function argument_names(f::Any, roots::Vector{CoreInput}, taken::Vector{String})::Vector{String}
    types = Any[root.check === :identical ? Core.Typeof(root.expected) : root.expected for root in roots]
    found = Offload.find_method(Tuple{Offload.unwrapped_type(Core.Typeof(f)),types...}, nothing)
    declared = found === nothing ? Symbol[] : Base.method_argnames(found[1])[2:(end - found[1].isva)]
    return map(eachindex(roots)) do i
        name = String(get(declared, i, :_))
        return Base.isidentifier(name) && !all(==('_'), name) && !(name in taken) ? name : "argument$i"
    end
end

function describe_arguments!(manifest::Manifest, program::Program)::Vector{Any}
    (; inputs, children) = manifest.signature
    _, keywords, positional... = findall(input -> input.source === :argument, inputs)
    keyword_names = String[String(name) for name in program.keywords]
    names = argument_names(program.f, inputs[positional], vcat(["f", "result", "random"], keyword_names))
    rows = Any[]
    for (i, name) in zip([positional; children[keywords]], [names; keyword_names])
        keyword = length(rows) >= length(names)
        ordered = keyword && Symbol(name) in program.ordered_keywords
        push!(rows, (; name, node = argument_node!(manifest, i, Place(name)), keyword, ordered))
    end
    return rows
end

"The node for the part of the default generator that has the type `T`, if the program uses it."
function describe_random!(manifest::Manifest, name::String, T::DataType)::Union{Int,Nothing}
    i = findfirst(input -> input.source === :call && input.expected === T, manifest.signature.inputs)
    return i === nothing ? nothing : argument_node!(manifest, i, Place(name, :random))
end

"""
The node for input `i`. For a storage, its owner may know better than that it is a vector: `row` is then the input for
its plain data, and `paths` name its other elements.
"""
function argument_node!(
    manifest::Manifest, i::Int, place::Place, row::Union{InputRow,Nothing} = nothing, paths::Paths = Paths(),
)::Int
    input = manifest.signature.inputs[i]
    input.check === :alias && return argument_node!(manifest, input.alias, place, row, paths)
    haskey(manifest.input_nodes, i) && return manifest.input_nodes[i]
    input.check === :undefined && return blank_node!(manifest)
    input.check === :identical && return fixed_node!(manifest, input.expected, place)
    T = input.expected::DataType
    input.check === :type && Base.issingletontype(T) && return value_node!(manifest, T.instance)
    node = input.check === :storage ? elements_node!(manifest, i, place, row, paths) :
           dtype_of(T) === nothing ? record_node!(manifest, i, place, row) : number_node!(manifest, i, place)
    input.is_exclusive && (node_row(manifest, node).exclusive = true)
    return manifest.input_nodes[i] = node
end

function fixed_node!(manifest::Manifest, x::Any, place::Place)::Int
    (place.is_structure || is_atom(x) || dtype_of(typeof(x)) === nothing) && return value_node!(manifest, x)
    row = input_row!(manifest, place, typeof(x))
    row.role, row.bytes = :fixed, bytes2hex(bytes_of(x))
    return add_node!(manifest, :number, typeof(x); input = add_input!(manifest, row))
end

function number_node!(manifest::Manifest, i::Int, place::Place)::Int
    T = manifest.signature.inputs[i].expected
    input = add_input!(manifest, input_row!(manifest, place, T))
    manifest.places[i] = (input, 0)
    for (field, half) in enumerate(manifest.signature.children[i])  # of a complex number
        manifest.places[half] = (input, fieldoffset(T, field))
    end
    return add_node!(manifest, :number, T; input)
end

function record_node!(manifest::Manifest, i::Int, place::Place, row::Union{InputRow,Nothing})::Int
    (; inputs, children) = manifest.signature
    T, fields = inputs[i].expected, children[i]
    isempty(fields) && fieldcount(T) > 0 && return add_node!(manifest, :unread, T)
    return add_object!(manifest, T, manifest.input_nodes, i) do
        T <: Array && !isempty(inputs[fields[2]].least) && return varying_parts!(manifest, i, place)
        if T <: Array
            size = inputs[fields[2]].expected
            elements = isbitstype(eltype(T)) ? input_row!(manifest, place, eltype(T), Int[size...]) : nothing
            storage = argument_node!(manifest, fields[1], place, row === nothing ? elements : row)
            return [window_node!(manifest, T, storage), value_node!(manifest, size)]
        end
        T <: Dict && return dictionary_parts!(manifest, i, place)
        bits = T <: BitArray ? bits_row!(manifest, i, place) : nothing
        return Int[argument_node!(manifest, field, field_place(place, T, k), bits) for (k, field) in enumerate(fields)]
    end
end

"The parts of an Array whose size varies. Each length that does is an input, after that of the elements."
function varying_parts!(manifest::Manifest, i::Int, place::Place)::Vector{Int}
    (; inputs, children) = manifest.signature
    T, (elements, size) = inputs[i].expected, children[i]
    row = input_row!(manifest, place, eltype(T), collect(Int, inputs[size].dims))
    row.least = collect(Int, inputs[size].least)
    storage = argument_node!(manifest, elements, place, row)
    lengths = Int[value_node!(manifest, n) for n in row.dims]
    for extent in children[size]
        dimension = inputs[extent].index
        own = input_row!(manifest, Place("size($(row.name), $(dimension + 1))", :extent), Int)
        own.array, own.dimension = first(manifest.places[elements]), dimension
        manifest.places[extent] = (add_input!(manifest, own), 0)
        lengths[dimension + 1] = add_node!(manifest, :number, Int; input = first(manifest.places[extent]))
    end
    return [window_node!(manifest, T, storage), add_node!(manifest, :struct, Dims{ndims(T)}; parts = lengths)]
end

function field_input(signature::Signature, i::Int, name::Symbol)::Int
    return signature.children[i][Base.fieldindex(signature.inputs[i].expected, name)]
end

function bits_row!(manifest::Manifest, i::Int, place::Place)::InputRow
    inputs = manifest.signature.inputs
    size = inputs[field_input(manifest.signature, i, inputs[i].expected <: BitVector ? :len : :dims)].expected
    row = input_row!(manifest, place, Bool, Int[size...])
    row.packed = true
    return row
end

"A dictionary's values are named by their keys, and not by the slots that they happen to have."
function dictionary_parts!(manifest::Manifest, i::Int, place::Place)::Vector{Int}
    (; inputs, children) = signature = manifest.signature
    T, values = inputs[i].expected, field_input(signature, i, :vals)
    keys = inputs[children[field_input(signature, i, :keys)]]
    paths = Paths(key.index => entry_path(key.expected) for key in keys if key.check === :identical)
    entries, row = Place(place.name, place.role, true, place.is_structure), nothing
    if isbitstype(valtype(T))
        size, columns = Base.aligned_sizeof(valtype(T)), Column[]
        for slot in sort!(collect(Base.keys(paths)))
            append!(columns, columns_of(valtype(T), paths[slot], slot * size))
        end
        type = add_row!(manifest.types.rows, (; name = "entries", size = size * inputs[values].length, columns))
        row = InputRow(; place.name, place.role, type, wrapped = true)
    end
    argument_node!(manifest, values, entries, row, paths)
    # Its count of changes only has to grow within a call, so nobody is asked for it.
    age = node_row(manifest, argument_node!(manifest, field_input(signature, i, :age), Place("constant", :constant)))
    age.input === nothing || (manifest.inputs[age.input + 1].bytes = bytes2hex(bytes_of(UInt(0))))
    return Int[argument_node!(manifest, field, field_place(place, T, k)) for (k, field) in enumerate(children[i])]
end

function elements_node!(manifest::Manifest, i::Int, place::Place, row::Union{InputRow,Nothing}, paths::Paths)::Int
    (; inputs, children) = manifest.signature
    M, length = inputs[i].expected, inputs[i].length
    if isbitstype(eltype(M)) && isempty(children[i]) && !place.is_structure
        input = add_input!(manifest, row === nothing ? input_row!(manifest, place, eltype(M), [length]) : row)
        manifest.places[i] = (input, 0)
        return add_node!(manifest, :storage, M; length, data = Any[(; type = type_index!(manifest, eltype(M)), input)])
    end
    is_changed = inputs[i].is_exclusive
    isempty(children[i]) && length > 0 && !is_changed && return add_node!(manifest, :unread, M; length)
    node = add_object!(manifest, M, manifest.input_nodes, i) do
        parts = fill(blank_node!(manifest, :unread), length)
        for child in children[i]
            index = inputs[child].index
            parts[index + 1] = argument_node!(manifest, child, within(place, get(paths, index, "[$(index + 1)]")))
        end
        return parts
    end
    node_row(manifest, node).length = length
    return node
end
