# Sorting, selection, scans and compaction, which jax_arrays.py has again, and sparse matrices.

normals(T) = (rng, n) -> (randn(rng, T, n),)

sorted(x) = sort(x)
program(normals(Float64), :orders, sorted, 3000, 500_000)

sorted_columns(x) = sort(x; dims = 1)
program((rng, n) -> (randn(rng, Float32, 50, n),), :orders, sorted_columns, 100, 10_000)

ranking(x) = sortperm(x)
program(normals(Float64), :orders, ranking, 3000, 500_000)

middle_value(x) = median(x)
program(normals(Float64), :orders, middle_value, 3000, 500_000)

top_forty(x) = collect(partialsortperm(x, 1:40; rev = true))
program(normals(Float32), :orders, top_forty, 3000, 50_257)

running_columns(x) = cumsum(x; dims = 1)
program(matrix(Float32), :orders, running_columns, 100, 1000)

running_rows(x) = cumsum(x; dims = 2)
program(matrix(Float32), :orders, running_rows, 100, 1000)

running_maximum(x) = accumulate(max, x)
program(normals(Float64), :orders, running_maximum, 30_000, 2_000_000)

positives(x) = x[x .> 0]
program(normals(Float64), :orders, positives, 30_000, 2_000_000)

function grid_operator(n)
    line = spdiagm(-1 => fill(-1.0, n - 1), 0 => fill(2.1, n), 1 => fill(-1.0, n - 1))
    return kron(line, sparse(I, n, n)) + kron(sparse(I, n, n), line)
end

grid_system(rng, n) = (grid_operator(n), randn(rng, n^2))
scattered_system(rng, n) = (sprandn(rng, n, n, 20 / n), randn(rng, n))

sparse_times_vector(a, x) = a * x
program(scattered_system, :sparse, sparse_times_vector, 2000, 100_000)

adjoint_times_vector(a, x) = a' * x
program(scattered_system, :sparse, adjoint_times_vector, 2000, 100_000)

sparse_times_matrix(a, x) = a * x
program((rng, n) -> (sprandn(rng, n, n, 20 / n), randn(rng, n, 16)), :sparse, sparse_times_matrix, 2000, 30_000)

sparse_square(a, x) = (a * a) * x
program(grid_system, :sparse, sparse_square, 40, 300)

implicit_step(a, x) = (I - 0.1 * a) * x
program(grid_system, :sparse, implicit_step, 40, 300)

sparse_solve(a, b) = a \ b
program(grid_system, :sparse, sparse_solve, 40, 300)

assembly(is, js, values) = sparse(is, js, values, 10_000, 10_000) * ones(10_000)
program((rng, n) -> (rand(rng, 1:10_000, n), rand(rng, 1:10_000, n), randn(rng, n)), :sparse, assembly, 10_000, 500_000)
