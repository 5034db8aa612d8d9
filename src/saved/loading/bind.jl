# Matching a call's arguments with a loaded program's nodes, which finds its inputs.

function mismatch(path::AbstractString, got::String, expected::String)
    throw(SignatureMismatch("$path is $got, but the program was compiled for $expected"))
end

function wrong_type(path::AbstractString, x::Any, type::SavedType)
    return mismatch(path, x === Absent() ? "missing" : "a $(short_name(typeof(x)))", "a $(type.name)")
end

"Whether `T` is a saved type, or failing that its stand-in or another with the same name and fields."
function is_type(T::Any, type::SavedType)::Bool
    return T === type.stand_in || (type.exact === Absent() && short_name(T) == type.name && has_layout(T, type))
end

"Match `x` with node `n`. An undefined field or element is `Absent()`, as is one that a NamedTuple leaves out."
function bind!(call::Call, n::Int, x::Any, path::AbstractString)::Nothing
    node = call.nodes[n]
    x isa OnDevice && throw(SignatureMismatch("$path is an OnDevice, but a loaded program takes host values"))
    node.kind === :unread && !node.type.is_mutable && return nothing
    node.kind === :undefined && return x === Absent() ? nothing : mismatch(path, "defined", "undefined")
    node.kind === :atom && return bind_atom(node, x, path)
    node.kind === :number && return bind_number!(call, node.data[1], x, path)
    x === Absent() && wrong_type(path, x, node.type)
    is_storage = node.length >= 0
    is_storage && !(x isa Union{Array,Memory}) && wrong_type(path, x, node.type)
    if node.type.is_mutable
        object = is_storage && x isa Array ? x.ref : x
        isassigned(call.objects, n) && return bind_alias(call.objects[n], object, path)
        call.objects[n] = object
        push!(call.extents, Extent(is_storage ? element_bytes(x) : object_bytes(x), node.is_exclusive, path))
    end
    is_storage && return bind_elements!(call, n, x, path)
    return node.kind === :array ? bind_array!(call, node, x, path) : bind_fields!(call, n, x, path)
end

function bind_part!(call::Call, n::Int, position::Int, x::Any, path::AbstractString)::Nothing
    isempty(call.nodes[n].new_parts) || (call.old_parts[(n, position)] = x)
    return bind!(call, call.nodes[n].parts[position], x, path)
end

function bind_alias(first::Any, again::Any, path::AbstractString)::Nothing
    identity_of(x::Any) = x isa Memory ? first_ref(x) : x
    identity_of(first) === identity_of(again) && return nothing
    return mismatch(path, "a separate object", "the same one as occurs earlier in the arguments")
end

# What this process does not have, the caller cannot give.
function bind_atom(node::Node, x::Any, path::AbstractString)::Nothing
    (node.atom === Absent() ? x === nothing || x === (;) : x === node.atom) && return nothing
    is_atom(x) && x !== Absent() || wrong_type(path, x, node.type)
    node.atom === Absent() && atom_text(x) == node.text && short_name(typeof(x)) == node.type.name && return nothing
    return mismatch(path, x isa Union{String,Symbol} ? repr(x) : atom_text(x),
                    node.atom isa Union{String,Symbol} ? repr(node.atom) : node.text)
end

function bind_number!(call::Call, data::Data, x::Any, path::AbstractString)::Nothing
    is_type(typeof(x), data.type) || wrong_type(path, x, data.type)
    if data.bytes === nothing
        call.contents[data.index + 1] = x
    elseif bytes_of(x) != data.bytes
        mismatch(path, string(x), string(from_bytes(typeof(x), data.bytes)))
    end
    return nothing
end

function bind_array!(call::Call, node::Node, x::Any, path::AbstractString)::Nothing
    x isa Array || wrong_type(path, x, node.type)
    window, dims = call.nodes[node.parts[1]], make(call, node.parts[2])
    size(x) === dims || mismatch(path, "of size $(size(x))", "size $dims")
    return bind!(call, window.parts[2], x, path)
