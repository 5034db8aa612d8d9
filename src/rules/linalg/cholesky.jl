# The Cholesky factorization.

"""
The lower factor of the Hermitian matrix whose lower triangle `a` holds, and the first step that meets a pivot that is
not positive, or 0. That pivot is left on the diagonal, and the columns from there on mean nothing.
"""
function cholesky_factor(a::Matrix{T}) where {T}
    n = size(a, 1)
    factor, info = zeros(T, n, n), 0
    for k in 1:n
        remainder = column_of(a, k) .- times_vector(factor, conj.(row_of(factor, k)))
        pivot = real(@inbounds remainder[k])
        fails = pivot <= 0
        info = ifelse(fails & (info == 0), k, info)
        divisor = root(ifelse(fails, one(pivot), pivot))
        diagonal = T(ifelse(fails, pivot, divisor))
        column = build(T, n) do i
            ifelse(i > k, @inbounds(remainder[i]) / divisor, ifelse(i == k, diagonal, zero(T)))
        end
        set_column!(factor, k, column)
    end
    return factor, info
end

"The lower and the upper factor, of which one is in the `uplo` triangle of `factors`."
function cholesky_triangles(uplo::AbstractChar, factors::AbstractMatrix)
    lower, upper = uplo == 'L' ? ('N', 'C') : ('C', 'N')
    return Triangle(factors, uplo, lower, 'N'), Triangle(factors, uplo, upper, 'N')
end

function cholesky_solve!(uplo::AbstractChar, factors::AbstractMatrix, x::Matrix)
    lower, upper = cholesky_triangles(uplo, factors)
    return substitute!(upper, substitute!(lower, x))
end

@rule function LAPACK.potrf!(uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat})
    checksquare(a)
    BLAS.chkuplo(uplo)
    how = uplo == 'L' ? 'N' : 'C'
    lower, info = cholesky_factor(oriented(a, how))
    factor = oriented(lower, how)
    is_reached(i::Int, j::Int) = (info == 0) | (min(i, j) < info) | (max(i, j) == info)
    update!((v, i, j) -> ifelse(in_triangle(uplo, i, j) & is_reached(i, j), @inbounds(factor[i, j]), v), a)
    return a, info
end

@rule function LAPACK.potrs!(uplo::AbstractChar, a::AbstractMatrix{T}, b::AbstractVecOrMat{T}) where {T<:BlasFloat}
    return store!(b, cholesky_solve!(uplo, a, workspace(b)))
end

@rule function LAPACK.potri!(uplo::AbstractChar, a::AbstractMatrix{T}) where {T<:BlasFloat}
    LAPACK.chknonsingular(first_zero(Triangle(a, uplo, 'N', 'N')))
    inverse = cholesky_solve!(uplo, a, identity_matrix(T, size(a)...))
    return update!(a) do v, i, j
        element = @inbounds inverse[i, j]
        ifelse(i == j, T(real(element)), ifelse(in_triangle(uplo, i, j), element, v))
    end
end
