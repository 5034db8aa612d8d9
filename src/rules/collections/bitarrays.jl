# A BitArray keeps Julia's layout. Bits that are packed and then read are never packed in the compiled program.

@rule function Base.unsafe_bitgetindex(chunks::Vector{UInt64}, i::Int)
    (is_static(i) || !is_static(size(chunks))) && return original(Base.unsafe_bitgetindex, chunks, i)
    return Primitives.read_bit(chunks, i)
end

@rule function Base._copyto_bitarray!(dest::BitArray, src::AbstractArray)
    element(I::CartesianIndex) = @inbounds src[I]
    axes(dest) == axes(src) && !may_read(element, dest) || return original(Base._copyto_bitarray!, dest, src)
    return tabulate!(element, dest)
end