end

function bind_elements!(call::Call, n::Int, x::Union{Array,Memory}, path::AbstractString)::Nothing
    node = call.nodes[n]
    length(x) == node.length || mismatch(path, "of length $(length(x))", "length $(node.length)")
    T, plain = eltype(x), isempty(node.data) ? node.new_data : node.data[1]
    fits = plain !== nothing ? is_type(T, plain.type) : node.type.exact === Absent() || Memory{T} === node.type.exact
    fits || mismatch(path, "an array of $(short_name(T))", "one of $(chop(node.type.name; head = length("Memory{")))")
    isempty(node.data) || (call.contents[node.data[1].index + 1] = x)
    for i in eachindex(node.parts)
        bind_part!(call, n, i, isassigned(x, i) ? x[i] : Absent(), lazy"$path[$i]")
    end
    return nothing
end

"Whether a node says nothing that a NamedTuple in place of a struct has to repeat."
function is_implied(node::Node)::Bool
    return node.kind === :atom || (node.kind === :number && node.data[1].bytes !== nothing)
end

is_named_tuple(type::SavedType)::Bool = startswith(type.name, r"@?NamedTuple\{")
is_in_order(x::NamedTuple, type::SavedType)::Bool = Offload.keeps_order(keys(x), filter(in(keys(x)), type.fields))

function bind_fields!(call::Call, n::Int, x::Any, path::AbstractString)::Nothing
    node = call.nodes[n]
    type = node.type
    stands_in = type.is_tuple ? x isa Tuple && nfields(x) == length(type.fields) : x isa NamedTuple
    stands_in || is_type(typeof(x), type) || wrong_type(path, x, type)
    if stands_in && !isempty(node.new_parts)
        mismatch(path, "a NamedTuple", "a mutable $(type.name), whose fields it changes")
    end
    # A struct's fields are found by name, but the order of a NamedTuple's is part of its meaning.
    if x isa NamedTuple && !(issubset(keys(x), type.fields) && (!is_named_tuple(type) || is_in_order(x, type)))
        mismatch(path, "a NamedTuple of $(join(keys(x), ", "))", "the fields $(join(type.fields, ", "))")
    end
    record = as_record(x)
    for (i, part) in enumerate(node.parts)
        name = type.is_tuple ? i : type.fields[i]
        stands_in && !isdefined(record, name) && is_implied(call.nodes[part]) && continue
        field = isdefined(record, name) ? getfield(record, name) : Absent()
        bind_part!(call, n, i, field, type.is_tuple ? lazy"$path[$i]" : lazy"$path.$name")
    end
    return nothing
end

addresses(start::UInt, count::Int)::UnitRange{UInt} = UnitRange(start + 1, start + count)

function object_bytes(x::Any)::UnitRange{UInt}
    return ismutable(x) ? addresses(UInt(pointer_from_objref(x)), 1) : addresses(UInt(0), 0)
end

function element_bytes(x::Union{Array,Memory})::UnitRange{UInt}
    ref, size = first_ref(x), Base.elsize(x)::Int
    return addresses(UInt(ref.mem.ptr) + (Base.memoryrefoffset(ref) - 1) * size, length(x) * size)
end

function check_overlaps(extents::Vector{Extent})::Nothing
    any(extent -> extent.is_exclusive, extents) || return nothing
    sort!(filter!(extent -> !isempty(extent.bytes), extents); by = extent -> first(extent.bytes))
    for (i, a) in enumerate(extents)
        for b in view(extents, (i + 1):length(extents))
            first(b.bytes) in a.bytes || break
            a.is_exclusive || b.is_exclusive || continue
            reason = "$(a.path) and $(b.path) share memory, but the program was compiled for separate objects"
            throw(SignatureMismatch(reason))
        end
    end
    return nothing
end
