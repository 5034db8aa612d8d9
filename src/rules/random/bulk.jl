# Random fills contiguous memory with raw 64-bit outputs: whole blocks from eight generators that it forks, taking one
# output from each in turn, and the rest from the generator itself.

const FORKS = 8
const FORK_MULTIPLIERS = (0x02011ce34bce797f, 0x5a94851fb48a6e05, 0x3688cf5d48899fa7, 0x867b4bb4c42e5661)

const Contiguous{T} = Base.MutableDenseArrayType{T}
const UniformSampler{T} = SamplerTrivial{Random.CloseOpen01{T}}

@rule Random.rand!(rng::AnyXoshiro, dest::Contiguous{T}, ::SamplerType{T}) where {T<:Union{Bool,Base.BitInteger}} =
    fill_in_bulk!(rng, dest)

@rule Random.rand!(rng::AnyXoshiro, dest::Contiguous{T}, ::UniformSampler{T}) where {T<:IEEEFloat} =
    fill_in_bulk!(rng, dest)

function fill_in_bulk!(rng::AnyXoshiro, dest::AbstractArray{T}) where {T}
    block = T === Bool ? 64 * FORKS : 8 * FORKS ÷ sizeof(T)
    shortest = T === Bool ? 640 : block
    n = length(dest)
    most = size_bounds((n,)) === nothing ? static(n, "the size of an array") : Primitives.upper_bound(n)
    forked = n >= shortest ? n - n % block : 0
    if most >= shortest && forked > 0
        values = draw_blocks(T, fork!(rng), most ÷ block)
        each_index(I -> (@inbounds dest[I[1]] = values[I[1]]), (Base.OneTo(forked),))
    end
    rest = max(min(n - forked, shortest - 1), 0)  # states its bounds
    outputs = next_outputs!(rng, outputs_needed(T, rest))
    each_index(I -> (@inbounds dest[forked + I[1]] = element_of(T, outputs, I[1] - 1, rest)), (Base.OneTo(rest),))
    return dest
end

"The generator's next `n` outputs. A few stay scalar code, which keeps a loop around them scalar too."
function next_outputs!(rng::AnyXoshiro, n::Int)::Vector{UInt64}
    if !is_static(n) || n <= 12
        outputs = Vector{UInt64}(undef, n)
        for i in 1:n
            @inbounds outputs[i] = rand(rng, UInt64)
        end
        return outputs
    end
    a, b, c, d = Random.getstate(rng)
    state = reshape([a, b, c, d], 1, 4)
    drawn = random_draw!(Matrix{UInt64}(undef, 1, n), state)
    random_skip!(state, n)
    Random.setstate!(rng, (state[1], state[2], state[3], state[4], nothing))
    return vec(drawn)
end

"The states of the forks, one in each row."
function fork!(rng::AnyXoshiro)::Matrix{UInt64}
    outputs, multipliers = next_outputs!(rng, 4 * FORKS), collect(FORK_MULTIPLIERS)
    return tabulate(I -> @inbounds(multipliers[I[2]] * outputs[I[1] + FORKS * (I[2] - 1)]), UInt64, (FORKS, 4))
end

function draw_blocks(::Type{T}, forks::Matrix{UInt64}, blocks::Int)::Array{T} where {T<:Machine}
    return random_draw!(Matrix{T}(undef, 8 * FORKS ÷ sizeof(T), blocks), forks)
end

function draw_blocks(::Type{Float16}, forks::Matrix{UInt64}, blocks::Int)::Array{Float16}
    return map(bits -> Random._uint2float(bits, Float16), draw_blocks(UInt16, forks, blocks))
end

function draw_blocks(::Type{T}, forks::Matrix{UInt64}, blocks::Int)::Array{T} where {T<:Wide}
    halves = draw_blocks(UInt64, forks, blocks)
    return tabulate(I -> @inbounds(from_words(T, halves[2I[1] - 1], halves[2I[1]])), T, (length(halves) ÷ 2,))
end

# A block is the lowest bit of each of its bytes, then the next bit of each, and so on.
function draw_blocks(::Type{Bool}, forks::Matrix{UInt64}, blocks::Int)::Array{Bool}
    bytes = draw_blocks(UInt8, forks, blocks)
    return tabulate(I -> isodd(@inbounds(bytes[I[1], I[3]]) >> ((I[2] - 1) % UInt8)), Bool, (8 * FORKS, 8, blocks))
end

outputs_needed(::Type{T}, n::Int) where {T} = (n * sizeof(T) + 7) >> 3

# Bools come in groups of eight, and an output serves eight groups. A last, short group has an output of its own.
outputs_needed(::Type{Bool}, n::Int)::Int = (n >> 3 + 7) >> 3 + (n & 7 != 0)

"Element `i`, counted from 0, of the `n` that `outputs` hold."
function element_of(::Type{T}, outputs::Vector{UInt64}, i::Int, ::Int)::T where {T}
    T <: Wide && return @inbounds from_words(T, outputs[2i + 1], outputs[2i + 2])
    byte = i * sizeof(T)
    bits = @inbounds(outputs[byte >> 3 + 1]) >> (8 * (byte & 7) % UInt)
    return T <: IEEEFloat ? Random._uint2float(bits % Base.uinttype(T), T) : bits % T
end

function element_of(::Type{Bool}, outputs::Vector{UInt64}, i::Int, n::Int)::Bool
    group = i >> 3
    output, plane = group < n >> 3 ? (group >> 3 + 1, group & 7) : (length(outputs), 0)
    return isodd(@inbounds(outputs[output]) >> ((8 * (i & 7) + plane) % UInt))
end
