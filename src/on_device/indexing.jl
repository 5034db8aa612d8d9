# The size and the elements of an array on the device.

function Base.size(d::DeviceArray{T,N,A})::Dims{N} where {T,N,A}
    return A <: Array || has_plain_size(A) ? size(unwrap(d)) : eagerly(size, d)
end

Base.IndexStyle(::Type{DeviceArray{T,N,A}}) where {T,N,A} = IndexStyle(A)

# Some arrays, such as a `Diagonal`, have fields that are part of their interface.
Base.propertynames(::DeviceArray{T,N,A}) where {T,N,A} = A <: Array ? () : fieldnames(A)

function Base.getproperty(d::DeviceArray, name::Symbol)
    return name in propertynames(d) ? exposed(getfield(unwrap(d), name)) : throw(FieldError(typeof(d), name))
end

const ScalarIndex = Union{Integer,CartesianIndex}

function Base.getindex(d::DeviceArray, indices::Any...)
    all(index -> index isa ScalarIndex, indices) && count_scalar_access()
    return eagerly_at(getindex, (d,), indices)
end

function Base.setindex!(d::DeviceArray, value::Any, indices::Any...)
    all(index -> index isa ScalarIndex, indices) && count_scalar_access()
    eagerly_at(setindex!, (d, value), indices)
    return d
end

Base.view(d::DeviceArray, indices::Vararg{Any,N}) where {N} = eagerly_at(view, (d,), indices)

# A few accesses are a look at a result. More in a row are a loop, which would be thousands of times slower than it
# seems: each is a call to the device.
const MOST_SCALAR_ACCESSES = 64

function count_scalar_access()::Nothing
    storage = task_local_storage()
    # GPUArraysCore's `@allowscalar` sets this.
    Symbol(get(storage, :ScalarIndexing, nothing)) === :ScalarAllowed && return nothing
    executions = stats().executions
    before, count = get(storage, :offload_scalar_accesses, (0, 0))::NTuple{2,Int}
    count = executions <= before + 1 ? count + 1 : 1
    storage[:offload_scalar_accesses] = (executions, count > MOST_SCALAR_ACCESSES ? 0 : count)
    count <= MOST_SCALAR_ACCESSES && return nothing
    throw(ArgumentError(
        "scalar indexing of an array on the device: the host is going through its elements one by one, which is very " *
        "slow. Run the loop, or the function that has it, with @offload; or fetch the array with to_host or Array.",
    ))
end

Base.Array{T,N}(d::DeviceArray{<:Any,N}) where {T,N} = convert(Array{T,N}, to_host(d))
Base.collect(d::DeviceArray)::Array = Array(d)
Base.copyto!(to::Array, from::DeviceArray) = copyto!(to, to_host(from))
Base.hash(d::DeviceArray, seed::UInt)::UInt = hash(to_host(d), seed)

function copy_elements!(to::DeviceArray{T,N,A}, from::AbstractArray) where {T,N,A}
    length(to) >= length(from) || throw(BoundsError(to, eachindex(from)))
    # A package's array, such as a one-hot matrix, may have no way to set an element, but its fields can be copied.
    is_upload = A <: Array ? from isa Array : from isa A && !is_library(parentmodule(A))
    is_upload && size(to) == size(from) ? overwrite!(to, from) : eagerly(copyto!, to, from)
    return to
end

Base.copyto!(to::DeviceArray, from::AbstractArray) = copy_elements!(to, from)
Base.copyto!(to::DeviceMatrix, from::LinearAlgebra.AdjOrTransAbsMat) = copy_elements!(to, from)
