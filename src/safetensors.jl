# Safetensors files, which core/formats reads and writes.

"""
    Offload.load_safetensors(path; reversed = false, float = nothing) -> Dict{String,Array}

The tensors in a safetensors file, by name. A file that is missing or damaged gives an `ArgumentError` that says how.

An array has the size and the indices that it has in PyTorch or NumPy, as in the files of [`Offload.save`](@ref). With
`reversed = true` its dimensions come in the opposite order, which is what `Ops.conv` and Flux expect of filters.

Arrays whose bytes need not move, as with `reversed`, are memory-mapped if they are aligned in the file. Changing them
leaves the file as it is. They may outlive the file, but it must not be rewritten in place while they are in use.

`BF16` elements are `Core.BFloat16`s, for which BFloat16s.jl has the arithmetic. `float`, such as `Float32`, converts
all real floats to that type.
"""
function load_safetensors(
    path::AbstractString; reversed::Bool = false, float::Union{Type{<:Base.IEEEFloat},Nothing} = nothing,
)::Dict{String,Array}
    tensors = Dict{String,Array}()
    function receive(name::String, dtype::String, dims::Core.SimpleVector, data::Ptr, owner::Ptr, is_mapped::Bool)
        tensor = adopt(Saved.DTYPES[dtype], Tuple(dims), data, owner, is_mapped)
        tensors[name] = float === nothing ? tensor : with_floats(float, tensor)
        return nothing
    end
    @core offload_load_safetensors(checked_path(path)::Any, reversed::Bool, receive::Any)
    return tensors
end

"""
    Offload.save_safetensors(path, tensors; reversed = false, metadata = ())

Write arrays to a safetensors file, which appears whole or not at all. `tensors` is a dictionary or a named tuple of
arrays of machine numbers, which may be on the device. `metadata` has pairs of strings for the file's header.

`reversed` undoes that of [`Offload.load_safetensors`](@ref).
"""
function save_safetensors(
    path::AbstractString, tensors::Union{AbstractDict,NamedTuple}; reversed::Bool = false, metadata::Any = (),
)::Nothing
    items = Any[tensor_item(checked_text(name), to_host(tensor)) for (name, tensor) in pairs(tensors)]
    notes = Any[checked_text(key) => checked_text(value) for (key, value) in metadata]
    @core offload_save_safetensors(checked_path(path)::Any, reversed::Bool, items::Any, notes::Any)
    return nothing
end

function checked_path(path::AbstractString)::String
    '\0' in path && throw(ArgumentError("a path cannot hold a NUL, as $(repr(path)) does"))
    return String(path)
end

function checked_text(@nospecialize(text::Any))::String
    text isa Union{AbstractString,Symbol} && isvalid(String(text)) && return String(text)
    throw(ArgumentError("a safetensors file has names and metadata in UTF-8, which $(repr(text)) is not"))
end

"An array of the core's bytes. Only a mapping is kept: the collector would not feel the weight of other memory."
function adopt(T::DataType, @nospecialize(dims::Dims), data::Ptr{Cvoid}, owner::Ptr{Cvoid}, is_mapped::Bool)::Array
    release(::Any) = @ccall $(@entry offload_release_bytes)(owner::Ptr{Cvoid})::Cvoid
    if is_mapped && UInt(data) % Base.datatype_alignment(T) == 0 && !(0 in dims)
        array = unsafe_wrap(Array, Ptr{T}(data), dims)
        finalizer(release, array.ref.mem)
        return array
    end
    try
        array = Array{T}(undef, dims)
        GC.@preserve array Libc.memcpy(pointer(array), data, sizeof(array))
        return array
    finally
        release(nothing)
    end
end

with_floats(::Type, tensor::Array) = tensor
with_floats(::Type{T}, tensor::Array{<:Base.IEEEFloat}) where {T} = convert(Array{T}, tensor)

# A BFloat16 is the upper half of a Float32.
function with_floats(::Type{T}, tensor::Array{Core.BFloat16}) where {T}
    return map(bits -> T(reinterpret(Float32, UInt32(bits) << 16)), reinterpret(UInt16, tensor))
end

function tensor_item(name::String, @nospecialize(tensor::Any))::Vector{Any}
    dtype = tensor isa AbstractArray ? findfirst(==(eltype(tensor)), Saved.DTYPES) : nothing
    dtype === nothing && throw(ArgumentError("$(repr(name)) is a $(typeof(tensor)), not an array of machine numbers"))
    return Any[name, dtype, tensor isa Array ? tensor : copyto!(Array{eltype(tensor)}(undef, size(tensor)), tensor)]
end
