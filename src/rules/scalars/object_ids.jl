# `objectid` of plain data, by which Base hashes a struct. These are the steps of Julia's runtime.

@rule function Base.objectid(x::Any)
    is_static(x) || !isbits(x) ? original(objectid, x) : bits_id(x, UInt(typeof(x).hash % UInt32))
end

function bits_id(x::T, seed::UInt)::UInt where {T}
    sizeof(T) == 0 && return ~seed
    is_unpadded(T) && return hash_bytes(x) ⊻ seed
    return foldl((h, id) -> Base.hash_64_64(h ⊻ bswap(id)), ntuple(i -> bits_id(getfield(x, i), UInt(0)), nfields(x));
                 init = seed)
end

Base.@assume_effects :foldable is_unpadded(T::DataType)::Bool = !Base.datatype_haspadding(T)

function hash_bytes(x::T)::UInt where {T}
    sizeof(T) == 1 && return Base.hash_32_32(reinterpret(Int8, x) % UInt32)
    sizeof(T) == 2 && return Base.hash_32_32(UInt32(reinterpret(UInt16, x)))
    sizeof(T) == 4 && return Base.hash_32_32(reinterpret(UInt32, x))
    sizeof(T) == 8 && return Base.hash_64_64(reinterpret(UInt64, x))
    spare = ntuple(Returns(0x00), 16 - sizeof(T) % 16)
    bytes = (reinterpret(NTuple{sizeof(T),UInt8}, x)..., spare...)
    return murmur3(reinterpret(NTuple{length(bytes) ÷ 16,NTuple{2,UInt64}}, bytes), sizeof(T), UInt64(0xcafe8881))
end

"The second half of Austin Appleby's 128-bit MurmurHash3. The last block is the tail, which is filled up with zeros."
function murmur3(blocks::Tuple, bytes::Int, seed::UInt64)::UInt64
    scrambled((low, high)::NTuple{2,UInt64}) = bitrotate(low * MURMUR[1], 31) * MURMUR[2],
                                               bitrotate(high * MURMUR[2], 33) * MURMUR[1]
    state = foldl(map(scrambled, Base.front(blocks)); init = (seed, seed)) do (first, second), (low, high)
        first = 5 * (bitrotate(first ⊻ low, 27) + second) + 0x52dce729
        return first, 5 * (bitrotate(second ⊻ high, 31) + first) + 0x38495ab5
    end
    a, b = map((half, tail) -> half ⊻ tail ⊻ UInt64(bytes), state, scrambled(last(blocks)))
    return avalanche(a + b) + 2 * avalanche(a + 2b)
end

const MURMUR = (0x87c37b91114253d5, 0x4cf5ad432745937f)

function avalanche(x::UInt64)::UInt64
    x = foldl((y, factor) -> (y ⊻ y >> 33) * factor, (0xff51afd7ed558ccd, 0xc4ceb9fe1a85ec53); init = x)
    return x ⊻ x >> 33
end
