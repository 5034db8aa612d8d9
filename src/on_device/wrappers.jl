# The types that hold a value whose arrays are on the device.
#
# Each has the value and the `SEAL` in a SimpleVector. The value's arrays are stand-ins, whose elements mean nothing:
# see core/julia/device.h. A SimpleVector has no fields, so code that walks over an object's fields does not reach them.

"An [`Offload.OnDevice`](@ref) that is an array of plain data. `A` is the type that compiled code sees."
struct DeviceArray{T,N,A<:AbstractArray{T,N}} <: AbstractArray{T,N}
    contents::Core.SimpleVector

    DeviceArray{T,N,A}(value::A) where {T,N,A<:AbstractArray{T,N}} = new{T,N,A}(Core.svec(value, SEAL))
end

"Any other [`Offload.OnDevice`](@ref), such as a model."
struct DeviceValue{T}
    contents::Core.SimpleVector

    DeviceValue{T}(value::T) where {T} = new{T}(Core.svec(value, SEAL))
end

"""
    Offload.OnDevice{T}

A `T` whose arrays are on the device; see [`to_device`](@ref). Compiled code sees the `T`, and updates it in place.

If `T` is an array of plain data, this is an `AbstractArray` whose broadcasts, reductions, products, slices and copies
run on the device. Any other has the fields and items of its value, and calling it offloads the call.
"""
const OnDevice{T} = Union{DeviceValue{T},DeviceArray{<:Any,<:Any,T}}

const DeviceVector{T} = DeviceArray{T,1}
const DeviceMatrix{T} = DeviceArray{T,2}

on_device(x::DeviceValue) = x
on_device(x::T) where {T} = DeviceValue{T}(x)
on_device(x::A) where {T,N,A<:AbstractArray{T,N}} = isbitstype(T) ? DeviceArray{T,N,A}(x) : DeviceValue{A}(x)
on_device(x::DeviceArray{T,N}) where {T,N} = x

"A part of an `OnDevice`, or a result. Only what holds arrays needs a wrapper."
exposed(@nospecialize(x::Any)) = any_array(Returns(true), x) ? on_device(x) : x
# Compiled for each type of array, since working out the wrapper's type in each call takes as long as a small program.
@noinline exposed(x::Array) = isbitstype(eltype(x)) || any_array(Returns(true), x) ? on_device(x) : x

"A serializer that gets at the stand-ins all the same makes a copy of this too, which gives its work away."
const SEAL = Ref(0)

held_type(::Type{DeviceValue{T}}) where {T} = T
held_type(::Type{DeviceArray{T,N,A}}) where {T,N,A} = A

function unwrap(d::OnDevice)
    contents = getfield(d, :contents)
    length(contents) == 2 && contents[2] === SEAL && return contents[1]::held_type(typeof(d))
    throw(ArgumentError("this OnDevice was stored by a package that cannot read the device, so its arrays are lost: " *
                        "store `to_host` of it, or use Serialization, JLD2 or BSON"))
end

"The type that compiled code sees for a `T`: the same, with `S` in place of each `OnDevice{S}`."
function unwrapped_type(@nospecialize(T::Any))
    T isa DataType || return T
    is_wrapper = T.name === Base.typename(DeviceArray) || T.name === Base.typename(DeviceValue)
    is_wrapper && return unwrapped_type(T.parameters[end])
    parameters = Any[]
    for i in 1:length(T.parameters)
        push!(parameters, unwrapped_type(T.parameters[i]))
    end
    Core.svec(parameters...) === T.parameters && return T
    return Core.apply_type(T.name.wrapper, parameters...)
end

"Whether `T` and the array types within it are Julia's own, none of which reads an element to find its size."
function has_plain_size(@nospecialize(T::Any))::Bool
    T isa DataType && T <: Union{AbstractArray,Tuple} && !(T <: Array) || return true
    return is_library(parentmodule(T)) && all(has_plain_size, T.parameters)
end

function Base.dump(io::IOContext, d::OnDevice, depth::Int, indent::Any)
    print(io, "OnDevice ")
    return dump(io, to_host(d), depth, indent)
end
