# Functions whose gradients, with respect to their first arguments, are timed against the plain native call.

function rosenbrock(x)
    total = 0.0
    for i in 1:length(x)-1
        total += 100 * (x[i+1] - x[i]^2)^2 + (1 - x[i])^2
    end
    return total
end
program(vectors(Float64, 1), :gradients, rosenbrock, 10_000, 10^6)

function log_sum_exp(x)
    top = maximum(x)
    return top + log(sum(v -> exp(v - top), x))
end
program(vectors(Float64, 1), :gradients, log_sum_exp, 4000, 10^6)

logistic_loss(w, X, y) = sum(log1p.(exp.(-y .* (X * w))))
program((rng, n) -> (randn(rng, 30), randn(rng, n, 30), rand(rng, (-1.0, 1.0), n)), :gradients, logistic_loss, 1000, 100_000)

function mixture(means, points)
    total = 0.0
    for i in axes(points, 2)
        likelihood = 0.0
        for c in axes(means, 2)
            d = 0.0
            for k in axes(points, 1)
                d += (points[k, i] - means[k, c])^2
            end
            likelihood += exp(-d / 2)
        end
        total += log(likelihood)
    end
    return total
end
program((rng, n) -> (randn(rng, 10, 12), randn(rng, 10, n)), :gradients, mixture, 100, 10_000)

function polynomial_fit(c, xs)
    total = 0.0
    for x in xs
        y = 0.0
        for k in length(c):-1:1
            y = y * x + c[k]
        end
        total += (y - sign(x))^2
    end
    return total
end
program((rng, n) -> (randn(rng, 64), 2 .* rand(rng, n) .- 1), :gradients, polynomial_fit, 200, 20_000)

function pair_energy(x, cutoff)
    total = 0.0
    for i in axes(x, 2), j in i+1:size(x, 2)
        r2 = (x[1, i] - x[1, j])^2 + (x[2, i] - x[2, j])^2 + 0.5
        r2 < cutoff && (total += 4 * (1 / r2^6 - 1 / r2^3))
    end
    return total
end
program((rng, n) -> (sqrt(n) .* rand(rng, 2, n), 6.0), :gradients, pair_energy, 120, 1500)

diffused(u, steps) = sum(abs2, jacobi(u, steps))
program((rng, n) -> (rand(rng, n, n), 20), :gradients, diffused, 30, 300)

function log_determinant(A)
    U = eliminate!(copy(A))
    return sum(i -> log(U[i, i]), axes(U, 1))
end
program((rng, n) -> (dominant(rng, n),), :gradients, log_determinant, 24, 150)

function predator_prey(p, observed)
    x, y, total = 1.0, 1.0, 0.0
    for seen in observed
        x, y = x + 0.001 * (p[1] * x - p[2] * x * y), y + 0.001 * (p[3] * x * y - p[4] * y)
        total += (x - seen)^2
    end
    return total
end
program((rng, n) -> ([1.5, 1.0, 1.0, 3.0], rand(rng, n)), :gradients, predator_prey, 4000, 100_000)

function spring_energy(x, from, to)
    total = 0.0
    for e in eachindex(from, to)
        total += (sqrt((x[1, from[e]] - x[1, to[e]])^2 + (x[2, from[e]] - x[2, to[e]])^2 + 0.01) - 1)^2
    end
    return total
end
program((rng, n) -> (rand(rng, 2, n ÷ 4), rand(rng, 1:n÷4, n), rand(rng, 1:n÷4, n)), :gradients, spring_energy, 4000, 400_000)
