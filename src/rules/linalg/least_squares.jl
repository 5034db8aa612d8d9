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

"The shortest `x` for which the first `rank` rows of `r * x` and of `y` agree."
function shortest_solution(r::Matrix{T}, y::Matrix{T}, rank::Int) where {T}
    m, n = size(r)
    factors = build((i, j) -> ifelse(j <= rank, conj(@inbounds r[j, i]), zero(T)), T, n, m)
    τ = householder!(factors)
    lower = build((i, j) -> ifelse(i <= rank, conj(@inbounds factors[j, i]), T(i == j)), T, m, m)
    z = substitute!(Triangle(lower, true, false), workspace(y))
    x = build((i, j) -> ifelse(i <= rank, @inbounds(z[min(i, m), j]), zero(T)), T, n, size(y, 2))
    return reflect!(x, factors, τ, false)
end

@rule function LinearAlgebra.ldiv!(
    qr::LinearAlgebra.QRPivoted{T,<:StridedMatrix}, b::AbstractMatrix{T}, rcond::Real,
) where {T<:BlasFloat}
    m, n = size(qr)
    size(b, 1) >= max(m, n) || throw(DimensionMismatch(lazy"B has $(size(b, 1)) rows, but needs $(max(m, n))"))
    (isempty(qr.factors) || isempty(b)) && return b, 0
    factors = workspace(qr.factors)
    r = build((i, j) -> ifelse(i <= j, @inbounds(factors[i, j]), zero(T)), T, min(m, n), n)
    rank = numerical_rank(r, rcond)
    rank == 0 && return fill!(b, zero(T)), 0
    rotated = reflect!(b[1:m, :], factors, qr.τ, true)
    y = rotated[1:min(m, n), :]
    x = m >= n && rank == n ? substitute!(Triangle(r, false, false), y) : shortest_solution(r, y, rank)
    b[1:m, :] = rotated
    b[1:n, :] = scatter_rows(x, qr.jpvt)
    return b, rank
end
