# Eigenvalues and eigenvectors of a general matrix. Those of a real one are packed: see schur.jl. Its conjugate
# eigenvectors share two columns, which are the parts of the first.

"The eigenvectors of the upper triangular `t`, by substitution in all of them at once."
function triangular_eigenvectors(t::Matrix{Complex{R}}) where {R}
    n = size(t, 1)
    x, values = identity_matrix(Complex{R}, n, n), diagonal_of(t)
    for i in (n - 1):-1:1
        sums = times_vector(oriented(x, 'T'), row_of(t, i))
        row = build(Complex{R}, n) do j
            # Where an eigenvalue repeats, the gap is as small as rounding could have made it.
            gap, least = @inbounds (values[j] - values[i], eps(R) * max(magnitude(values[j]), eps(R)))
            safe = ifelse(magnitude(gap) < least, Complex(least), gap)
            @inbounds ifelse(j > i, sums[j] * safe' / abs2(safe), x[i, j])
        end
        # Dividing by such gaps again and again would overflow.
        update!((v, k, j) -> @inbounds(ifelse(k == i, row[j], v) / max(magnitude(row[j]), 1)), x)
    end
    return x
end

# The eigenvectors have norm one, and their largest element is real.
function portable(::Val{:geevx}, ::Char, job::Char, a::Matrix{T}) where {T}
    order = block_order(a)
    ordered = permuted(a, order)
    d = balancing(ordered)
    form, basis, info = iterate_to_schur(ordered .* (d' ./ d), job == 'V')
    w = packed_eigenvalues(form)
    job == 'V' || return a, w, basis, info
    z, t = triangularized(basis, form)
    vectors = scatter_rows(d .* (z * triangular_eigenvectors(t ./ scale_of(t))), order)
    vectors = vectors .* normal_phases(vectors) ./ column_norms(vectors)'
    T <: Complex && return a, w, vectors, info
    packed = build(T, size(a)...) do i, j
        @inbounds ifelse(w[j, 2] < 0, imag(vectors[i, max(j - 1, 1)]), real(vectors[i, j]))
    end
    return a, w, packed, info
end

"The packed eigenvalues of `a` and, if `job` is 'V', its eigenvectors."
function general_spectrum(balancing::Char, job::Char, a::Matrix{T}) where {T}
    w, vectors = new_eigenvalues(a), Matrix{T}(undef, size(a, 1), job == 'V' ? size(a, 1) : 0)
    isempty(a) || LAPACK.chklapackerror(last(routine(:geevx, (balancing, job), (similar(a), w, vectors), a)))
    return w, vectors
end

# Only the eigenvalues and the right eigenvectors are filled in, which is all that LinearAlgebra reads.
@rule function LAPACK.geevx!(
    balancing::AbstractChar, left::AbstractChar, right::AbstractChar, sense::AbstractChar, a::AbstractMatrix{T},
) where {T<:BlasFloat}
    left == sense == 'N' || refuse("left eigenvectors, or the condition of eigenvalues", "Use `eigen` of the adjoint.")
    checksquare(a)
    check_finite(a)
    w, vectors = general_spectrum(static(balancing, "the balancing of a matrix"), static_job(right), workspace(a))
    return T <: Complex ? (a, vec(w), nothing, vectors) : (a, w[:, 1], w[:, 2], nothing, vectors, nothing)
end

@rule function LinearAlgebra.sorteig!(values::Vector{<:BlasFloat}, vectors::Matrix, sortby::Function)
    keys, n = map(sortby, values), length(values)
    smaller = sum(build((i, j) -> @inbounds(isless(keys[i], keys[j])), Int, n, n); dims = 1)
    order = ascending_order(vec(smaller))
    return store!(values, @inbounds values[order]), store!(vectors, columns_of(vectors, order))
end
