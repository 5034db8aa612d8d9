# Gaussian elimination with partial pivoting.

"The packed factors of `a`, the row that each step exchanged, and the first zero pivot or 0."
lu_factors(a::Matrix) = routine_unless(is_small(a), :getrf, (), (similar(a), Vector{Int}(undef, min(size(a)...))), a)

function portable(::Val{:getrf}, given::Matrix{T}) where {T}
    a = workspace(given)
    m, n = size(a)
    pivots = zeros(Int, min(m, n))
    for k in 1:min(m, n)
        column = column_of(a, k)
        p = first_largest(magnitude.(column), k)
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
    return a, pivots, first_where(k -> iszero(@inbounds a[k, k]), min(m, n))
end

"The order in which the exchanges of `pivots` leave `m` rows."
function row_order(pivots::AbstractVector{Int}, m::Int)
    order = build(identity, Int, m)
    for k in eachindex(pivots)
        p = clamp(@inbounds(pivots[k]), 1, m)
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
    order, x = row_order(pivots, n), workspace(T, b)
    how == 'N' && return solve(upper, solve(lower, rows_of(x, order)))
    return scatter_rows(solve(lower, solve(upper, x)), order)
end

"The matrix whose row `order[i]` is row `i` of `x`."
scatter_rows(x::Matrix, order::AbstractVector{Int}) = rows_of(x, inverse_order(order))

function inverse_order(order::AbstractVector{Int})
    n = length(order)
    return Primitives.scatter_reduce!(zeros(Int, n), :add, dense(Int, order), build(identity, Int, n))
end

@rule LinearAlgebra function (::typeof(Core.kwcall))(
    options::NamedTuple{(:check,)}, ::typeof(LAPACK.getrf!), a::AbstractMatrix{<:BlasFloat}, ipiv::AbstractVector{Int},
)
    options.check && check_finite(a)
    factors, pivots, info = lu_factors(workspace(a))
    return store!(a, factors), copyto!(ipiv, pivots), info
end

@rule function LAPACK.getrs!(
    how::AbstractChar, factors::AbstractMatrix{T}, pivots::AbstractVector{Int}, b::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    return store!(b, lu_solve(how, factors, pivots, b))
end

@rule function LAPACK.getri!(factors::AbstractMatrix{T}, pivots::AbstractVector{Int}) where {T<:BlasFloat}
    LAPACK.chklapackerror(first_zero(Triangle(factors, 'U')))
    check_rows(pivots, size(factors, 1))
    return store!(factors, lu_inverse(workspace(factors), pivots))
end

function lu_inverse(factors::Matrix, pivots::AbstractVector{Int})
    return first(routine_unless(!pays_to_call(factors), :getri, (), (similar(factors),), factors, workspace(pivots)))
end

function portable(::Val{:getri}, factors::Matrix{T}, pivots::Matrix{Int}) where {T}
    return lu_solve('N', factors, vec(pivots), identity_matrix(T, size(factors)...)), 0
end

@rule function LAPACK.gesv!(a::AbstractMatrix{T}, b::AbstractVecOrMat{T}) where {T<:BlasFloat}
    check_rows(b, checksquare(a))
    _, pivots, info = LAPACK.getrf!(a; check = false)
    LAPACK.chklapackerror(info)
    return LAPACK.getrs!('N', a, pivots, b), a, pivots
end
