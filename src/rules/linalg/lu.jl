# Gaussian elimination with partial pivoting.

"Replace `a` by its packed factors, and return the row that each step exchanged and the first zero pivot, or 0."
function eliminate!(a::Matrix{T}, may_exchange::Bool = true) where {T}
    m, n = size(a)
    pivots = zeros(Int, min(m, n))
    for k in 1:min(m, n)
        column = column_of(a, k)
        p = ifelse(may_exchange, first_largest(magnitude.(column), k), k)
        @inbounds pivots[k] = p
        raised, lowered = row_of(a, p), row_of(a, k)
        pivot = @inbounds column[p]
        divisor = ifelse(iszero(pivot), one(T), pivot)
        multipliers = build(i -> @inbounds(ifelse(i == p, column[k], column[i])) / divisor, T, m)
        update!(a) do v, i, j
            moved = @inbounds ifelse(i == k, raised[j], ifelse(i == p, lowered[j], v))
            reduced = @inbounds ifelse(j == k, multipliers[i], moved - multipliers[i] * raised[j])
            ifelse((i > k) & (j >= k), reduced, moved)
        end
    end
    return pivots, first_where(k -> iszero(@inbounds a[k, k]), min(m, n))
end

"The order in which the exchanges of `pivots` leave the rows."
function row_order(pivots::AbstractVector{Int})
    order = build(identity, Int, length(pivots))
    for k in eachindex(order)
        p = clamp(@inbounds(pivots[k]), 1, length(order))
        @inbounds order[k], order[p] = order[p], order[k]
    end
    return order
end

"`a \\ b` as a matrix, from the packed `factors` of `a`. `how` is the letter for `a`, its transpose or its adjoint."
function lu_solve(how::AbstractChar, factors::AbstractMatrix{T}, pivots::AbstractVector, b::AbstractVecOrMat) where {T}
    lower, upper = Triangle(factors, 'L', how, 'U'), Triangle(factors, 'U', how, 'N')
    n = size(factors, 1)
    check_rows(b, n)
    check_rows(pivots, n)
    order, x = row_order(pivots), workspace(T, b)
    if how == 'N'
        return substitute!(upper, substitute!(lower, build((i, j) -> @inbounds(x[order[i], j]), T, size(x)...)))
    end
    return scatter_rows(substitute!(lower, substitute!(upper, x)), order)
end

"The matrix whose row `order[i]` is row `i` of `x`."
function scatter_rows(x::Matrix{T}, order::AbstractVector{Int}) where {T}
    source = inverse_order(order)
    return build((i, j) -> @inbounds(x[source[i], j]), T, size(x)...)
end

function inverse_order(order::AbstractVector{Int})
    n = length(order)
    return vec(sum(build((i, k) -> ifelse(@inbounds(order[i]) == k, i, 0), Int, n, n); dims = 1))
end

@rule LinearAlgebra function (::typeof(Core.kwcall))(
    options::NamedTuple{(:check,)}, ::typeof(LAPACK.getrf!), a::AbstractMatrix{<:BlasFloat}, ipiv::AbstractVector{Int},
)
    options.check && check_finite(a)
    factors = workspace(a)
    pivots, info = eliminate!(factors)
    return store!(a, factors), copyto!(ipiv, pivots), info
end

@rule function LAPACK.getrs!(
    how::AbstractChar, factors::AbstractMatrix{T}, pivots::AbstractVector{Int}, b::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    return store!(b, lu_solve(how, factors, pivots, b))
end

@rule function LAPACK.getri!(factors::AbstractMatrix{T}, pivots::AbstractVector{Int}) where {T<:BlasFloat}
    LAPACK.chklapackerror(first_zero(Triangle(factors, 'U', 'N', 'N')))
    return store!(factors, lu_solve('N', factors, pivots, identity_matrix(T, size(factors)...)))
end
