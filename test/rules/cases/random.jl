# Random numbers, which have Julia's stream and leave its state.

generator() = Xoshiro(values_from(UInt64))
count() = pick(2100, 100, 5, 0)

@case rand! (generator(), wrapped(numbers(FLOATS, count()))) exact = true
@case rand! (generator(), wrapped(numbers((INTEGERS..., ComplexF32), count()))) exact = true
@case (rng, x) -> rand!(rng, x, 1:9) (generator(), wrapped(numbers(REALS[1:7], count()))) exact = true
@case (rng, x) -> (randn!(rng, copy(x)), randexp!(rng, x)) (generator(), wrapped(numbers(FLOATS, pick(100, 2100, 5))))
@case (rng, x) -> (randn!(rng, copy(x)), randexp!(rng, x)) (generator(), numbers(Float32, pick(3, 2100)))
@case randn! (generator(), numbers((ComplexF64, ComplexF32), pick(3, 2100)))
@case x -> (rand(), rand!(x), rand(1:6)) (numbers(NUMBERS, pick(100, 2100, 0)),) exact = true
@case shuffle! (generator(), numbers(REALS, pick(20, 0))) exact = true
@case (x, seed) -> (Random.seed!(seed); rand!(x)) (numbers(FLOATS, 9), number(INTEGERS)) exact = true
@case () -> rand(RandomDevice(), UInt64) () refused = "operating system"
@case () -> rand(RandomDevice(), UInt128) >> 64 () refused = "operating system"
@case x -> (rand(RandomDevice(), UInt128); 2x) (numbers(FLOATS, 9),)

twister() = (rng = MersenneTwister(values_from(1:99)); rand(rng, values_from(0:1100)); rng)

@case rand! (twister(), numbers((Float64, INTEGERS...), pick(5, 2100, 0))) exact = true
@case (rng, x, y) -> (rand!(rng, x), rand!(rng, y)) (twister(), numbers(Float32, 9), numbers(Float16, 9)) exact = true
@case (rng, x, y) -> (rand!(rng, x), rand!(rng, y)) (twister(), numbers(Int, 3), numbers(Bool, pick(3, 40)))
@case () -> rand(MersenneTwister(1)) () exact = true
