# From a loaded program's results back to Julia objects.

"Copy an input or a result over the elements of a Memory or an Array, which must have as many bytes."
function fetch!(destination::Any, call::Call, source::Symbol, index::Int)
    @core offload_fetch(call.results::Ptr{Cvoid}, (source === :input)::Bool, index::Csize_t, destination::Any)
    return destination
end

function fetch_number(call::Call, data::Data)
    bytes = @something data.bytes fetch!(Vector{UInt8}(undef, data.type.size), call, data.source, data.index)
    return from_bytes(data.type.stand_in, bytes)
end

fetch_integer(call::Call, result::Int)::Int = only(fetch!([0], call, :result, result)::Vector{Int})

"The node that `n` is once its choices have been made."
function choose(call::Call, n::Int)::Int
    while call.nodes[n].kind === :choice
        n = call.nodes[n].parts[fetch_integer(call, call.nodes[n].selector) + 1]
    end
    return n
end

"Marks a mutable object that will be a NamedTuple, while its fields are being made."
struct Unfinished end

"The object for node `n`, or `Absent()` if it is undefined."
function make(call::Call, n::Int)
    n = choose(call, n)
    node = call.nodes[n]
    if isassigned(call.objects, n)
        call.objects[n] === Unfinished() || return call.objects[n]
        throw(ArgumentError("the result has a $(node.type.name) that refers to itself; define that type to load it"))
    end
    node.kind === :atom && return node.atom !== Absent() ? node.atom : node.type.size == 0 ? (;) : node.text
    node.kind === :number && return fetch_number(call, node.data[1])
    node.kind === :struct && return make_struct(call, n)
    node.kind === :storage && return make_storage(call, n)
    parts = Any[make(call, part) for part in node.parts]
    node.kind === :call && return STRING_FUNCTIONS[node.text](parts...)
    node.kind === :window && return new_ref(parts[1], parts[2])
    node.kind === :array || return Absent()
    # Its elements may have led back to it.
    return isassigned(call.objects, n) ? call.objects[n] : (call.objects[n] = Base.wrap(Array, parts[1], parts[2]))
end

function make_struct(call::Call, n::Int)
    (; type, parts) = call.nodes[n]
    T = type.stand_in
    is_known = T isa DataType && isconcretetype(T)
    type.is_mutable && (call.objects[n] = is_known ? (@ccall jl_new_struct_uninit(T::Any)::Any) : Unfinished())
    fields = Any[make(call, part) for part in parts]
    is_known && is_wide(T) && return reinterpret(T, (fields...,))
    defined = Int[]
    for (i, field) in enumerate(fields)
        field === Absent() && continue
        push!(defined, i)
        is_known = is_known && field isa fieldtype(T, i)
    end
    if !is_known
        stand_in = type.is_tuple ? (fields...,) : NamedTuple{(type.fields[defined]...,)}((fields[defined]...,))
        return type.is_mutable ? (call.objects[n] = stand_in) : stand_in
    end
    type.is_mutable || return @ccall jl_new_structv(T::Any, fields::Ptr{Any}, length(defined)::UInt32)::Any
    object = call.objects[n]
    for i in defined
        store(object, i, fields[i])
    end
    return object isa Dict ? rehash!(object) : object
end

"Keys may hash differently here than in the process that compiled the program."
function rehash!(dictionary::Dict)::Dict
    all(key -> haskey(dictionary, key), keys(dictionary)) && return dictionary
    entries = collect(dictionary)
    return foldl(push!, entries; init = empty!(dictionary))
end

function make_storage(call::Call, n::Int)::Memory
    node = call.nodes[n]
    memory = call.objects[n] = new_memory(node.type.stand_in, node.length)
    if length(node.data) == 1 && isbitstype(eltype(memory))
        return fetch!(memory, call, node.data[1].source, node.data[1].index)
    end
    tags = length(node.data) > 1 ? fetch!(zeros(UInt8, node.length), call, :result, node.selector) : nothing
    for (member, data) in enumerate(node.data)
        elements = fetch!(new_memory(Memory{data.type.stand_in}, node.length), call, data.source, data.index)
        for i in 1:node.length
            (tags === nothing || tags[i] + 1 == member) && store(memory, i, elements[i])
        end
    end
    store_parts!(call, n, pairs(node.parts))
    return memory
end

# A part that the call leaves as it found it is not stored again, since another thread may have changed it meanwhile.
function store_parts!(call::Call, n::Int, parts::Any)::Nothing
    for (position, part) in parts
        value, old = make(call, part), get(call.old_parts, (n, position), Absent())
        value === Absent() || value === old || store(call.objects[n], position, value)
    end
    return nothing
end

"Leave the arguments as a call of the program `handle` does. `changed` are their nodes with new data or new parts."
function update_arguments!(call::Call, handle::Ptr{Cvoid}, changed::Vector{Int})::Nothing
    for n in changed
        (; new_data, length) = call.nodes[n]
        new_data === nothing && continue
        elements = call.objects[n]
        array = elements isa Memory ? elements : Base.wrap(Array, elements, (length,))
        @core offload_write_back(handle::Ptr{Cvoid}, call.results::Ptr{Cvoid}, (n - 1)::Csize_t, array::Any)
    end
    foreach(n -> store_parts!(call, n, call.nodes[n].new_parts), changed)
    return nothing
end

"""
    Offload.SavedException

What a loaded program throws in place of an exception whose type this process does not have. `type` is that type's name,
and `fields` is a NamedTuple.
"""
struct SavedException <: Exception
    type::String
    fields::NamedTuple
end

Base.showerror(io::IO, exception::SavedException) = print(io, exception.type, exception.fields)

function make_exception(call::Call, n::Int)
    exception, type = make(call, n), call.nodes[choose(call, n)].type
    stands_in = exception isa NamedTuple && typeof(exception) !== type.exact
    return stands_in ? SavedException(type.name, exception) : exception
end
