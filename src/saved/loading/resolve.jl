# Finding a file's types in this process, or others to stand in for them.

"An object of the manifest."
const Row = Dict{String,Any}

"The core gives an object as its keys and values in turn."
make_row(members::Core.SimpleVector)::Row = Row(members[i] => members[i + 1] for i in 1:2:length(members))

struct SavedType
    name::String
    fields::Vector{Symbol}
    is_tuple::Bool
    is_named_tuple::Bool
    is_mutable::Bool
    size::Int
    columns::Vector{Column}
    exact::Any  # Absent() unless this process has it
    stand_in::Any  # `exact`, or a type with the same layout if it is plain data, or else a container or `Any`
end

function SavedType(row::Row, earlier::Vector{SavedType})::SavedType
    fields = Symbol[Symbol(name) for name in get(row, "fields", ())]
    columns = Column[Column((column["path"], column["dtype"], column["offset"])) for column in get(row, "columns", ())]
    is_tuple, is_mutable = get(row, "form", "") == "tuple", get(row, "mutable", false)
    is_named_tuple = haskey(row, "julia") && get(row["julia"], "symbol", "") == "NamedTuple"
    size = get(row, "size", -1)
    unknown = SavedType(row["name"], fields, is_tuple, is_named_tuple, is_mutable, size, columns, Absent(), Any)
    haskey(row, "julia") || return unknown
    exact = find_type(row["julia"], row["name"], earlier, false)
    is_same = exact !== Absent() && (!haskey(row, "fields") || has_layout(exact, unknown))
    is_same && return resolved(unknown, exact, exact)
    haskey(row, "size") && return resolved(unknown, Absent(), plain_stand_in(unknown, row["julia"], earlier))
    container = find_type(row["julia"], row["name"], earlier, true)
    is_container = container isa Union{Union,Type{<:Union{Array,Memory,Dict,Base.RefValue}}}
    return is_container ? resolved(unknown, Absent(), container) : unknown
end

function resolved(type::SavedType, exact::Any, stand_in::Any)::SavedType
    (; name, fields, is_tuple, is_named_tuple, is_mutable, size, columns) = type
    return SavedType(name, fields, is_tuple, is_named_tuple, is_mutable, size, columns, exact, stand_in)
end

"Whether a type of this process is built as a saved one was."
function has_layout(T::Any, saved::SavedType)::Bool
    T isa DataType && isconcretetype(T) && ismutabletype(T) == saved.is_mutable || return false
    T <: Union{Array,GenericMemory,GenericMemoryRef,Offload.Opaque} && return true
    field_names(T) == String[String(name) for name in saved.fields] || return false
    saved.size < 0 && return !isbitstype(T)
    return isbitstype(T) && Base.aligned_sizeof(T) == saved.size && columns_of(T) == saved.columns
end

function plain_stand_in(saved::SavedType, julia::Row, earlier::Vector{SavedType})::DataType
    length(saved.columns) == 1 && isempty(saved.columns[1].path) && return DTYPES[saved.columns[1].dtype]
    saved.is_tuple && isempty(julia["members"]) && saved.size == 16 && return Int128
    fields = Tuple{Any[earlier[member + 1].stand_in for member in julia["members"]]...}
    return saved.is_tuple ? fields : NamedTuple{Tuple(saved.fields),fields}
end

function find_module(path::Vector{Any})::Union{Module,Absent}
    roots = Base.loaded_modules_array()
    root = findfirst(scope -> nameof(scope) === Symbol(path[1]), roots)
    found = root === nothing ? Absent() : roots[root]
    for name in path[2:end]
        found = find_global(found, name)
    end
    return found isa Module ? found : Absent()
end

function find_global(scope::Any, name::String)
    scope isa Module && invokelatest(isdefinedglobal, scope, Symbol(name)) || return Absent()
    return invokelatest(getglobal, scope, Symbol(name))
end

"The type that `julia` describes, made of the `earlier` ones or of their stand-ins; or `Absent()`."
function find_type(julia::Row, name::String, earlier::Vector{SavedType}, stands_in::Bool)
    kind = julia["kind"]
    parts = kind in ("data", "vararg") ? Any[find_parameter(p, earlier, stands_in) for p in julia["parameters"]] :
            Any[stands_in ? earlier[i + 1].stand_in : earlier[i + 1].exact for i in julia["members"]]
    any(part -> part === Absent(), parts) && return Absent()
    kind == "variable" && return stands_in ? Absent() : TypeVar(Symbol(name), parts...)
    kind == "where" && return stands_in ? Absent() : UnionAll(parts...)
    # The number in a closure's name depends on what else the process has defined.
    kind == "data" && contains(julia["symbol"]::String, r"#.*#") && return Absent()
    head = kind == "data" ? find_global(find_module(julia["scope"]), julia["symbol"]) : kind == "union" ? Union : Vararg
    head isa Union{Type,Core.TypeofVararg} || return Absent()
    isempty(parts) && kind != "union" && head !== Tuple && return head
    try
        return Core.apply_type(head, parts...)
    catch exception
        # The name is now that of something else, or a stand-in is outside a parameter's bounds.
        return exception isa Union{TypeError,ErrorException} ? Absent() : rethrow()
    end
end

function find_parameter(parameter::Row, earlier::Vector{SavedType}, stands_in::Bool)
    haskey(parameter, "symbol") && return Symbol(parameter["symbol"])
    haskey(parameter, "scope") && return find_module(parameter["scope"])
    if haskey(parameter, "tuple")
        items = Any[find_parameter(item, earlier, false) for item in parameter["tuple"]]
        return any(item -> item === Absent(), items) ? Absent() : (items...,)
    end
    type = earlier[parameter["type"] + 1]
    haskey(parameter, "bytes") || return stands_in ? type.stand_in : type.exact
    return type.exact === Absent() ? Absent() : from_bytes(type.exact, hex2bytes(parameter["bytes"]))
end

"A function, a type or the only value of a type, which this process does not have."
struct UnknownAtom
    text::String
    type::SavedType
end

"The value of a node that is an atom, and `nothing` for any other."
function find_atom(row::Row, types::Vector{SavedType})
    row["kind"] == "atom" || return nothing
    type = types[row["type"] + 1]
    found = haskey(row, "denotes") ? find_parameter(row["denotes"], types, false) :
            type.exact === String ? row["text"] :
            type.exact === Symbol ? Symbol(row["text"]) :
            Base.issingletontype(type.exact) ? type.exact.instance : Absent()
    return found === Absent() ? UnknownAtom(row["text"], type) : found
end
