# The arguments of a case, as one vector of numbers, and the points at which it is tried.

"Two numbers `x` and `y`."
struct Numbers end

"A 3×3 matrix `A`, a vector `b` of three numbers, and a number `s`."
struct Matrices end

arguments(::Numbers, v) = (v[1], v[2])
arguments(::Matrices, v) = (reshape(v[1:9], 3, 3), v[10:12], v[13])

function points(::Numbers, rng)
    return [
        "zero" => [0.0, 0.0], "negative zero" => [-0.0, 0.0], "ones" => [1.0, 1.0], "tied" => [0.5, 0.5],
        "zero and one" => [0.0, 1.0], "one and zero" => [1.0, 0.0], "whole" => [-2.0, 3.0], "large" => [3.0, 2.0],
        "random" => 0.1 .+ 0.8 .* rand(rng, 2),
    ]
end

function points(::Matrices, rng)
    general, b = 0.3 .* randn(rng, 3, 3) + Diagonal([0.9, 1.6, 2.4]), randn(rng, 3)
    point(A, b, s) = [vec(Matrix{Float64}(A)); b; s]
    return [
        "zero" => point(zeros(3, 3), zeros(3), 0), "identity" => point(I(3), [1, 0, 0], 1),
        "diagonal" => point(Diagonal(general), [0, 2, 0], 0), "symmetric" => point(general + general', b, 1),
        "upper" => point(triu(general), zeros(3), 0.5), "lower" => point(tril(general), b, 0),
        "tied" => point(ones(3, 3), ones(3), 1), "singular" => point(reshape(1:9, 3, 3) / 10, [1, 1, 0], 2),
        "random" => point(general, b, randn(rng)),
    ]
end
