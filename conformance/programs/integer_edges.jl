# Wrapping, signs, shifts and division, where XLA leaves the result to the device and Julia does not.
const EXACT = true

function f(a, b, counts)
    divisors = b .| 1
    return (;
        product = a .* b, floored = fld.(a, divisors), modulus = mod.(a, divisors), shifted = a .<< counts,
        unsigned = (a .% UInt32) .÷ (divisors .% UInt32), ones = count_ones.(a), less = a .< b,
    )
end

inputs(rng) = (rand(rng, Int64, 200), rand(rng, Int64, 200) .>> 20, rand(rng, -80:80, 200))
