# Solves, products and inverses with a triangular matrix.

"One triangle of `data`, whose other elements are never used. If `is_unit`, the diagonal is taken to be ones."
struct Triangle{T}
    data::Matrix{T}
    is_lower::Bool
    is_unit::Bool
end

"The triangle that LAPACK's three letters describe."
function Triangle(a::AbstractMatrix, uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar)
    checksquare(a)
    BLAS.chkuplo(uplo)
    return Triangle(oriented(a, LAPACK.chktrans(how)), (uplo == 'L') == (how == 'N'), LAPACK.chkdiag(diagonal) == 'U')
end

transposed(t::Triangle) = Triangle(oriented(t.data, 'T'), !t.is_lower, t.is_unit)

is_off_diagonal(t::Triangle, i::Int, j::Int)::Bool = ifelse(t.is_lower, i > j, i < j)

"The position of the first zero on the diagonal, or 0."
first_zero(t::Triangle)::Int = t.is_unit ? 0 : first_where(i -> iszero(@inbounds t.data[i, i]), size(t.data, 1))

"Replace `x` by `t \\ x`."
function substitute!(t::Triangle, x::Matrix)
    n = size(t.data, 1)
    check_rows(x, n)
    for step in 1:n
        k = ifelse(t.is_lower, step, n + 1 - step)
        coefficients = column_of(t.data, k)
        solved = t.is_unit ? row_of(x, k) : row_of(x, k) ./ @inbounds(t.data[k, k])
        update!(x) do v, i, j
            @inbounds ifelse(i == k, solved[j], ifelse(is_off_diagonal(t, i, k), v - coefficients[i] * solved[j], v))
        end
    end
    return x
end

"`t * x`."
function multiply(t::Triangle{T}, x::Matrix{T}) where {T}
    n = size(t.data, 1)
    check_rows(x, n)
    is_stored(i::Int, j::Int) = is_off_diagonal(t, i, j) | (i == j)
    element(i::Int, j::Int) = ifelse(t.is_unit & (i == j), one(T), @inbounds t.data[i, j])
    size(x, 2) == 1 || return product(T, build((i, j) -> ifelse(is_stored(i, j), element(i, j), zero(T)), T, n, n), x)
    # Masking the terms costs no more, and keeps a NaN in `x` from the rows that do not use it.
    return sum(build((i, j) -> ifelse(is_stored(i, j), element(i, j) * @inbounds(x[j]), zero(T)), T, n, n); dims = 2)
end

"Replace `b` by `α` times `f(t, b)`, or on the right `side` by the transpose of that for the transposes."
function from_side!(f::Any, side::AbstractChar, t::Triangle, α::Number, b::AbstractVecOrMat)
    LAPACK.chkside(side) == 'L' && return store!(b, α .* f(t, workspace(b)))
    return store!(b, transpose(α .* f(transposed(t), oriented(b, 'T'))))
end

@rule function BLAS.trmv!(
    uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}, x::AbstractVector{T},
) where {T<:BlasFloat}
    return store!(x, multiply(Triangle(a, uplo, how, diagonal), workspace(x)))
end

@rule function BLAS.trsv!(
    uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}, x::AbstractVector{T},
) where {T<:BlasFloat}
    return store!(x, substitute!(Triangle(a, uplo, how, diagonal), workspace(x)))
end

@rule function BLAS.trmm!(
    side::AbstractChar, uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar,
    α::Number, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    return from_side!(multiply, side, Triangle(a, uplo, how, diagonal), T(α), b)
end

@rule function BLAS.trsm!(
    side::AbstractChar, uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar,
    α::T, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    return from_side!(substitute!, side, Triangle(a, uplo, how, diagonal), α, b)
end

@rule function LAPACK.trtrs!(
    uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}, b::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    t = Triangle(a, uplo, how, diagonal)
    check_rows(b, size(a, 1))
    LAPACK.chknonsingular(first_zero(t))
    return store!(b, substitute!(t, workspace(b)))
end

@rule function LAPACK.trtri!(uplo::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}) where {T<:BlasFloat}
    t = Triangle(a, uplo, 'N', diagonal)
    LAPACK.chklapackerror(first_zero(t))
    inverse = substitute!(t, identity_matrix(T, size(a)...))
    is_written(i::Int, j::Int) = is_off_diagonal(t, i, j) | (i == j) & !t.is_unit
    return update!((v, i, j) -> ifelse(is_written(i, j), @inbounds(inverse[i, j]), v), a)
end
