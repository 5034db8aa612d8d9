# Reading a model's weights and settings, with a message for each that is missing or does not fit.

using Offload

"The tensors of a safetensors file, as Float32 and with their dimensions reversed."
struct Weights
    path::String
    tensors::Dict{String,Array}
end

"`prefix` is dropped from the names that have it."
function Weights(path::String; prefix::String = "")
    tensors = Offload.load_safetensors(path; reversed = true, float = Float32)
    return Weights(path, Dict(chopprefix(name, prefix) => tensor for (name, tensor) in tensors))
end

"How many of `list.0`, `list.1` and so on begin the name of a tensor."
function count_numbered(weights::Weights, list::String)::Int
    names = keys(weights.tensors)
    return first(i for i in Iterators.countfrom(0) if !any(startswith("$list.$i."), names))
end

"The tensor `name`, which must have the size `dims`. A `:` stands for any length but zero."
function tensor(weights::Weights, name::String, dims::Vararg{Union{Int,Colon},N})::Array{Float32,N} where {N}
    mismatch(problem::String) = throw(ArgumentError("$(weights.path) does not fit this model: $problem"))
    haskey(weights.tensors, name) || mismatch("it has no tensor $name")
    found = weights.tensors[name]
    eltype(found) === Float32 || mismatch("$name holds $(eltype(found)), not floats")
    if ndims(found) != N || !all(map((want, got) -> want === (:) ? got > 0 : got == want, dims, size(found)))
        shape(dims::Tuple) = join((d === (:) ? "any" : d for d in reverse(dims)), "×")
        mismatch("$name is $(shape(size(found))), and should be $(shape(dims))")
    end
    return found
end

"The members of a JSON object whose values are strings or numbers, at any depth, with those values as text."
function json_scalars(path::String)::Dict{String,String}
    object = Offload.read_json(path)
    object isa Dict || throw(ArgumentError("$path is damaged: it is not a JSON object"))
    return add_scalars!(Dict{String,String}(), object)
end

# An outer member hides an inner one of the same name.
function add_scalars!(members::Dict{String,String}, object::Dict)::Dict{String,String}
    foreach(value -> value isa Dict && add_scalars!(members, value), values(object))
    return merge!(members, Dict(key => string(value) for (key, value) in object if value isa Union{String,Real}))
end
