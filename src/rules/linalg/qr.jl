# Householder QR. `Q` is the product of the reflectors `I - τ[k] * v * v'`, where `v` is zero above row `k`, one in it,
# and column `k` of the factors below it. The signs are LAPACK's.

function reflector_of(factors::Matrix{T}, k::Int) where {T}
    return build(i -> ifelse(i > k, @inbounds(factors[i, k]), T(i == k)), T, size(factors, 1))
end

"Do step `k` of the factorization of `a`, and return its `τ`."
function reflect_column!(a::Matrix{T}, k::Int)::T where {T}
    m = size(a, 1)
    head = @inbounds a[k, k]
    column = build(i -> ifelse(i >= k, @inbounds(a[i, k]), zero(T)), T, m)
    is_reduced = isreal(head) & all(build(i -> (i == k) | iszero(@inbounds column[i]), Bool, m))
    # LAPACK skips the reflection there, which makes its factors jump. Those of every matrix nearby have a derivative.
    if Primitives.order() > 0
        is_reduced &= iszero(head) | (T <: Real) & (k == m)
    end
    diagonal = ifelse(is_reduced, real(head), -copysign(LinearAlgebra.norm2(column), real(head)))
    τ = (diagonal - head) / ifelse(is_reduced, one(diagonal), diagonal)
    divisor = ifelse(is_reduced, one(T), head - diagonal)
    v = build(i -> ifelse(i == k, one(T), @inbounds(column[i]) / divisor), T, m)
    weights = conj(τ) .* times_vector(transpose(a), conj.(v))
    update!(a) do x, i, j
        reflected = @inbounds ifelse(j == k, ifelse(i == k, T(diagonal), v[i]), x - v[i] * weights[j])
        ifelse((i >= k) & (j >= k), reflected, x)
    end
    return τ
end

"Replace `a` by its packed factors, and return `τ`."
function householder!(a::Matrix{T}) where {T}
    τ = zeros(T, min(size(a)...))
    for k in eachindex(τ)
        @inbounds τ[k] = reflect_column!(a, k)
    end
    return τ
end

"As `householder!`, taking the longest remaining column at each step. Also returns the order of the columns."
function pivoted_householder!(a::Matrix{T}) where {T}
    m, n = size(a)
    τ, order = zeros(T, min(m, n)), build(identity, Int, n)
    for k in eachindex(τ)
        p = first_largest(column_norms(build((i, j) -> ifelse(i >= k, @inbounds(a[i, j]), zero(T)), T, m, n)), k)
        chosen, displaced = column_of(a, p), column_of(a, k)
        set_column!(a, p, displaced)
        set_column!(a, k, chosen)
        @inbounds order[k], order[p] = order[p], order[k]
        @inbounds τ[k] = reflect_column!(a, k)
    end
    return τ, order
end

"Replace `x` by `Q * x`, or by `Q' * x` if `is_adjoint`."
function reflect!(x::Matrix{T}, factors::Matrix{T}, τ::AbstractVector{T}, is_adjoint::Bool) where {T}
    check_rows(x, size(factors, 1))
    length(τ) <= min(size(factors)...) || throw(DimensionMismatch("there are more reflectors than the factors hold"))
    for step in 1:length(τ)
        k = is_adjoint ? step : length(τ) + 1 - step
        v = reflector_of(factors, k)
        weights = @inbounds(is_adjoint ? conj(τ[k]) : τ[k]) .* times_vector(transpose(x), conj.(v))
        update!((y, i, j) -> ifelse(i >= k, y - @inbounds(v[i] * weights[j]), y), x)
    end
    return x
end

"Multiply `c` by `Q`, as LAPACK's letters for the side and the transposition say."
function apply_q!(side::AbstractChar, how::AbstractChar, a::AbstractMatrix, τ::AbstractVector, c::AbstractVecOrMat)
    is_adjoint = LAPACK.chktrans(how) != 'N'
    LAPACK.chkside(side) == 'L' && return store!(c, reflect!(workspace(c), workspace(a), τ, is_adjoint))
    return store!(c, reflect!(oriented(c, 'C'), workspace(a), τ, !is_adjoint)')
end

"The upper triangular `t` for which `Q` is `I - V * t * V'`, where the columns of `V` are the reflectors."
function compact_form(factors::Matrix{T}, τ::Vector{T}) where {T}
    r = length(τ)
    reflectors = build((i, j) -> ifelse(i > j, @inbounds(factors[i, j]), T(i == j)), T, size(factors, 1), r)
    overlaps, t = product(T, reflectors', reflectors), zeros(T, r, r)
    for k in 1:r
        earlier = times_vector(t, column_of(overlaps, k))
        set_column!(t, k, build(i -> @inbounds(τ[k] * (T(i == k) - earlier[i])), T, r))
    end
    return t
end

# LAPACK keeps only the diagonal blocks of the compact form, side by side.
@rule function LAPACK.geqrt!(a::AbstractMatrix{T}, blocks::AbstractMatrix{T}) where {T<:BlasFloat}
    width, r = size(blocks, 1), min(size(a)...)
    (width <= r && size(blocks, 2) == r) || throw(ArgumentError("the block reflectors do not fit the matrix"))
    factors = workspace(a)
    t = compact_form(factors, householder!(factors))
    update!(blocks) do _, i, j
        row = i + j - mod1(j, width)
        ifelse(row <= j, @inbounds(t[min(row, j), j]), zero(T))
    end
    return store!(a, factors), blocks
end

@rule function LAPACK.geqp3!(a::AbstractMatrix{<:BlasFloat})
    factors = workspace(a)
    τ, order = pivoted_householder!(factors)
    return store!(a, factors), τ, size(a, 1) == 0 ? zero(order) : order  # LAPACK is not called without rows
end

@rule function LAPACK.gemqrt!(
    side::AbstractChar, how::AbstractChar, a::AbstractMatrix{T}, blocks::AbstractMatrix{T}, c::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    return apply_q!(side, how, a, build(k -> @inbounds(blocks[mod1(k, size(blocks, 1)), k]), T, size(blocks, 2)), c)
end

@rule function LAPACK.ormqr!(
    side::AbstractChar, how::AbstractChar, a::AbstractMatrix{T}, τ::AbstractVector{T}, c::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    return apply_q!(side, how, a, τ, c)
end
