# Where Base reaches below Memory, to pointers and C.

"An array whose size is known only at run time is as large as its static bound, if that is at most this."
const MAX_CAPACITY = 2^24

@rule Core function (A::Type{Array{T,N}})(::UndefInitializer, dims::Vararg{Int,N}) where {T,N}
    is_static(dims) && return original(A, undef, dims...)
    bounds = size_bounds(dims)
    is_open = bounds === nothing && can_have_room(T) && has_open_size(dims)
    bounds !== nothing || is_open || return A(undef, with_bounds(dims)...)
    all(>=(0), dims) || throw(ArgumentError("invalid Array dimensions"))
    is_open && return open_array(A, dims)
    array = original(A, undef, bounds...)
    setfield!(array, :size, dims)
    return array
end

@rule function Base.unsafe_copyto!(dest::MemoryRef{T}, src::MemoryRef{T}, n::Int) where {T}
    is_static(n) && !is_pooled(dest.mem) && !is_pooled(src.mem) && return Primitives.copy_elements!(dest, src, n)
    most = (min(n, length(dest.mem), length(src.mem)),)
    move(i::Int) = @inbounds memoryref(dest, i)[] = memoryref(src, i)[]
    isbitstype(T) && is_certain(dest.mem !== src.mem) && in_masked_lanes(move, most, view_bounds(most)) && return dest
    backwards = dest.mem === src.mem && Core.memoryrefoffset(dest) > Core.memoryrefoffset(src)
    for k in 0:(n - 1)
        i = backwards ? n - 1 - k : k
        from = shifted(src, i)
        Core.memoryref_isassigned(from, :not_atomic, false) || continue
        Core.memoryrefset!(shifted(dest, i), Core.memoryrefget(from, :not_atomic, false), :not_atomic, false)
    end
    return dest
end

"The place so many elements further on, whether or not there is one."
shifted(ref::MemoryRef, count::Int) = Core.memoryrefnew(ref, count + 1, false)

@rule function Base.unsafe_copyto!(dest::Memory{T}, to::Integer, src::Memory{T}, from::Integer, n::Integer) where {T}
    n == 0 || unsafe_copyto!(memoryref(dest, to), memoryref(src, from), Int(n))
    return dest
end

@rule function Base.unsafe_copyto!(dest::Memory, to::Integer, src::Memory, from::Integer, n::Integer)
    each_index(I -> (@inbounds dest[to + I[1] - 1] = src[from + I[1] - 1]), (Base.OneTo(n),))
    return dest
end

@rule Base.copy(memory::Memory) = copyto!(similar(memory), memory)

# Base's own would lose a size's bound, and would fill a Memory before it had an owner.
@rule function Base.copy(x::Array)
    return is_static(size(x)) && !is_pooled(x.ref.mem) ? original(copy, x) : copyto!(similar(x), x)
end

# Base asks whether the bytes belong to a String.
@rule Base.array_new_memory(::Memory{UInt8}, n::Int) = Memory{UInt8}(undef, n)

@rule Base.sizehint!(v::Vector, ::Integer) = v

# Forgetting an element only helps the collector.
@rule Base._unsetindex!(ref::MemoryRef) = ref

# Base tells arrays apart by their addresses, or by `objectid` if it knows no better.
const GENERIC_DATAIDS = which(Base.dataids, Tuple{AbstractArray})

@rule function Base.dataids(x::AbstractArray)
    is_leaf = x isa Memory || which(Base.dataids, Tuple{typeof(x)}) === GENERIC_DATAIDS
    return is_leaf ? (identity_hash(x),) : original(Base.dataids, x)
end

function identity_hash(x::Any)::UInt
    is_static(x) && return objectid(x)
    ismutable(x) && return Primitives.storage_id(x) % UInt
    parts = ntuple(i -> isdefined(x, i) ? identity_hash(getfield(x, i)) : UInt(0), nfields(x))
    return foldl(hash, parts; init = objectid(typeof(x)))
end

# Two views are compared index by index only if this holds, and are otherwise taken to overlap.
@rule Base._parentsmatch(a::AbstractArray, b::AbstractArray) = a === b
@rule Base._parentsmatch(a::Array, b::Array) = a.ref === b.ref && size(a) == size(b)

@rule function Base.fill!(dest::Union{Array,Memory,SubArray,BitArray}, x::Any)
    element = convert(eltype(dest), x)
    return tabulate!(Returns(element), dest)
end

@rule function Base.:(==)(a::Array{T}, b::Array{T}) where {T<:Base.BitInteger}
    return size(a) == size(b) && all(a .== b)
end

# An exception must not keep an array's contents alive: a loop would have to carry them.
@rule Base.throw_boundserror(collection::Any, index::Any) = throw(BoundsError(outline(collection), index))

# Base searches bytes with C's `memchr`.
const Bytes = StridedArray{<:Union{Int8,UInt8}}

@rule function Base._search(bytes::Bytes, sought::Union{Int8,UInt8}, from::Integer)
    1 <= from <= length(bytes) + 1 || throw(BoundsError(Primitives.outline(bytes), from))
    return findnext(i -> @inbounds(bytes[i]) % UInt8 == sought % UInt8, Base.OneTo(length(bytes)), Int(from))
end

@rule function Base._rsearch(bytes::Bytes, sought::Union{Int8,UInt8}, from::Integer)
    0 <= from <= length(bytes) + 1 || throw(BoundsError(Primitives.outline(bytes), from))
    from > length(bytes) && return nothing
    return findprev(i -> @inbounds(bytes[i]) % UInt8 == sought % UInt8, Base.OneTo(length(bytes)), Int(from))
end
