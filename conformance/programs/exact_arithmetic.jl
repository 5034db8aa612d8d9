# Quotients, roots and narrowing, which a GPU's compiler approximates or drops unless it is stopped.
const EXACT = true

function f(x, y, wide)
    half, other = Float16.(x), Float16.(y)
    return (;
        quotient = x ./ y, third = x ./ 3, inverse = inv.(y), root = sqrt.(abs.(x)), remainder = rem.(x, y),
        unfused = x .* y .- y .* x .+ x, wide_quotient = wide ./ 3,
        wide_root = sqrt.(abs.(wide)), narrowed = Float64.(Float32.(wide)), halved = Float32.(half),
        half_quotient = half ./ other, half_root = sqrt.(abs.(half)), half_chain = half .* other .+ half,
        larger = max.(0.0 .* wide, -0.0), rows = x ./ maximum(x; dims = 1),
    )
end

inputs(rng) = (randn(rng, Float32, 128, 16), randn(rng, Float32, 128, 16), randn(rng, 500))
