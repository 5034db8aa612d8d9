# The shortest least-squares solution from a pivoted QR. The rank is known only at run time, so it masks arrays of the
# full size.

"""
Grow an estimate of the largest or smallest singular value of a triangular matrix by its `column` `k`. The estimate is
`σ`, the length of the unit vector `x` times the columns so far; `x` is updated and the new `σ` returned.
"""
function extend_estimate!(x::Vector{T}, σ::Real, column::Vector{T}, k::Int, is_largest::Bool) where {T}
    overlap, corner = LinearAlgebra.dot(x, column), @inbounds column[k]
    scale = binade(max(σ, magnitude(overlap), magnitude(corner)))
    old, α, γ = σ / scale, overlap / scale, corner / scale
    # The best mixture of `x` and the new direction is an eigenvector of this 2×2 Gram matrix.
    top, bottom, coupling = abs2(old) + abs2(α), abs2(γ), α * conj(γ)
    c, s = jacobi_rotation(top, bottom, coupling)
    shift = real(s * conj(coupling)) / c
    largest = root(max(top - shift, bottom + shift))
    takes_first = (top - shift > bottom + shift) == is_largest
    kept, added = ifelse(takes_first, T(c), s), ifelse(takes_first, -conj(s), T(c))
    update!((v, i) -> ifelse(i == k, added, kept * v), x)
    return scale * (is_largest ? largest : old * abs(γ) / max(largest, floatmin(largest)))
end

"The size of the largest leading block of the triangular `r` whose estimated condition number is within `1 / rcond`."
function numerical_rank(r::Matrix{T}, rcond::Real)::Int where {T}
    n = size(r, 1)
    longest, shortest = build(==(1), T, n), build(==(1), T, n)
    largest = smallest = abs(r[1, 1])
    rank = Int(!iszero(largest))
    for k in 2:n
        column = column_of(r, k)
        largest = extend_estimate!(longest, largest, column, k, true)
        smallest = extend_estimate!(shortest, smallest, column, k, false)
        rank += (rank == k - 1) & !(largest * rcond > smallest)
    end
    return rank
end

"""
The shortest `x` for which the first `rank` rows of `r * x` and of `y` agree. If `how` is 'C', the adjoint of that map.
"""
function shortest_solution(how::Char, r::Matrix{T}, rank::Int, y::Matrix{T}) where {T}
    m, n = size(r)
    m == n && rank == n && return solve(Triangle(r, 'U', how), y)
    leading(x::Matrix) = masked((i, _) -> i <= rank, x)
    factors, τ = qr_factors(oriented(leading(r), 'C'))
    upper = Triangle(build((i, j) -> ifelse(j <= rank, @inbounds(factors[i, j]), T(i == j)), T, m, m), 'U')
    how == 'C' && return solve(upper, leading(with_rows(apply_q('L', 'C', factors, τ, y), m)))
    return apply_q('L', 'N', factors, τ, with_rows(leading(solve(upper', y)), n))
end

upper_factor(factors::Matrix) = masked(<=, with_rows(factors, min(size(factors)...)))

"`pinv(a) * b` at the rank that `\\` finds, or that for the adjoint of `a` if `how` is 'C'."
function least_squares(how::Char, a::Matrix{T}, b::Matrix{T}) where {T}
    check_rows(b, size(a, how == 'N' ? 1 : 2))
    factors, τ, order = pivoted_qr(a)
    r = upper_factor(factors)
    rank = numerical_rank(r, size(r, 1) * eps(real(T)))
    if how == 'C'
        return apply_q('L', 'N', factors, τ, with_rows(shortest_solution(how, r, rank, rows_of(b, order)), size(a, 1)))
    end
    return scatter_rows(shortest_solution(how, r, rank, with_rows(apply_q('L', 'C', factors, τ, b), size(r, 1))), order)
end

@rule function LinearAlgebra.ldiv!(
    qr::LinearAlgebra.QRPivoted{T,<:StridedMatrix}, b::AbstractMatrix{T}, rcond::Real,
) where {T<:BlasFloat}
    m, n = size(qr)
    size(b, 1) >= max(m, n) || throw(DimensionMismatch(lazy"B has $(size(b, 1)) rows, but needs $(max(m, n))"))
    (isempty(qr.factors) || isempty(b)) && return b, 0
    r = upper_factor(workspace(qr.factors))
    rank = numerical_rank(r, rcond)
    rank == 0 && return fill!(b, zero(T)), 0
    b[1:m, :] = rotated = apply_q!('L', 'C', qr.factors, qr.τ, b[1:m, :])
    b[1:n, :] = scatter_rows(shortest_solution('N', r, rank, with_rows(rotated, min(m, n))), qr.jpvt)
    return b, rank
end
