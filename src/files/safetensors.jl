# Safetensors files, which core/formats reads and writes.

"""
    Offload.load_safetensors(path; reversed = false, float = nothing) -> Dict{String,Array}
    Offload.load_safetensors(path, like; reversed = false)

The tensors in a safetensors file, by name. A file that is missing or damaged gives an `ArgumentError` that says how.
`path` may be the `.json` index of a checkpoint in several files.

With `like`, such as a model, the result is a copy of that with the file's numbers, named as
[`Offload.save_safetensors`](@ref) names them. What is on a device in `like` is there in the copy.

An array has the size and the indices that it has in PyTorch or NumPy, as in the files of [`Offload.save`](@ref). With
`reversed = true` its dimensions come in the opposite order, which is what `Ops.conv` and Flux expect of filters.

The arrays are the caller's own: nothing that happens to the file afterwards changes them.

`BF16` elements are `Core.BFloat16`s, for which BFloat16s.jl has the arithmetic. Floats of 8 bits become `Float16`s of
the same value, or `Float32`s for `F8_E8M0`. `float`, such as `Float32`, converts all real floats to that type. A tensor
of any other type that Julia does not have, such as `F4`, is left out with a warning.
"""
function load_safetensors(
    path::AbstractString; reversed::Bool = false, float::Union{Type{<:Base.IEEEFloat},Nothing} = nothing,
)::Dict{String,Array}
    endswith(path, ".json") && return load_shards(String(path); reversed, float)
    tensors, left_out = Dict{String,Array}(), String[]
    function allocate(name::String, dtype::String, is_known::Bool, dims::Core.SimpleVector)
        is_known && return Array{Saved.DTYPES[dtype]}(undef, dims...)
        haskey(BYTE_FLOATS, dtype) && return Array{UInt8}(undef, dims...)
        push!(left_out, "$(repr(name)) ($(escape_string(dtype)))")
        return nothing
    end
    function receive(name::String, dtype::String, @nospecialize(stored::Array))
        format = get(BYTE_FLOATS, dtype, nothing)
        tensors[name] = format !== nothing ? decoded(something(float, format.exact_type), format, stored) :
                        float !== nothing ? with_floats(float, stored) : stored
        return nothing
    end
    @core load_safetensors(checked_path(path)::Any, reversed::Bool, allocate::Any, receive::Any)
    isempty(left_out) || @warn "Tensors of $path are left out, since Julia lacks their types: $(join(left_out, ", "))"
    return tensors
end

function load_safetensors(path::AbstractString, @nospecialize(like::Any); reversed::Bool = false)
    tensors = load_safetensors(path; reversed)
    map!(tensor -> eltype(tensor) === Core.BFloat16 ? with_floats(Float32, tensor) : tensor, values(tensors))
    return filled_copy(like, tensors, String(path))
end

"The file that the index of a sharded checkpoint gives for each tensor. All are in the index's own folder."
function shard_names(index::String)::Dict{String,String}
    contents = read_json(index)
    files = contents isa Dict ? get(contents, "weight_map", nothing) : nothing
    is_name(file::Any) = file isa String && occursin(r"\A\w[\w.-]*\.safetensors\z", file)
    files isa Dict && all(is_name, values(files)) && return files
    throw(ArgumentError("$index is not the index of a checkpoint: its weight_map must name tensor files beside it"))
end

function load_shards(index::String; options...)::Dict{String,Array}
    files, tensors = shard_names(index), Dict{String,Array}()
    for file in unique(values(files))
        merge!(tensors, load_safetensors(joinpath(dirname(index), file); options...))
    end
    for (name, file) in files
        haskey(tensors, name) || throw(ArgumentError("$index lists the tensor $name, which $file lacks"))
    end
    return tensors
end

"""
    Offload.save_safetensors(path, tensors; reversed = false, metadata = ())

Write arrays to a safetensors file, which appears whole or not at all. `tensors` is a dictionary, a named tuple, a
model or `Flux.state` of one, and may be on the device. Each array and number in it is named by the fields, keys and
indices that lead to it, as in `layers.1.weight`. `metadata` has pairs of strings for the file's header.

`reversed` undoes that of [`Offload.load_safetensors`](@ref). The format has no `ComplexF64`, so other readers see such
an array as `Float64`s with a last dimension of 2.
"""
function save_safetensors(
    path::AbstractString, @nospecialize(tensors::Any); reversed::Bool = false, metadata::Any = (),
)::Nothing
    is_tensor(tensors) && throw(ArgumentError("a tensor needs a name: save a named tuple, such as `(; x)`"))
    items = Any[tensor_item(name, tensor) for (name, tensor) in named_tensors(tensors)]
    notes = Any[checked_text(key) => checked_text(value) for (key, value) in metadata]
    @core save_safetensors(checked_path(path)::Any, reversed::Bool, items::Any, notes::Any)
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

with_floats(::Type, tensor::Array) = tensor
with_floats(::Type{T}, tensor::Array{<:Base.IEEEFloat}) where {T} = convert(Array{T}, tensor)

# A BFloat16 is the upper half of a Float32.
function with_floats(::Type{T}, tensor::Array{Core.BFloat16}) where {T}
    return map(bits -> T(reinterpret(Float32, UInt32(bits) << 16)), reinterpret(UInt16, tensor))
end

"A format for floats of one byte. `special` has the bit patterns that do not follow from its exponent and fraction."
struct ByteFloat
    exponent_bits::Int
    fraction_bits::Int
    bias::Int
    special::Dict{UInt8,Float64}
    exact_type::DataType  # Julia's narrowest that has all its values
end

const BYTE_FLOATS = Dict{String,ByteFloat}(
    "F8_E4M3" => ByteFloat(4, 3, 7, Dict([0x7f, 0xff] .=> NaN), Float16),
    "F8_E5M2" => ByteFloat(5, 2, 15, Dict(0x7c => Inf, 0xfc => -Inf, ([0x7d:0x7f; 0xfd:0xff] .=> NaN)...), Float16),
    "F8_E4M3FNUZ" => ByteFloat(4, 3, 8, Dict(0x80 => NaN), Float16),
    "F8_E5M2FNUZ" => ByteFloat(5, 2, 16, Dict(0x80 => NaN), Float16),
    "F8_E8M0" => ByteFloat(8, 0, 127, Dict(0x00 => 2.0^-127, 0xff => NaN), Float32),
)

function decoded(format::ByteFloat, byte::UInt8)::Float64
    haskey(format.special, byte) && return format.special[byte]
    rest, fraction = divrem(Int(byte), 1 << format.fraction_bits)
    sign, exponent = divrem(rest, 1 << format.exponent_bits)
    significand = (exponent > 0) + fraction / (1 << format.fraction_bits)
    return (-1.0)^sign * ldexp(significand, max(exponent, 1) - format.bias)
end

function decoded(::Type{T}, format::ByteFloat, bytes::Array{UInt8})::Array{T} where {T}
    table = T[decoded(format, byte) for byte in 0x00:0xff]
    return map(byte -> table[byte + 1], bytes)
end

function tensor_item(name::String, @nospecialize(tensor::Any))::Vector{Any}
    dtype = tensor isa AbstractArray ? findfirst(==(eltype(tensor)), Saved.DTYPES) : nothing
    dtype === nothing && throw(ArgumentError("$(repr(name)) is a $(typeof(tensor)), not an array of machine numbers"))
    return Any[name, dtype, tensor isa Array ? tensor : copyto!(Array{eltype(tensor)}(undef, size(tensor)), tensor)]
end
