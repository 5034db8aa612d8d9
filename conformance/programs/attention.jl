# Causal self-attention in Float32. A device that rounds products to BFloat16 or TF32 fails it.
function f(x, wq, wk, wv)
    n = size(x, 2)
    scores = (wk * x)' * (wq * x) ./ sqrt(Float32(size(wq, 1)))
    masked = ifelse.((1:n) .<= (1:n)', scores, -Inf32)
    weights = exp.(masked .- maximum(masked; dims = 1))
    return wv * x * (weights ./ sum(weights; dims = 1))
end

inputs(rng) = (randn(rng, Float32, 64, 96), (randn(rng, Float32, 48, 64) ./ 8 for _ in 1:3)...)
