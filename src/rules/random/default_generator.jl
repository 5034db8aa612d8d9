# Within one run, the default generator is a Xoshiro that starts from the task's state, and returns its own to the task.

borrow_generator()::Xoshiro = copy(Random.default_rng())
return_generator(rng::Xoshiro)::Nothing = (copy!(Random.default_rng(), rng); nothing)
example_generator()::Xoshiro = Xoshiro(0)

"That of the task which is running. It is `nothing` in one that does the work of several; see threads/loops.jl."
function own_generator()::Union{Xoshiro,Nothing}
    task = Primitives.running_task()
    task === nothing || return task.generator
    return Primitives.per_call(borrow_generator, example_generator, return_generator)
end

generator(::TaskLocalRNG)::Xoshiro = @something own_generator() Primitives.abandon()

@rule Random.getstate(rng::TaskLocalRNG) = Random.getstate(generator(rng))
@rule Random.setstate!(rng::TaskLocalRNG, state::Tuple) = (Random.setstate!(generator(rng), state); rng)

# `Random.seed!(seed)` also keeps a copy for the task's next `@testset`. The tuple tells it from the generator itself.
last_seeded()::Tuple{Xoshiro} = (Random.get_tls_seed(),)
example_seeded()::Tuple{Xoshiro} = (example_generator(),)

@rule function Random.get_tls_seed()
    Primitives.running_task() === nothing || return Xoshiro(ntuple(Returns(UInt64(0)), 5)...)
    return only(Primitives.per_call(last_seeded, example_seeded))
end

const NO_ENTROPY = ("random numbers from the operating system, as for a UUID or a generator without a seed",
                    "Draw them outside the compiled function, or use a seeded Xoshiro or the default generator.")

# A progress bar has a UUID, even if the logger does not show it.
@rule function Random.rand(::Random.RandomDevice, sampler::Random.Sampler)
    sampler isa Random.SamplerType{UInt128} || refuse(NO_ENTROPY...)
    return Primitives.from_halves(UInt128, Primitives.unavailable(NO_ENTROPY...), Primitives.unavailable(NO_ENTROPY...))
end
