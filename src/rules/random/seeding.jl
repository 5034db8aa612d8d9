# Random makes a state from the SHA-256 hash of a seed, with code that reaches raw memory.

seeded_state(seed::Any)::NTuple{5,UInt64} = Random.getstate(Xoshiro(seed))

@rule function Random.seed!(rng::AnyXoshiro, seed::Any)
    seed === nothing && return original(Random.seed!, rng, seed)
    seed isa BitInteger64 && !is_static(seed) && return Random.initstate!(rng, hashed_seed(seed))
    return Random.setstate!(rng, deferred(NTuple{5,UInt64}, seeded_state, static(seed, "a generator's seed")))
end

"The hash of the seed's 32-bit digits, least significant first. A negative one is complemented, and followed by a 1."
function hashed_seed(seed::BitInteger64)::NTuple{4,UInt64}
    is_negative = signbit(seed)
    digits = ifelse(is_negative, ~seed, seed) % UInt64
    low, high = bswap(digits % UInt32), bswap((digits >> 32) % UInt32)
    ending = ifelse(is_negative, 0x01800000, 0x80000000)
    message = high == 0 ? (low, ending, high) : (low, high, ending)
    bits = (ifelse(high == 0, 32, 64) + 8 * is_negative) % UInt32
    hash = sha256_of_block((message..., ntuple(Returns(UInt32(0)), Val(12))..., bits))
    return ntuple(k -> bswap(UInt64(hash[2k - 1]) << 32 | hash[2k]), Val(4))
end

const SHA256_START = Tuple(Random.SHA.SHA2_256_initial_hash_value)
const SHA256_CONSTANTS = collect(Random.SHA.K256)

"SHA-256, as in FIPS 180-4, of a message that fills one block once it is padded."
function sha256_of_block(schedule::NTuple{16,UInt32})::NTuple{8,UInt32}
    mix(x::UInt32, i::Int, j::Int) = xor(bitrotate(x, -i), bitrotate(x, -j))
    a, b, c, d, e, f, g, h = SHA256_START
    for constant in SHA256_CONSTANTS
        first = h + xor(mix(e, 6, 11), bitrotate(e, -25)) + xor(e & f, ~e & g) + constant + schedule[1]
        second = xor(mix(a, 2, 13), bitrotate(a, -22)) + xor(a & b, a & c, b & c)
        a, b, c, d, e, f, g, h = first + second, a, b, c, d + first, e, f, g
        early, late = schedule[2], schedule[15]
        next = schedule[1] + xor(mix(early, 7, 18), early >> 3) + schedule[10] + xor(mix(late, 17, 19), late >> 10)
        schedule = (Base.tail(schedule)..., next)
    end
    return map(+, SHA256_START, (a, b, c, d, e, f, g, h))
end
