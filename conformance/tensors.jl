# Julia values as named tensors, by the rules in docs/reference/cli.md. They are found here with none of the tool's
# code, so that a bundle checks those rules too.

using LinearAlgebra: Adjoint, Transpose

const Tensors = Dict{String,Array}
const Metadata = Dict{String,String}

const DTYPES = Dict{DataType,String}(
    Bool => "BOOL", Int8 => "I8", Int16 => "I16", Int32 => "I32", Int64 => "I64", UInt8 => "U8", UInt16 => "U16",
    UInt32 => "U32", UInt64 => "U64", Float16 => "F16", Core.BFloat16 => "BF16", Float32 => "F32", Float64 => "F64",
    ComplexF32 => "C64", ComplexF64 => "F64",
)

const INTEGERS = Dict{Int,NTuple{2,DataType}}(
    1 => (UInt8, Int8), 2 => (UInt16, Int16), 4 => (UInt32, Int32), 8 => (UInt64, Int64),
)

field_name(name::String, T::DataType, i::Int)::String = T <: Tuple ? "$name[$i]" : "$name.$(fieldname(T, i))"

"An array of plain data gives a tensor for each number in its element type."
function add_columns!(tensors::Tensors, name::String, x::Array{T})::Nothing where {T}
    @nospecialize x
    column(f::Any, S::DataType) = map!(f, similar(x, S), x)
    if haskey(DTYPES, T)
        tensors[name] = copy(x)
    elseif isprimitivetype(T)
        S = sizeof(T) == 16 ? NTuple{2,Int64} : INTEGERS[sizeof(T)][1 + (T <: Union{Signed,Enum{<:Signed}})]
        add_columns!(tensors, name, column(Base.Fix1(reinterpret, S), S))
    else
        for i in 1:fieldcount(T)
            add_columns!(tensors, field_name(name, T, i), column(Base.Fix2(getfield, i), fieldtype(T, i)))
        end
    end
    return nothing
end

"Add every number that `x` reaches. `open` has the objects that it is within."
function add_tensors!(tensors::Tensors, name::String, x::Any, is_result::Bool, open::IdSet{Any} = IdSet{Any}())::Nothing
    @nospecialize x
    (x isa Union{String,Symbol,Type,Module} || x in open) && return nothing
    isbits(x) && return add_columns!(tensors, name, fill(x))
    is_transposed = is_result && x isa Union{Transpose{<:Number,<:Array},Adjoint{<:Real,<:Array}}
    if x isa Union{Array,Memory,BitArray} || is_transposed
        isbitstype(eltype(x)) && return add_columns!(tensors, name, Array(x))
    end
    add(part::String, value::Any) = add_tensors!(tensors, part, value, is_result, open)
    push!(open, x)
    if x isa Dict
        foreach(((key, value),) -> add("$name[$(key isa Number ? key : repr(key))]", value), x)
    elseif x isa Union{Array,Memory}
        foreach(i -> isassigned(x, i) && add("$name[$i]", x[i]), 1:length(x))
    else
        foreach(i -> isdefined(x, i) && add(field_name(name, typeof(x), i), getfield(x, i)), 1:nfields(x))
    end
    delete!(open, x)
    return nothing
end

quoted(text::String)::String = '"' * replace(text, '\\' => "\\\\", '"' => "\\\"") * '"'

is_pairs(x::Array)::Bool = eltype(x) === ComplexF64

function write_safetensors(path::String, tensors::Tensors, metadata::Metadata = Metadata())::Nothing
    notes = merge(metadata, Metadata("offload.dtype.$name" => "C128" for (name, x) in tensors if is_pairs(x)))
    entries = ["\"__metadata__\":{" * join((quoted(key) * ":" * quoted(value) for (key, value) in notes), ",") * "}"]
    data = IOBuffer()
    for name in sort!(collect(keys(tensors)))
        x, start = tensors[name], position(data)
        write(data, ndims(x) < 2 ? x : permutedims(x, ndims(x):-1:1))
        shape = is_pairs(x) ? (size(x)..., 2) : size(x)
        push!(entries, """$(quoted(name)):{"dtype":"$(DTYPES[eltype(x)])","shape":[$(join(shape, ","))],\
                          "data_offsets":[$start,$(position(data))]}""")
    end
    header = "{" * join(entries, ",") * "}"
    write(path, UInt64(sizeof(header)), header, take!(data))
    return nothing
end
