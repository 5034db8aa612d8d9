# Scalar draws from a Xoshiro are Random's own code, and give its stream. These are the draws that reach the task's
# state or raw memory: they have the same distributions and repeat for a seed, but are another stream.

using Random: TaskLocalRNG, Xoshiro

const AnyXoshiro = Union{TaskLocalRNG,Xoshiro}

fresh_generator()::Xoshiro = seeded(rand(UInt64))
example_generator()::Xoshiro = seeded(UInt64(0))

"Within one run, the default generator is a Xoshiro that is seeded from the task's."
generator(::TaskLocalRNG)::Xoshiro = Primitives.per_call(fresh_generator, example_generator)
generator(rng::Xoshiro)::Xoshiro = rng

@rule Random.getstate(rng::TaskLocalRNG) = Random.getstate(generator(rng))
@rule Random.setstate!(rng::TaskLocalRNG, state::Tuple) = (Random.setstate!(generator(rng), state); rng)

@rule function Random.seed!(::TaskLocalRNG, ::Any...)
    return refuse("seeding the default generator",
                  "Call `Random.seed!` before the compiled function, or pass it a Xoshiro.")
end

@rule function Random.rand(::Random.RandomDevice, ::Random.Sampler)
    return refuse("random numbers from the operating system, as for a UUID",
                  "Draw them outside the compiled function, or use a Xoshiro or the default generator.")
end

"Output `n` of the SplitMix64 generator (Steele, Lea and Flood, 2014), which needs none of the earlier ones."
function split_mix(key::UInt64, n::Int)::UInt64
    z = key + (n % UInt64) * 0x9e3779b97f4a7c15
    z = xor(z, z >> 30) * 0xbf58476d1ce4e5b9
    z = xor(z, z >> 27) * 0x94d049bb133111eb
    return xor(z, z >> 31)
end

seeded(key::UInt64, stream::Int = 0)::Xoshiro = Xoshiro(ntuple(k -> split_mix(key, 4 * stream + k), Val(4))...)

"Fill `dest` with `draw` of a generator of each element's own, so that no element waits for another."
function draw_each!(draw::Any, rng::AnyXoshiro, dest::AbstractArray)
    key = rand(rng, UInt64)
    places = LinearIndices(dest)
    return tabulate!(I -> draw(seeded(key, places[I])), dest)
end

@rule function Random.rand!(rng::AnyXoshiro, dest::AbstractArray, sampler::Random.Sampler)
    return draw_each!(own -> rand(own, sampler), rng, dest)
end

# By Box and Muller's method, which has no loop.
normal(rng::Xoshiro)::Float64 = apply(:sqrt, 2 * exponential(rng)) * apply(:cos, 2π * rand(rng))
exponential(rng::Xoshiro)::Float64 = -apply(:log1p, -rand(rng))

@rule Random.randn!(rng::AnyXoshiro, dest::AbstractArray{<:IEEEFloat}) = draw_each!(normal, rng, dest)
@rule Random.randexp!(rng::AnyXoshiro, dest::AbstractArray{<:IEEEFloat}) = draw_each!(exponential, rng, dest)
