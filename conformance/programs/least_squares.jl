# Factorisations in Float64, which a TPU has to emulate.
using LinearAlgebra: I, cholesky

function f(A, b)
    x = cholesky(A' * A + I) \ (A' * b)
    return x, b - A * x
end

inputs(rng) = (randn(rng, 40, 12), randn(rng, 40))
