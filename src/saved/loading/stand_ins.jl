# What may take the place of a saved type, in a loaded program's arguments and in its result. The core asks when an
# argument is not exactly what it expects, and has each struct made here.

"What was found and what was expected, in words; or `nothing` if the one can stand for the other."
const Difference = Union{NTuple{2,String},Nothing}

"Whether `T` is a saved type, or failing that its stand-in or another with the same name and fields."
function is_type(T::Any, type::SavedType)::Bool
    return T === type.stand_in || (type.exact === Absent() && short_name(T) == type.name && has_layout(T, type))
end

wrong_type(x::Any, type::SavedType)::Difference = ("a $(short_name(unwrapped_type(typeof(x))))", "a $(type.name)")

"""
`role` says what `x` is for: a `:number`, a `:struct`, a struct that is `:changed`, an `:array`, a `:storage` of that
type, or one whose `:elements` are of it.
"""
function compare_type(x::Any, type::SavedType, role::Symbol)::Difference
    role === :array && return x isa Array ? nothing : wrong_type(x, type)
    role in (:storage, :elements) && return compare_storage(x, type, role)
    is_type(unwrapped_type(typeof(x)), type) && return nothing
    role === :number && return wrong_type(x, type)
    type.is_tuple && return x isa Tuple && nfields(x) == length(type.fields) ? nothing : wrong_type(x, type)
    x isa NamedTuple || return wrong_type(x, type)
    role === :changed && return ("a NamedTuple", "a mutable $(type.name), whose fields it changes")
    # A struct's fields are found by name, but the order of a NamedTuple's is part of its meaning.
    is_in_order = !type.is_named_tuple || Offload.keeps_order(keys(x), filter(in(keys(x)), type.fields))
    issubset(keys(x), type.fields) && is_in_order && return nothing
    return ("a NamedTuple of $(join(keys(x), ", "))", "the fields $(join(type.fields, ", "))")
end

function compare_storage(x::Any, type::SavedType, role::Symbol)::Difference
    expected = role === :elements ? "an array of $(type.name)" : "the elements of a $(type.name)"
    x isa Union{Array,Memory} || return ("a $(short_name(typeof(x)))", expected)
    T = eltype(x)
    fits = role === :elements ? is_type(T, type) : type.exact === Absent() || Memory{unwrapped_type(T)} === type.exact
    return fits ? nothing : ("an array of $(short_name(T))", expected)
end

function compare_value(x::Any, type::SavedType, expected::Any)::Difference
    if expected isa UnknownAtom || is_atom(expected)
        # What this process does not have, the caller cannot give.
        expected isa UnknownAtom && (x === nothing || x === (;)) && return nothing
        is_atom(x) || return wrong_type(x, type)
        is_like = expected isa UnknownAtom && atom_text(x) == expected.text && short_name(typeof(x)) == type.name
        return is_like ? nothing : (spell_atom(x), spell_atom(expected))
    end
    is_type(typeof(x), type) || return wrong_type(x, type)
    return bytes_of(x) == bytes_of(expected) ? nothing : (string(x), string(from_bytes(typeof(x), bytes_of(expected))))
end

spell_atom(x::Any)::String = x isa UnknownAtom ? x.text : x isa Union{String,Symbol} ? repr(x) : atom_text(x)

"What a result has for an atom."
atom_value(atom::Any) = !(atom isa UnknownAtom) ? atom : atom.type.size == 0 ? (;) : atom.text

function string_function(name::String)
    haskey(STRING_FUNCTIONS, name) || throw(ArgumentError("the program makes a string with the unknown `$name`"))
    return STRING_FUNCTIONS[name]
end

"A mutable object with no fields yet, or the type itself if it will be a NamedTuple."
function (type::SavedType)()
    T = type.stand_in
    return T isa DataType && isconcretetype(T) && ismutabletype(T) ? (@ccall jl_new_struct_uninit(T::Any)::Any) : type
end

function unfinished(type::SavedType)::ArgumentError
    return ArgumentError("the result has a $(type.name) that refers to itself; define that type to load it")
end

"An object with these fields, some of which may be undefined. For a mutable one, it fills in `blank` if it can."
function (type::SavedType)(fields::Vector{Any}, blank::Any = nothing)
    T = type.stand_in
    if T isa Type{<:Array}
        array = Base.wrap(Array, fields[1], fields[2])  # This checks that the elements are there.
        array isa T || return array
    end
    defined = Int[i for i in eachindex(fields) if isassigned(fields, i)]
    is_known = T isa DataType && isconcretetype(T)
    is_known && is_wide(T) && return reinterpret(T, (fields...,))
    for i in defined
        is_known = is_known && fields[i] isa fieldtype(T, i)
    end
    is_known || return type.is_tuple ? (fields...,) : NamedTuple{(type.fields[defined]...,)}((fields[defined]...,))
    ismutabletype(T) || return @ccall jl_new_structv(T::Any, fields::Ptr{Any}, length(defined)::UInt32)::Any
    for i in defined
        store(blank, i, fields[i])
    end
    return blank isa Dict ? rehash!(blank) : blank
end

"Keys may hash differently here than in the process that compiled the program."
function rehash!(dictionary::Dict)::Dict
    all(key -> haskey(dictionary, key), keys(dictionary)) && return dictionary
    entries = collect(dictionary)
    return foldl(push!, entries; init = empty!(dictionary))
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

function as_exception(type::SavedType, exception::Any)
    is_stand_in = exception isa NamedTuple && typeof(exception) !== type.exact
    return is_stand_in ? SavedException(type.name, exception) : exception
end
