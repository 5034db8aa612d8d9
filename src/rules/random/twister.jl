# MersenneTwister. Random's own code takes numbers from the generator's two caches. These rules seed it, refill those
# caches and fill arrays, all of which Random does through pointers.

using Random: MersenneTwister, CloseOpen01, CloseOpen12

const NO_JUMP = big(0)

@folds Random Random.dsfmt_get_min_array_size

@rule Random function (::Type{MersenneTwister})(seed::Any, state::Random.DSFMT_state)
    floats, integers = zeros(Random.MT_CACHE_F), zeros(UInt128, Random.MT_CACHE_I >> 4)
    return MersenneTwister(seed, state, floats, integers, Random.MT_CACHE_F, 0, 0, NO_JUMP, -1, -1)
end

copy_parts(rng::MersenneTwister, copies::Copies) = remember!(copies, rng, copy(rng))

seeded_twister(seed::Any)::Vector{Int32} = MersenneTwister(seed).state.val

function twister_state(seed::Any)::Vector{Int32}
    seed === nothing && refuse(NO_ENTROPY...)
    if is_static(seed) || !(seed isa BitInteger64)
        return deferred(Vector{Int32}, seeded_twister, static(seed, "a generator's seed"))
    end
    hash = hashed_seed(seed)
    return dsfmt_state([(hash[cld(k, 2)] >> (32 * iseven(k))) % UInt32 for k in 1:8])
end

@rule function Random.seed!(rng::MersenneTwister, seed::Any)
    copyto!(rng.state.val, twister_state(seed))
    rng.seed, rng.adv, rng.adv_jump = seed, 0, NO_JUMP
    return Random.reset_caches!(rng)
end

"Store `n` floats in [1, 2) at the start of `dest`, without touching the caches."
function generate!(dest::Array{Float64}, rng::MersenneTwister, n::Int)::Nothing
    rng.adv += n
    return twist!(dest, rng.state.val, n)
end

@rule function Random.gen_rand(rng::MersenneTwister)
    rng.adv_vals = rng.adv
    generate!(rng.vals, rng, Random.MT_CACHE_F)
    return Random.mt_setfull!(rng)
end

# A generator may be among the arguments that a gradient is taken for.
@rule Random.mt_pop!(rng::MersenneTwister) = Primitives.detach(original(Random.mt_pop!, rng))

"The bits of the `i`th pair of `floats`."
function pair_bits(floats::Array{Float64}, i::Int)::UInt128
    return @inbounds from_words(UInt128, bits_of(floats[2i - 1]), bits_of(floats[2i]))
end

# A float has 12 bits that are not random. So for every four pairs of floats there is a spare pair, which each takes a
# different part of.
spare_part(spare::UInt128, turn::Int)::UInt128 = spare << (12 * (4 - turn & 3) % UInt)

@rule function Random.mt_setfull!(rng::MersenneTwister, ::Type{<:Base.BitInteger})
    rng.adv_ints = rng.adv
    n = Random.MT_CACHE_I >> 4
    floats = Vector{Float64}(undef, 2 * (n + cld(n, 4)))
    generate!(floats, rng, length(floats))
    for i in 1:n
        @inbounds rng.ints[i] = xor(pair_bits(floats, i), spare_part(pair_bits(floats, n + (i + 3) >> 2), i - 1))
    end
    return rng.idxI = Random.MT_CACHE_I
end

"Fill `dest` with floats in [1, 2). All but the last two or three bypass the cache, if they are enough."
function fill_floats!(dest::Array{Float64}, rng::MersenneTwister)::Array{Float64}
    direct = (length(dest) - 2) & ~1
    if direct >= DSFMT_FLOATS
        generate!(dest, rng, direct)
    else
        direct = 0
        Random.reserve_1(rng)
    end
    for i in (direct + 1):length(dest)
        @inbounds dest[i] = rand(rng, CloseOpen12())
    end
    return dest
end

"The bits of `n` pairs of floats."
function next_pairs!(rng::MersenneTwister, n::Int)::Vector{UInt128}
    floats = fill_floats!(Vector{Float64}(undef, 2n), rng)
    return tabulate(I -> pair_bits(floats, I[1]), UInt128, (n,))
end

"Fill the start of `dest` with the bits of `blocks`, least significant first, and return how many elements that is."
function unpack_blocks!(dest::Array{T}, blocks::Vector{UInt128})::Int where {T}
    each = 16 ÷ sizeof(T)
    function element(i::Int)
        bits = @inbounds(blocks[i ÷ each + 1]) >> (8 * sizeof(T) * (i % each) % UInt)
        return T <: IEEEFloat ? reinterpret(T, bits % Base.uinttype(T)) : bits % T
    end
    each_index(I -> (@inbounds dest[I[1]] = element(I[1] - 1)), (Base.OneTo(each * length(blocks)),))
    return each * length(blocks)
end

whole_blocks(dest::Array)::Int = static(length(dest), "the size of an array") * sizeof(eltype(dest)) ÷ 16

@rule function Random.rand!(rng::MersenneTwister, dest::Array{Float64}, span::SamplerTrivial{<:Random.FloatInterval_64})
    fill_floats!(dest, rng)
    return span[] isa CloseOpen01 ? dest .-= 1 : dest
end

for T in (Float16, Float32)
    @eval @rule function Random.rand!(rng::MersenneTwister, dest::Array{$T}, ::SamplerTrivial{CloseOpen12{$T}})
        blocks = map(bits -> Random.mask128(xor(bits, bits << 26), $T), next_pairs!(rng, whole_blocks(dest)))
        for i in (unpack_blocks!(dest, blocks) + 1):length(dest)
            @inbounds dest[i] = rand(rng, $T) + 1
        end
        return dest
    end
end

"`n` blocks of random bits. In each round, the first fifth of those left are spare, and are then drawn again."
function next_blocks!(rng::MersenneTwister, n::Int)::Vector{UInt128}
    blocks = next_pairs!(rng, n)
    left = n
    while left >= 5
        spares, finish = left ÷ 5, left
        # Each spare serves the last four that are left, as long as those lie beyond it.
        for turn in 0:(4spares - 1)
            @inbounds blocks[finish - turn] ⊻= spare_part(blocks[turn >> 2 + 1], turn)
        end
        left -= 4spares
        copyto!(blocks, next_pairs!(rng, spares))
    end
    if left > 0
        spare = rand(rng, Random.UInt2x52Raw())
        foreach(i -> blocks[i] ⊻= spare_part(spare, 4 - i), 1:left)
    end
    return blocks
end

@rule function Random.rand!(rng::MersenneTwister, dest::Array{T}, ::SamplerType{T}) where {T<:Base.BitInteger}
    for i in (unpack_blocks!(dest, next_blocks!(rng, whole_blocks(dest))) + 1):length(dest)
        @inbounds dest[i] = rand(rng, T)
    end
    return dest
end

# A Bool is the lowest bit of a byte. Those after the last whole block share one word.
@rule function Random.rand!(rng::MersenneTwister, dest::Array{Bool}, ::SamplerType{Bool})
    if whole_blocks(dest) == 0
        done, bits = 0, rand(rng, Random.UInt52Raw())
    else
        blocks = next_pairs!(rng, whole_blocks(dest))
        word = blocks[1] % UInt64
        done, bits = unpack_blocks!(dest, map(block -> xor(block, block << 5), blocks)), xor(word, word >> 17)
    end
    for i in (done + 1):length(dest)
        @inbounds dest[i] = isodd(bits >> (i - done - 1))
    end
    return dest
end
