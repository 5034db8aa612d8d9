# LU, Cholesky and QR, in LAPACK's packed forms.

"The cotangent of a matrix, from that of the packed factors that it has without exchanges of rows."
function elimination_pullback(factors::Matrix, d::Matrix)
    k = min(size(factors)...)
    # No row is divided by the pivot of the last one, which may well be zero.
    corner = Rules.update!((v, i, j) -> ifelse(i == j == size(factors, 1), one(v), v), factors[1:k, 1:k])
    lower, upper = Triangle(corner, 'L', 'N', 'U'), Triangle(corner, 'U')
    below, beside = d[(k + 1):end, 1:k], d[1:k, (k + 1):end]
    left = Rules.multiply(lower', masked(>, d[1:k, 1:k])) - beside * factors[1:k, (k + 1):end]'
    right = Rules.multiply(upper', masked(<=, d[1:k, 1:k]), 'R') - factors[(k + 1):end, 1:k]' * below
    leading = Rules.solve(upper', vcat(Rules.solve(lower', masked(>, left) + masked(<=, right)), below), 'R')
    return isempty(beside) ? leading : hcat(leading, Rules.solve(lower', beside))
end

@derivative function Rules.lu_factors(a::Matrix)
    return stated(Rules.lu_factors, a) do (d, _, _), (factors, pivots, _), _
        (Rules.scatter_rows(elimination_pullback(factors, d), Rules.row_order(pivots, size(d, 1))),)
    end
end

"The lower triangle of `a`, with half of the real part of its diagonal."
function lower_half(a::Matrix{T}) where {T}
    return Rules.build((i, j) -> @inbounds(ifelse(i == j, T(real(a[i, j]) / 2), (i > j) * a[i, j])), T, size(a)...)
end

"Halving a larger factor saves products, up to so many times."
const LEAST_HALVED, MOST_HALVINGS = 192, 3

"The cotangent of a matrix's lower triangle, from that of its lower factor `l`."
function cholesky_pullback(l::Matrix, d::Matrix, halvings::Int = MOST_HALVINGS)
    n = size(l, 1)
    if n < LEAST_HALVED || halvings == 0
        lower = Triangle(l, 'L')
        s = Rules.solve(lower, Rules.solve(lower', lower_half(Rules.multiply(lower', masked(>=, d)))), 'R')
        return lower_half(s + s')
    end
    head, tail = 1:(n ÷ 2), (n ÷ 2 + 1):n
    last = cholesky_pullback(l[tail, tail], d[tail, tail], halvings - 1)
    below = Rules.solve(Triangle(l[head, head], 'L'), d[tail, head] - (last + last') * l[tail, head], 'R')
    first = cholesky_pullback(l[head, head], d[head, head] - below' * l[tail, head], halvings - 1)
    return [first zero(below'); below last]
end

@derivative function Rules.cholesky_factors(uplo::Char, a::Matrix)
    return stated(Rules.cholesky_factors, uplo, a) do (d, _), (factors, _), _, _
        lower = cholesky_pullback(Rules.as_lower(uplo, factors), Rules.as_lower(uplo, d))
        nothing, Rules.with_triangle(Returns(true), uplo, Rules.as_lower(uplo, lower), d)
    end
end

"`x`, with derivatives that are NaN unless it `has_any`."
function valid_if(has_any::Bool, x::Array{T}) where {T}
    return with_pullback(Primitives.stop_gradient(x), (x,)) do d, _, _
        (ifelse(has_any, one(real(T)), real(T)(NaN)) .* d,)
    end
end

# The factors past the rank are what is left of the matrix, at a step that depends on the data.
@derivative function Rules.pivoted_cholesky(uplo::Char, a::Matrix, tolerance::Real)
    factors, order, rank, info = constant(Rules.pivoted_cholesky, uplo, a, tolerance)
    ordered = Rules.permuted(Rules.workspace(LinearAlgebra.Hermitian(a, LinearAlgebra.sym_uplo(uplo))), order)
    model = valid_if(info == 0, first(Rules.cholesky_factors(uplo, ordered)))
    return Rules.with_triangle(Returns(true), uplo, differentiated_as(factors, model), a), order, rank, info
end

"""
The QR factors that every matrix nearby has. LAPACK skips the reflection of a column that is reduced already, which
makes its own jump there. A real square matrix never has a last reflection.
"""
function reflected_qr(a::Matrix{T}) where {T}
    factors, τ = Rules.qr_factors(a)
    is_skipped(k::Int) = iszero(@inbounds τ[k]) & (T <: Complex || k < size(a, 1))
    flipped = Rules.update!((v, i, j) -> ifelse((i <= j) & is_skipped(min(i, length(τ))), -v, v), factors)
    return flipped, Rules.build(k -> ifelse(is_skipped(k), T(2), @inbounds τ[k]), T, length(τ))
end

"The cotangent of the first columns `q` of `Q`. The reflectors and `τ` are in the LU factors of `I - q`."
function reflectors_pullback(factors::Matrix{T}, q::Matrix{T}, d::Matrix{T}, dτ::Vector{T}) where {T}
    m, k = size(q)
    upper = Rules.solve(Triangle(factors[1:k, 1:k], 'L', 'N', 'U'), Rules.identity_matrix(T, k, k) - q[1:k, :])
    packed = masked(>, factors[:, 1:k]) + Rules.with_rows(masked(<=, upper), m)
    is_free(i::Int, j::Int) = (i == j) & (T <: Complex || i < m)
    given = Rules.build((i, j) -> @inbounds(ifelse(is_free(i, j), dτ[j], (i > j) * d[i, j])), T, m, k)
    return -elimination_pullback(packed, given)
end

@derivative function Rules.qr_factors(a::Matrix{T}) where {T}
    k = min(size(a)...)
    k == 0 && return copy(a), T[]
    return stated(reflected_qr, a) do (d, dτ), (factors, τ), a
        r, beside = Triangle(factors[1:k, 1:k], 'U'), d[1:k, (k + 1):end]
        from_r = Rules.oriented(Rules.multiply(r', masked(<=, d[1:k, 1:k]), 'R'), 'C')
        mirrored(x::Matrix) = (half = lower_half(x); half + half')
        # Where only `R` is used, `Q` need not be formed.
        if isempty(beside) && !Rules.is_small(a) && Primitives.order() == 0 &&
            !(any(!iszero, masked(>, d)) | any(!iszero, dτ))
            da = Rules.apply_q('L', 'N', factors, τ,
                               Rules.with_rows(Rules.solve(r', mirrored(from_r), 'R'), size(a, 1)))
        else
            q = Rules.leading_q(factors, τ, k)
            dq = reflectors_pullback(factors, q, d, dτ) + a[:, (k + 1):end] * beside'
            da = hcat(Rules.solve(r', dq + q * mirrored(from_r - dq' * q), 'R'), q * beside)
        end
        # The factors of a matrix without full rank may jump.
        lengths = Rules.column_norms(Primitives.stop_gradient(a[:, 1:k]))
        has_full_rank = all(abs.(Rules.diagonal_of(factors)) .> 4 * size(a, 1) * eps(real(T)) .* lengths)
        (ifelse(has_full_rank, one(real(T)), real(T)(NaN)) .* da,)
    end
end

@derivative function Rules.pivoted_qr(a::Matrix)
    order = last(constant(Rules.pivoted_qr, a))
    return Rules.qr_factors(Rules.columns_of(a, order))..., order
end
