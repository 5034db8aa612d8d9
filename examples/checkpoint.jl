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

"""
The members of a JSON file whose values are strings or numbers, at any depth, with those values as text. That is all
that the examples need of JSON, which Julia's standard library does not read.
"""
function json_scalars(path::String)::Dict{String,String}
    text = read(path, String)
    is_object = isvalid(text) && startswith(lstrip(text), '{') && endswith(rstrip(text), '}')
    is_object || throw(ArgumentError("$path is damaged: it is not a JSON object"))
    unquoted(literal::AbstractString) = unescape_string(replace(literal, r"\\\\(*SKIP)(*FAIL)|\\/" => "/"))
    members = Dict{String,String}()
    # Every string is matched, so that no match starts within one.
    for (key, string, number) in eachmatch(r"\"((?:[^\"\\]|\\.)*+)\"(?:\s*:\s*(?:\"((?1))\"|(-?\d[\d.eE+-]*)))?", text)
        value = something(string, number, missing)
        ismissing(value) || (members[unquoted(key)] = unquoted(value))
    end
    return members
end
