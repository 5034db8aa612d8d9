# Broadcasts and reductions. jax_arrays.py has each again.

vectors(T, count) = (rng, n) -> ntuple(_ -> rand(rng, T, n), count)
matrix(T) = (rng, n) -> (rand(rng, T, n, 3n),)

scaled_sum(x, y) = 2x .+ y
program(vectors(Float64, 2), :arrays, scaled_sum, 30_000, 2_000_000)

polynomial(x) = @. 1 + x * (2 + x * (3 + x * (4 + 5x)))
program(vectors(Float32, 1), :arrays, polynomial, 60_000, 4_000_000)

damped_wave(t) = @. exp(-t) * sin(10t)
program(vectors(Float64, 1), :arrays, damped_wave, 2000, 10^6)

gelu(x) = @. 0.5f0 * x * (1 + tanh(0.7978846f0 * (x + 0.044715f0 * x^3)))
program((rng, n) -> (randn(rng, Float32, n),), :arrays, gelu, 4000, 2_000_000)

power_law(x, y) = x .^ y
program(vectors(Float64, 2), :arrays, power_law, 1000, 500_000)

function arc_lengths(a, b, c, d)
    h = @. sin((c - a) / 2)^2 + cos(a) * cos(c) * sin((d - b) / 2)^2
    return @. 2 * atan(sqrt(h), sqrt(1 - h))
end
program(vectors(Float64, 4), :arrays, arc_lengths, 1000, 300_000)

sum_of_squares(x) = sum(abs2, x)
program(vectors(Float64, 1), :arrays, sum_of_squares, 100_000, 4_000_000)

mean_error(x, y) = sum(abs.(x .- y)) / length(x)
program(vectors(Float32, 2), :arrays, mean_error, 50_000, 4_000_000)

spread(x) = maximum(x) - minimum(x)
program(vectors(Float64, 1), :arrays, spread, 20_000, 2_000_000)

inside_circle(x, y) = count(x .^ 2 .+ y .^ 2 .< 1)
program(vectors(Float64, 2), :arrays, inside_circle, 30_000, 2_000_000)

entropy(p) = -sum(p .* log.(p))
program(vectors(Float64, 1), :arrays, entropy, 4000, 10^6)

row_sums(A) = sum(A; dims = 2)
program(matrix(Float64), :arrays, row_sums, 150, 1000)

function softmax(A)
    E = exp.(A .- maximum(A; dims = 1))
    return E ./ sum(E; dims = 1)
end
program(matrix(Float32), :arrays, softmax, 40, 1000)

function layer_norm(A)
    centred = A .- sum(A; dims = 1) ./ size(A, 1)
    return 1 .+ centred ./ sqrt.(sum(abs2, centred; dims = 1) ./ size(A, 1) .+ 1.0f-5)
end
program(matrix(Float32), :arrays, layer_norm, 80, 1000)

function adam!(w, m, v, g)
    @. m = 0.9f0 * m + 0.1f0 * g
    @. v = 0.999f0 * v + 0.001f0 * g^2
    @. w -= 0.001f0 * m / (sqrt(v) + 1.0f-8)
    return w
end
program(vectors(Float32, 4), :arrays, adam!, 10_000, 2_000_000)

distances(x, y) = sqrt.((x .- x') .^ 2 .+ (y .- y') .^ 2)
program(vectors(Float64, 2), :arrays, distances, 100, 1200)

laplacian(u) = @views u[1:end-2, 2:end-1] .+ u[3:end, 2:end-1] .+ u[2:end-1, 1:end-2] .+ u[2:end-1, 3:end] .- 3 .* u[2:end-1, 2:end-1]
program(matrix(Float64), :arrays, laplacian, 80, 800)

symmetrize(A) = (A .+ A') ./ 2
program((rng, n) -> (rand(rng, n, n),), :arrays, symmetrize, 150, 1500)

lookup(table, positions) = table[positions]
program((rng, n) -> (rand(rng, n ÷ 8), rand(rng, 1:n÷8, n)), :arrays, lookup, 20_000, 2_000_000)

sum_above(x) = sum(filter(>(0.5), x))
program(vectors(Float64, 1), :arrays, sum_above, 20_000, 2_000_000)

running_sum(x) = cumsum(x)
program(vectors(Float64, 1), :arrays, running_sum, 20_000, 2_000_000)

peak(x) = argmax(x)
program(vectors(Float32, 1), :arrays, peak, 10_000, 2_000_000)
