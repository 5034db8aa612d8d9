"""
    Offload.OnDevice{T}

A `T` whose arrays are on the device; see [`to_device`](@ref). Compiled code sees the `T`, and updates it in place.

On the host it has `size`, `eltype` and `copyto!` from a host value, its fields and tuple items are further `OnDevice`s,
and calling it offloads the call. For anything else, use [`to_host`](@ref) or [`@offload`](@ref).
"""
struct OnDevice{T}
    # The value and the `SEAL`. Its arrays are stand-ins, whose elements mean nothing: see core/julia/device.h. A
    # SimpleVector has no fields, so code that walks over any object's fields does not reach them.
    contents::Core.SimpleVector

    OnDevice{T}(value::T) where {T} = new{T}(Core.svec(value, SEAL))
end

OnDevice(value::T) where {T} = OnDevice{T}(value)

"A serializer that gets at the stand-ins all the same makes a copy of this too, which gives its work away."
const SEAL = Ref(0)

function unwrap(d::OnDevice{T})::T where {T}
    contents = getfield(d, :contents)
    length(contents) == 2 && contents[2] === SEAL && return contents[1]
    throw(ArgumentError("this OnDevice was stored by a package that cannot read the device, so its arrays are lost: " *
                        "store `to_host` of it, or use Serialization"))
end

"A part of an `OnDevice`, which may have been one already."
as_on_device(x::Any)::OnDevice = x isa OnDevice ? x : OnDevice(x)

"The type that compiled code sees for a `T`: the same, with `S` in place of each `OnDevice{S}`."
function unwrapped_type(@nospecialize(T::Any))
    T isa DataType || return T
    T <: OnDevice && return unwrapped_type(T.parameters[1])
    parameters = Any[]
    for i in 1:length(T.parameters)
        push!(parameters, unwrapped_type(T.parameters[i]))
    end
    Core.svec(parameters...) === T.parameters && return T
    return Core.apply_type(T.name.wrapper, parameters...)
end

const REMEDY = "use to_host, or run the code with @offload"

function host_only(operation::String)
    throw(ArgumentError("$operation an OnDevice is not possible on the host: $REMEDY"))
end

"Whether `T` and the array types within it are Julia's own, none of which reads an element to find its size."
function has_plain_size(@nospecialize(T::Any))::Bool
    T isa DataType && T <: Union{AbstractArray,Tuple} && !(T <: Array) || return true
    return is_library(parentmodule(T)) && all(has_plain_size, T.parameters)
end

measure(f::Function, d::OnDevice{T}) where {T} = T <: Array || has_plain_size(T) ? f(unwrap(d)) : offload(f)(d)

Base.size(d::OnDevice{<:AbstractArray}) = measure(size, d)
Base.size(d::OnDevice{<:AbstractArray}, dim::Integer) = size(CartesianIndices(size(d)), dim)
Base.ndims(::OnDevice{<:AbstractArray{<:Any,N}}) where {N} = N
Base.length(d::OnDevice{<:AbstractArray}) = prod(size(d))
Base.length(d::OnDevice{<:Union{Tuple,NamedTuple}}) = length(unwrap(d))
Base.eltype(::Type{OnDevice{T}}) where {T} = eltype(T)

Base.propertynames(d::OnDevice) = unwrap(d) isa Array ? () : fieldnames(typeof(unwrap(d)))

function Base.getproperty(d::OnDevice, name::Symbol)
    unwrap(d) isa Array && host_only("reading a field of")
    return as_on_device(getfield(unwrap(d), name))
end

Base.setproperty!(::OnDevice, ::Symbol, ::Any) = host_only("assigning to")
Base.setindex!(::OnDevice, ::Any, ::Any...) = host_only("assigning to")

Base.getindex(::OnDevice, ::Any...) = host_only("indexing")
Base.getindex(d::OnDevice{<:Union{Tuple,NamedTuple}}, key::Union{Integer,Symbol}) = as_on_device(unwrap(d)[key])
Base.firstindex(d::OnDevice{<:Union{Tuple,NamedTuple}}) = 1
Base.lastindex(d::OnDevice{<:Union{Tuple,NamedTuple}}) = length(d)

Base.iterate(::OnDevice, ::Int = 1) = host_only("iterating over")
Base.iterate(d::OnDevice{<:Union{Tuple,NamedTuple}}, i::Int = 1) = i > length(d) ? nothing : (d[i], i + 1)
Base.Broadcast.broadcastable(::OnDevice) = host_only("broadcasting over")
Base.Broadcast.materialize!(::OnDevice, ::Base.Broadcast.Broadcasted) = host_only("broadcasting into")

# The fallback would compare identities, and quietly say false. Those are still right for the keys of a dictionary.
const Comparable = Union{AbstractArray,Number,Tuple,NamedTuple,AbstractDict}
Base.:(==)(::OnDevice, ::Union{OnDevice,Comparable}) = host_only("comparing")
Base.:(==)(::Comparable, ::OnDevice) = host_only("comparing")
Base.isequal(a::OnDevice, b::OnDevice) = a === b

function Base.show(io::IO, d::OnDevice{T}) where {T}
    print(io, "OnDevice(")
    T <: AbstractArray && has_plain_size(T) && print(io, Base.dims2string(size(d)), " ")
    print(io, T, ")")
end

function Base.dump(io::IOContext, d::OnDevice, depth::Int, indent::Any)
    print(io, "OnDevice ")
    return dump(io, to_host(d), depth, indent)
end

"Adds to a `MethodError` on an `OnDevice` what to do instead."
function hint_at_to_host(io::IO, error::MethodError, ::Any, ::Any)::Nothing
    any(argument -> argument isa OnDevice, error.args) || return nothing
    print(io, "\nAn OnDevice cannot be computed with on the host: ", REMEDY, ".")
    return nothing
end
