# Any other array gets successive scalar draws. Nearly all of those take one output, so every output is tried as a draw
# of its own, all at once. A loop then visits only those that needed more, with Random's own code.

"For shorter arrays, Random's loop is about as fast and compiles sooner."
const MIN_PARALLEL_DRAWS = 2048

"A generator that gives `outputs[(position + 1):last]`, and then those of `rest`. If that is `nothing`, it throws."
mutable struct Replay{Outputs,Rest} <: Random.AbstractRNG
    const outputs::Outputs
    position::Int
    const last::Int
    const rest::Rest
end

struct OutOfOutputs <: Exception end

const NumberSampler = Union{(SamplerType{T} for T in (Bool, Base.BitInteger64_types...))...,
                            (UniformSampler{T} for T in (Float16, Float32, Float64))...}
const BitsSampler = Union{SamplerTrivial{Random.UInt52{UInt64},UInt64},SamplerTrivial{Random.UInt52Raw{UInt64},UInt64}}
const RangeSampler = Union{Random.SamplerRangeNDL,Random.SamplerSimple{<:AbstractArray,<:Random.SamplerRangeNDL}}

"A Xoshiro whose next output is `output`, so that Random's methods for that type make the number from it."
giving(output::UInt64)::Xoshiro = Xoshiro(UInt64(0), UInt64(0), UInt64(0), bitrotate(output, -23), UInt64(0))

function next_output!(replay::Replay)::UInt64
    replay.position < replay.last && return @inbounds replay.outputs[replay.position += 1]
    return replay.rest === nothing ? throw(OutOfOutputs()) : rand(replay.rest, UInt64)
end

for Sampler in Base.uniontypes(Union{NumberSampler,BitsSampler})
    @eval Random.rand(replay::Replay, sampler::$Sampler) = rand(giving(next_output!(replay)), sampler)
end

"What `draw` makes of `output` alone, or `nothing` if it needs more."
function first_try(draw::Any, output::UInt64)
    try
        return draw(Replay((output,), 0, 1, nothing))
    catch
        return nothing
    end
end

"The first try of each output, and which of them failed."
function first_tries(draw::Any, ::Type{T}, outputs::Array{UInt64}) where {T}
    attempt(I::CartesianIndex) = first_try(draw, @inbounds outputs[I[1]])
    values = tabulate(I -> something(attempt(I), zero(T)), T, (length(outputs),))
    return values, tabulate!(I -> attempt(I) === nothing, BitVector(undef, length(outputs)))
end

"The position of the first failure after `at`. Every position past the end counts as one."
next_failure(failed::BitVector, at::Int)::Int = something(findnext(failed, at + 1), max(at, length(failed)) + 1)

const SCAN_BLOCK = 32

"The running totals of small whole numbers. Within columns that is a product, which compiles faster than a scan."
function running_counts(counts::Matrix{Float32})::Matrix{Int}
    triangle = tabulate(I -> I[1] >= I[2], Float32, (SCAN_BLOCK, SCAN_BLOCK))
    within = multiply!(similar(counts), triangle, counts)
    before = zeros(Int, size(counts, 2))
    for j in 2:length(before)
        @inbounds before[j] = before[j - 1] + unsafe_trunc(Int, within[end, j - 1])
    end
    return tabulate(I -> @inbounds(before[I[2]] + unsafe_trunc(Int, within[I])), Int, size(counts))
end

"The next `n` values of `draw(rng)`, which are numbers of type `T`."
function successive_draws(draw::Any, rng::AnyXoshiro, ::Type{T}, n::Int)::Vector{T} where {T}
    outputs = next_outputs!(rng, n)
    tries, failed = first_tries(draw, T, outputs)

    # A draw that takes the outputs after its own moves all later draws down, and leaves as many to make past the end.
    values, taken = vcat(tries, zeros(T, n)), zeros(Float32, SCAN_BLOCK, n ÷ SCAN_BLOCK + 1)
    at = total = 0
    while (at = next_failure(failed, at)) <= n + total
        replay = Replay(outputs, at - 1, n, rng)
        @inbounds values[at] = draw(replay)
        more = max(replay.position - at, 0)
        @inbounds taken[at - total + 1] = more
        at, total = at + more, total + more
    end
    shifts = running_counts(taken)
    return tabulate(I -> @inbounds(values[I[1] + shifts[I[1]]]), T, (n,))
