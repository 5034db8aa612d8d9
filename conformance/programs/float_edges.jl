# NaN, infinities and signed zeros through comparisons, extrema and rounding.
const EXACT = true

f(x, y) = (max.(x, y), min.(x, y), isless.(x, y), round.(x), copysign.(1.0f0, y), sort(x))

draw(rng) = rand(rng, Float32[NaN, Inf, -Inf, 0, -0.0, 0.5, 1.5, 2.5, -2.5, 1f30], 100)
inputs(rng) = (draw(rng), draw(rng))
