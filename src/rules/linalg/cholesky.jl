# The Cholesky factorization.

"""
The lower factor of the Hermitian matrix whose lower triangle `a` holds, and the first step that meets a pivot that is
not positive, or 0. That pivot is left on the diagonal, and the columns from there on mean nothing.
"""
function lower_cholesky(a::Matrix{T}) where {T}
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

"`a` with its factor in the place of its `uplo` triangle, and the first step that fails or 0."
cholesky_factors(uplo::Char, a::Matrix) = routine_unless(is_small(a), :potrf, (uplo,), (similar(a),), a)

"`a`, with the elements of `source` in its `uplo` triangle wherever `keeps(i, j)`."
function with_triangle(keeps::Any, uplo::Char, source::Matrix, a::Matrix{T}) where {T}
    element(i::Int, j::Int) = @inbounds ifelse(in_triangle(uplo, i, j) & keeps(i, j), source[i, j], a[i, j])
    return build(element, T, size(a)...)
end

as_lower(uplo::Char, a::Matrix) = oriented(a, uplo == 'L' ? 'N' : 'C')

function portable(::Val{:potrf}, uplo::Char, a::Matrix)
    lower, info = lower_cholesky(as_lower(uplo, a))
    is_reached(i::Int, j::Int) = (info == 0) | (min(i, j) < info) | (max(i, j) == info)
    return with_triangle(is_reached, uplo, as_lower(uplo, lower), a), info
end

# StableHLO's op does not say where it failed.
function standard(name::Val{:potrf}, uplo::Char, a::Matrix{<:BlasReal})
    lower = Primitives.op!(similar(a), :cholesky, (), as_lower(uplo, a))
    all(x -> 0 < x < Inf, diagonal_of(lower)) || return portable(name, uplo, a)
    return with_triangle(Returns(true), uplo, as_lower(uplo, lower), a), 0
end

"The lower factor, of which `factors` has the `uplo` triangle."
cholesky_triangle(uplo::AbstractChar, factors::AbstractMatrix) = Triangle(factors, uplo, uplo == 'L' ? 'N' : 'C')

cholesky_solve(lower::Triangle, b::Matrix) = solve(lower', solve(lower, b))

function portable(::Val{:potri}, uplo::Char, a::Matrix{T}) where {T}
    inverse = cholesky_solve(cholesky_triangle(uplo, a), identity_matrix(T, size(a)...))
    return with_triangle(Returns(true), uplo, update!((v, i, j) -> ifelse(i == j, T(real(v)), v), inverse), a), 0
end

function static_triangle(uplo::AbstractChar, a::AbstractMatrix)::Char
    checksquare(a)
    return BLAS.chkuplo(static(uplo, "the triangle of a matrix"))
end

@rule function LAPACK.potrf!(uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat})
    factors, info = cholesky_factors(static_triangle(uplo, a), workspace(a))
    return store!(a, factors), info
end

@rule function LAPACK.potrs!(uplo::AbstractChar, a::AbstractMatrix{T}, b::AbstractVecOrMat{T}) where {T<:BlasFloat}
    return store!(b, cholesky_solve(cholesky_triangle(uplo, a), workspace(b)))
end

@rule function LAPACK.potri!(uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat})
    t = Triangle(a, uplo)
    LAPACK.chknonsingular(first_zero(t))
    return store!(a, first(routine_unless(!pays_to_call(t.data), :potri, (uplo,), (similar(t.data),), t.data)))
end

"The packed factors, the order of the pivots, the rank, and 1 if that is not full."
function pivoted_cholesky(uplo::Char, a::Matrix{T}, tolerance::Real) where {T}
    isempty(a) && return a, Int[], 0, 0
    results = (similar(a), Vector{Int}(undef, size(a, 1)), Vector{Int}(undef, 1))
    factors, order, rank, info = routine(:pstrf, (uplo,), results, a, real(T)[tolerance])
    return factors, order, rank[1], info
end

@rule function LAPACK.pstrf!(uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat}, tolerance::Real)
    factors, others... = pivoted_cholesky(static_triangle(uplo, a), workspace(a), tolerance)
    return store!(a, factors), others...
end
