# A BitArray keeps Julia's layout. Bits that are packed and then read are never packed in the compiled program.

@rule function Base.unsafe_bitgetindex(chunks::Vector{UInt64}, i::Int)
    return is_static(i) || !is_static(size(chunks)) ? original(Base.unsafe_bitgetindex, chunks, i) : Primitives.read_bit(chunks, i)
end

@rule function Base._copyto_bitarray!(dest::BitArray, src::AbstractArray)
    return axes(dest) == axes(src) ? tabulate!(I -> @inbounds(src[I]), dest) : original(Base._copyto_bitarray!, dest, src)
end
