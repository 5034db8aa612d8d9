# dSFMT-19937, the C library behind MersenneTwister. It is from Saito and Matsumoto, "A PRNG specialized in double
# precision floating point numbers using an affine transition" (2009).
#
# The state is the last `DSFMT_FLOATS` outputs, which are the bits of floats in [1, 2), and then two words that are
# called the lung. Random keeps it as Int32s. These are all plain loops, which cost nothing where they are skipped.

const DSFMT_FLOATS = 382
const DSFMT_LAG = 234
const DSFMT_MASKS = (0x000ffafffffffb3f, 0x000ffdfffc90fffd)
const DSFMT_FIXED_POINT = (0x90014964b32f4329, 0x3b8d12ac548a7c7a)
const DSFMT_PARITY = (0x3d84e1ac0dc82880, 0x0000000000000001)

state_word(state::Vector{Int32}, i::Int)::UInt64 = @inbounds UInt64(state[2i] % UInt32) << 32 | state[2i - 1] % UInt32

function set_state_word!(state::Vector{Int32}, i::Int, word::UInt64)::Nothing
    @inbounds state[2i - 1], state[2i] = word % Int32, (word >> 32) % Int32
    return nothing
end

"The array that it is from may have had a derivative before it was filled."
bits_of(output::Float64)::UInt64 = reinterpret(UInt64, Primitives.detach(output))

lung_of(state::Vector{Int32})::NTuple{2,UInt64} = map(k -> state_word(state, DSFMT_FLOATS + k), (1, 2))

"Store the next `n` outputs at the start of `dest`. `n` is even, and at least `DSFMT_FLOATS`."
function twist!(dest::Array{Float64}, state::Vector{Int32}, n::Int)::Nothing
    # Position `i` in the old state followed by the new outputs.
    word(i::Int) = i <= DSFMT_FLOATS ? state_word(state, i) : bits_of(@inbounds dest[i - DSFMT_FLOATS])
    lung = lung_of(state)
    for pair in 1:(n >> 1)
        places = (2pair - 1, 2pair)
        oldest = map(word, places)
        lagged = map(word, places .+ DSFMT_LAG)
        lung = map((x, y, other) -> xor(x << 19, y, bitrotate(other, 32)), oldest, lagged, reverse(lung))
        outputs = map((x, own, mask) -> reinterpret(Float64, xor(x, own >> 12, own & mask)), oldest, lung, DSFMT_MASKS)
        @inbounds dest[places[1]], dest[places[2]] = outputs
    end
    for i in 1:(DSFMT_FLOATS + 2)
        set_state_word!(state, i, i <= DSFMT_FLOATS ? word(n + i) : ifelse(isodd(i), lung...))
    end
    return nothing
end

"The state that a `key` of at most 767 words seeds."
function dsfmt_state(key::Vector{UInt32})::Vector{Int32}
    count = 2 * (DSFMT_FLOATS + 2)
    words = fill(0x8b8b8b8b, count)
    around(i::Int) = map(offset -> mod(i + offset, count) + 1, (0, -1, (count - 11) ÷ 2, (count - 11) ÷ 2 + 11))
    scrambled(x::UInt32, factor::UInt32) = xor(x, x >> 27) * factor
    @inbounds for i in 0:(count - 1)
        here, before, middle, beyond = around(i)
        x = scrambled(xor(words[here], words[middle], words[before]), UInt32(1664525))
        words[middle] += x
        words[here] = x += (i == 0 ? length(key) : i <= length(key) ? i + key[i] : i) % UInt32
        words[beyond] += x
    end
    @inbounds for i in 0:(count - 1)
        here, before, middle, beyond = around(i)
        x = scrambled(words[here] + words[middle] + words[before], UInt32(1566083941))
        words[middle] ⊻= x
        words[here] = x -= i % UInt32
        words[beyond] ⊻= x
    end
    # Every other word has a float's exponent.
    settled(i::Int, word::UInt32) = ifelse(iseven(i) & (i <= 2 * DSFMT_FLOATS), word & 0x000fffff | 0x3ff00000, word)
    state = map((i, word) -> settled(i, word) % Int32, 1:count, words)
    # The period is a multiple of 2^19937 - 1 if this parity is odd.
    parity = count_ones(xor((xor.(lung_of(state), DSFMT_FIXED_POINT) .& DSFMT_PARITY)...))
    state[count - 1] ⊻= Int32(iseven(parity))
    return vcat(state, Int32[DSFMT_FLOATS, 0])
end
