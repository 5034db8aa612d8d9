# Arrays of random numbers are Julia's stream, which a device cuts into segments by jumping ahead.
using Random

function f(rng, seed)
    return rand(rng, Float32, 300_003), rand(rng, Bool, 5000), rand(rng, 1:6, 3000), rand(Xoshiro(seed), UInt16, 99)
end

inputs(rng) = (Xoshiro(rand(rng, UInt64)), rand(rng, Int))
const EXACT = true
