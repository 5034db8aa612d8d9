# How values and types are named and laid out, in terms that do not depend on the process.

"In place of something that this process does not have."
struct Absent end

"The functions that make a string once the program has run. A file can name no others."
const STRING_FUNCTIONS = Dict{String,Any}(
    "string" => string, "join" => join, "dims2string" => Base.dims2string, "repr" => repr,
    "limitrepr" => Base.limitrepr, "summary" => summary,
    "format" => (pattern::String, values::Any...) -> Printf.format(Printf.Format(pattern), values...),
)

"A type or a type's parameter, written without modules."
function short_name(x::Any)::String
    x isa Union && return "Union{" * join(sort!(String[short_name(T) for T in Base.uniontypes(x)]), ", ") * "}"
    x isa UnionAll && return short_name(x.body) * " where " * short_name(x.var)
    x isa TypeVar && return String(x.name)
    x isa DataType || return repr(x)
    x <: Function && Base.issingletontype(x) && isempty(x.parameters) && return "typeof($(nameof(x.instance)))"
    parameters = String[short_name(parameter) for parameter in x.parameters]
    x.name === Array.body.body.name && x.parameters[2] === 1 && return "Vector{$(parameters[1])}"
    x.name === Array.body.body.name && x.parameters[2] === 2 && return "Matrix{$(parameters[1])}"
    x <: Memory && return "Memory{$(parameters[2])}"
    return isempty(parameters) ? String(nameof(x)) : string(nameof(x), "{", join(parameters, ", "), "}")
end

"Whether `x` is held whole, and told from others by its type and its `atom_text`."
is_atom(x::Any)::Bool = x isa Union{String,Symbol,Type,Module} || Base.issingletontype(typeof(x))

function atom_text(x::Any)::String
    x isa Union{String,Symbol} && return String(x)
    x isa Type && return short_name(x)
    x isa Module && return String(nameof(x))
    x isa Union{Nothing,Missing,Tuple{}} && return repr(x)
    return x isa Function && nfields(x) == 0 ? String(nameof(x)) : short_name(typeof(x)) * "()"
end

"The element types that files have."
const DTYPES = Dict{String,DataType}(
    "Bool" => Bool, "Int8" => Int8, "Int16" => Int16, "Int32" => Int32, "Int64" => Int64,
    "UInt8" => UInt8, "UInt16" => UInt16, "UInt32" => UInt32, "UInt64" => UInt64,
    "Float16" => Float16, "BFloat16" => Core.BFloat16, "Float32" => Float32, "Float64" => Float64,
    "ComplexF32" => ComplexF32, "ComplexF64" => ComplexF64,
)

"The element type for the bits of a `T`, if it is one number."
function dtype_of(T::DataType)::Union{String,Nothing}
    for (name, known) in DTYPES
        known === T && return name
    end
    isprimitivetype(T) && sizeof(T) in (1, 2, 4, 8) || return nothing
    return string(T <: Union{Signed,Enum{<:Signed}} ? "Int" : "UInt", 8 * sizeof(T))
end

"To the core, a 128-bit number is a tuple of two `Int64`s."
is_wide(T::DataType)::Bool = isprimitivetype(T) && sizeof(T) == 16

record_type(T::DataType)::DataType = is_wide(T) ? NTuple{2,Int64} : T
as_record(x::Any) = is_wide(typeof(x)) ? reinterpret(NTuple{2,Int64}, x) : x

function field_names(T::DataType)::Vector{String}
    return String[string(fieldname(record_type(T), i)) for i in 1:fieldcount(record_type(T))]
end

"How a path leads into field `i`."
function field_path(T::DataType, i::Int)::String
    return record_type(T) <: Tuple ? "[$i]" : ".$(fieldname(T, i))"
end

"One of the numbers in a value of plain data."
const Column = @NamedTuple{path::String, dtype::String, offset::Int}

function columns_of(T::DataType, path::String = "", offset::Int = 0)::Vector{Column}
    dtype = dtype_of(T)
    dtype === nothing || return [Column((path, dtype, offset))]
    R, columns = record_type(T), Column[]
    for i in 1:fieldcount(R)
        append!(columns, columns_of(fieldtype(R, i), path * field_path(T, i), offset + Int(fieldoffset(R, i))))
    end
    return columns
end

"How a path leads to a dictionary's entry."
entry_path(key::Any)::String = "[$(key isa Number ? string(key) : repr(key))]"

function bytes_of(x::Any)::Vector{UInt8}
    cell = new_memory(Memory{typeof(x)}, 1)
    store(cell, 1, x)
    return GC.@preserve cell copy(unsafe_wrap(Array, Ptr{UInt8}(cell.ptr::Ptr{Cvoid}), Core.sizeof(x)))
end

function from_bytes(T::DataType, bytes::Vector{UInt8})
    isbitstype(T) && sizeof(T) == length(bytes) || throw(ArgumentError("$(length(bytes)) bytes do not make a $T"))
    return @ccall jl_new_bits(T::Any, bytes::Ptr{UInt8})::Any
end

first_ref(elements::Union{Array,Memory}) = elements isa Array ? elements.ref : new_ref(0, elements)
