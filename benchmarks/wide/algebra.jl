# Factorizations, solves and products, beside LinearAlgebra's own. The results are those that have no choice of sign.

const NUMBERS = (Float32, Float64, ComplexF64)

general(rng, T, n) = randn(rng, T, n, n) + 2 * sqrt(real(T)(n)) * I
definite(rng, T, n) = (a = randn(rng, T, n, n); Matrix(Hermitian(a * a' + n * I)))

function algebra(f::Function, inputs::Function, sizes::Int...)::Nothing
    return foreach(T -> program((rng, n) -> inputs(rng, T, n), :algebra, f, sizes...; element = T), NUMBERS)
end

system(matrix::Function) = (rng, T, n) -> (matrix(rng, T, n), randn(rng, T, n))
one_matrix(matrix::Function) = (rng, T, n) -> (matrix(rng, T, n),)
two_matrices(rng, T, n) = (randn(rng, T, n, n), randn(rng, T, n, n))
tall_system(rng, T, n) = (randn(rng, T, n, max(n ÷ 6, 2)), randn(rng, T, n))

square_solve(a, b) = a \ b
algebra(square_solve, system(general), 4, 30, 100, 600, 2000)

cholesky_solve(a, b) = cholesky(Hermitian(a)) \ b
algebra(cholesky_solve, system(definite), 4, 30, 100, 600, 2000)

triangular_solve(a, b) = UpperTriangular(a) \ b
algebra(triangular_solve, (rng, T, n) -> (general(rng, T, n), randn(rng, T, n, n)), 4, 30, 100, 600, 2000)

inverse(a) = inv(a)
algebra(inverse, one_matrix(general), 4, 30, 100, 600, 2000)

least_squares(a, b) = a \ b
algebra(least_squares, tall_system, 4, 30, 100, 600, 2000)

qr_factor(a) = qr(a).R
algebra(qr_factor, one_matrix(general), 4, 30, 100, 600, 2000)

hermitian_values(a) = eigvals(Hermitian(a))
algebra(hermitian_values, one_matrix(definite), 4, 30, 100, 600, 2000)

hermitian_vectors(a) = abs.(eigen(Hermitian(a)).vectors[:, end])
algebra(hermitian_vectors, one_matrix(definite), 4, 30, 100, 600)

singular_values(a) = svdvals(a)
algebra(singular_values, one_matrix(general), 4, 30, 100, 600)

spectral_radius(a) = maximum(abs, eigvals(a))
algebra(spectral_radius, one_matrix(general), 4, 30, 100, 600)

exponential(a) = exp(a ./ size(a, 1))
algebra(exponential, one_matrix(general), 4, 30, 100, 600)

matrix_product(a, b) = a * b
algebra(matrix_product, two_matrices, 4, 30, 100, 600, 2000)

gram_matrix(a) = a' * a
algebra(gram_matrix, one_matrix(general), 4, 30, 100, 600, 2000)

times_vector(a, x) = a * x
algebra(times_vector, system(general), 4, 30, 100, 600, 2000)

function small_solves(as, bs)
    xs = similar(bs)
    for k in axes(bs, 2)
        xs[:, k] = as[:, :, k] \ bs[:, k]
    end
    return xs
end
program((rng, n) -> (stack(general(rng, Float64, 4) for _ in 1:n), randn(rng, 4, n)), :batches, small_solves, 10_000)

small_determinants(as) = [det(as[:, :, k]) for k in axes(as, 3)]
program((rng, n) -> (randn(rng, 3, 3, n),), :batches, small_determinants, 10_000)

small_likelihoods(as, bs) = [sum(abs2, cholesky(Symmetric(as[:, :, k])).L \ bs[:, k]) for k in axes(bs, 2)]
program((rng, n) -> (stack(definite(rng, Float64, 6) for _ in 1:n), randn(rng, 6, n)), :batches, small_likelihoods,
        10_000)

# Gradients, beside the plain call.

doubles(inputs::Function) = (rng, n) -> inputs(rng, Float64, n)

solve_loss(a, b) = sum(abs2, a \ b)
program(doubles(system(general)), :algebra_gradients, solve_loss, 100, 600)

fit_loss(a, b) = sum(abs2, a \ b)
program(doubles(tall_system), :algebra_gradients, fit_loss, 200, 1200)

volume(a) = logabsdet(a)[1]
program(doubles(one_matrix(general)), :algebra_gradients, volume, 100, 600)

lu_loss(a, b) = sum(abs2, lu(a) \ b)
program(doubles(system(general)), :algebra_gradients, lu_loss, 100, 600)

cholesky_loss(a) = sum(abs2, cholesky(Symmetric(a)).U)
program(doubles(one_matrix(definite)), :algebra_gradients, cholesky_loss, 100, 600)

qr_loss(a) = sum(abs, diag(qr(a).R))
program(doubles(one_matrix(general)), :algebra_gradients, qr_loss, 100, 600)

spectrum_loss(a) = sum(abs2, eigvals(Symmetric(a)))
program(doubles(one_matrix(definite)), :algebra_gradients, spectrum_loss, 100, 600)

nuclear_norm(a) = sum(svdvals(a))
program(doubles(one_matrix(general)), :algebra_gradients, nuclear_norm, 100, 600)

function gaussian_process(θ, x, y)
    f = cholesky(Symmetric(θ[1] .* exp.(-θ[2] .* (x .- x') .^ 2) + θ[3] * I))
    return dot(y, f \ y) + logdet(f)
end
program((rng, n) -> ([1.0, 2.0, 0.1], rand(rng, n), randn(rng, n)), :algebra_gradients, gaussian_process, 100, 400)