end

"The next `n` values of `rand(rng, sampler)`."
function successive_draws(rng::AnyXoshiro, sampler::NumberSampler, n::Int)::Vector
    return map(output -> rand(giving(output), sampler), next_outputs!(rng, n))
end

function successive_draws(rng::AnyXoshiro, sampler::Random.SamplerRangeNDL{<:Any,T}, n::Int)::Vector{T} where {T}
    return successive_draws(source -> rand(source, sampler), rng, T, n)
end

function successive_draws(rng::AnyXoshiro, sampler::Random.SamplerSimple, n::Int)::Vector
    return @inbounds sampler[][successive_draws(rng, sampler.data, n)]
end

function successive_draws(rng::AnyXoshiro, ::SamplerType{Complex{T}}, n::Int)::Vector{Complex{T}} where {T}
    return paired(successive_draws(rng, Random.Sampler(rng, T), 2n))
end

function paired(parts::Vector{T})::Vector{Complex{T}} where {T}
    return tabulate(I -> @inbounds(complex(parts[2I[1] - 1], parts[2I[1]])), Complex{T}, (length(parts) ÷ 2,))
end

function is_worth_parallel(dest::AbstractArray)::Bool
    return is_static(size(dest)) && length(dest) >= MIN_PARALLEL_DRAWS && !Base.has_offset_axes(dest)
end

function store_draws!(dest::AbstractArray, draws::Vector)
    places = LinearIndices(size(dest))
    each_index(I -> (@inbounds dest[I] = draws[places[I]]), axes(dest))
    return dest
end

@rule function Random.rand!(rng::AnyXoshiro, dest::AbstractArray, sampler::Random.Sampler)
    is_known = sampler isa Union{NumberSampler,RangeSampler,SamplerType{<:Complex{<:Machine}}}
    is_plain = isbitstype(eltype(sampler)) && !(dest isa BitArray)
    is_known && is_plain && is_worth_parallel(dest) || return original(Random.rand!, rng, dest, sampler)
    return store_draws!(dest, successive_draws(rng, sampler, length(dest)))
end

# An Array{Float64} of 7 elements or more is filled in bulk. Only draws that need more outputs take the generator's.
function fill_by_ziggurat!(draw::Any, rng::AnyXoshiro, dest::Array{Float64})::Array{Float64}
    if length(dest) < 7
        for i in eachindex(dest)
            @inbounds dest[i] = draw(rng)
        end
        return dest
    end
    outputs = fill_in_bulk!(rng, Vector{UInt64}(undef, length(dest)))
    finish(i::Int) = @inbounds dest[i] = draw(Replay(outputs, i - 1, i, rng))
    is_static(size(dest)) || return (foreach(finish, eachindex(dest)); dest)
    values, failed = first_tries(draw, Float64, outputs)
    store_draws!(dest, values)
    at = 0
    while (at = next_failure(failed, at)) <= length(dest)
        finish(at)
    end
    return dest
end

for (fill!, draw) in ((:randn!, :randn), (:randexp!, :randexp))
    @eval @rule Random.$fill!(rng::AnyXoshiro, dest::Array{Float64}) = fill_by_ziggurat!(Random.$draw, rng, dest)

    @eval @rule function Random.$fill!(rng::AnyXoshiro, dest::AbstractArray{T}) where {T<:IEEEFloat}
        is_worth_parallel(dest) || return original(Random.$fill!, rng, dest)
        return store_draws!(dest, successive_draws(source -> Random.$draw(source, T), rng, T, length(dest)))
    end
end

@rule function Random.randn!(rng::AnyXoshiro, dest::AbstractArray{Complex{T}}) where {T<:IEEEFloat}
    is_worth_parallel(dest) || return original(Random.randn!, rng, dest)
    parts = successive_draws(source -> Random.SQRT_HALF * randn(source, T), rng, T, 2 * length(dest))
    return store_draws!(dest, paired(parts))
end
