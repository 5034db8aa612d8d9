# An array that is one mutable tuple, as StaticArrays' `MArray` is, has no way to change an element but through its own
# address. Such a pointer never leaves that object, so it is kept as the object.

"What compiled code has in place of a `Ptr{T}` to the start of `object`."
struct ObjectPointer{T,O}
    object::O
end

function is_mutable_tuple(::Type{T})::Bool where {T}
    return T <: AbstractArray && ismutabletype(T) && fieldcount(T) == 1 && isbitstype(eltype(T)) &&
           fieldtype(T, 1) <: Tuple{Vararg{eltype(T)}}
end

@rule function Base.pointer_from_objref(x::AbstractArray)
    return is_mutable_tuple(typeof(x)) ? ObjectPointer{Nothing,typeof(x)}(x) : original(pointer_from_objref, x)
end

function Base.unsafe_convert(::Type{Ptr{T}}, p::ObjectPointer{<:Any,O}) where {T,O}
    return T === eltype(O) ? ObjectPointer{T,O}(p.object) : original(pointer_from_objref, p.object)
end

Base.unsafe_load(p::ObjectPointer{T,<:AbstractArray{T}}, i::Integer = 1) where {T} =
    getfield(getfield(p.object, 1), Int(i), false)

function Base.unsafe_store!(p::ObjectPointer{T,<:AbstractArray{T}}, value::Any, i::Integer = 1) where {T}
    old, new = getfield(p.object, 1), convert(T, value)
    setfield!(p.object, 1, ntuple(k -> ifelse(k == i, new, getfield(old, k)), Val(length(old))))
    return p
end

# Anything else needs the address itself, and is refused.
Base.:+(p::ObjectPointer, ::Integer) = original(pointer_from_objref, p.object)
(::Type{<:Union{Ptr,Int,UInt}})(p::ObjectPointer) = original(pointer_from_objref, p.object)
