# A loop of products that is too large for one block of a GPU, and that throws midway for some inputs.
function f(out, A, x, order)
    for step in eachindex(order)
        x = tanh.(A * x)
        out[order[step]] = sum(x)
    end
    return x
end

inputs(rng) = (zeros(Float32, 20), randn(rng, Float32, 260, 260) ./ 16, randn(rng, Float32, 260), rand(rng, 1:21, 20))
