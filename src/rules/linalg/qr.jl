# Householder QR. `Q` is the product of the reflectors `I - τ[k] * v * v'`, where `v` is zero above row `k`, one in it,
# and column `k` of the factors below it. The signs are LAPACK's.

"How many reflectors LinearAlgebra's `qr` makes a block of."
const BLOCK_WIDTH = 36

"The first `count` reflectors, as columns."
function reflectors_of(factors::Matrix{T}, count::Int) where {T}
    return build((i, j) -> ifelse(i > j, @inbounds(factors[i, j]), T(i == j)), T, size(factors, 1), count)
end

"Do step `k` of the factorization of `a`, and return its `τ`."
function reflect_column!(a::Matrix{T}, k::Int)::T where {T}
    m = size(a, 1)
    head = @inbounds a[k, k]
    column = build(i -> ifelse(i >= k, @inbounds(a[i, k]), zero(T)), T, m)
    is_reduced = isreal(head) & all(build(i -> (i == k) | iszero(@inbounds column[i]), Bool, m))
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

function portable(::Val{:geqrt}, a::Matrix{T}) where {T}
    factors, τ = workspace(a), zeros(T, min(size(a)...))
    for k in eachindex(τ)
        @inbounds τ[k] = reflect_column!(factors, k)
    end
    return factors, block_factors(factors, τ, block_width(a)), 0
end

# It takes the longest remaining column at each step.
function portable(::Val{:geqp3}, given::Matrix{T}) where {T}
    a = workspace(given)
    τ, order = zeros(T, min(size(a)...)), build(identity, Int, size(a, 2))
    for k in eachindex(τ)
        p = first_largest(column_norms(masked((i, _) -> i >= k, a)), k)
        chosen, displaced = column_of(a, p), column_of(a, k)
        set_column!(a, p, displaced)
        set_column!(a, k, chosen)
        @inbounds order[k], order[p] = order[p], order[k]
        @inbounds τ[k] = reflect_column!(a, k)
    end
    return a, τ, order, 0
end

"The upper triangular `t` for which `Q` is `I - v * t * v'`, where the columns of `v` are the reflectors."
function compact_form(v::Matrix{T}, τ::Vector{T}) where {T}
    return solve(Triangle(τ .* product(T, v', v), 'U', 'N', 'U'), Matrix(LinearAlgebra.Diagonal(τ)))
end

"The diagonal blocks of the compact form, side by side, which is all that LAPACK keeps of it."
function block_factors(factors::Matrix{T}, τ::Vector{T}, width::Int) where {T}
    count = length(τ)
    blocks = zeros(T, width, count)
    for start in 0:max(width, 1):(count - 1)
        # The last block may be narrower. A reflector whose `τ` is zero changes nothing.
        own(j::Int) = min(start + j, count)
        element(i::Int, j::Int) = ifelse(i > own(j), @inbounds(factors[i, own(j)]), T(i == own(j)))
        v = build(element, T, size(factors, 1), width)
        t = compact_form(v, build(j -> ifelse(start + j <= count, @inbounds(τ[own(j)]), zero(T)), T, width))
        each_index(I -> (start + I[2] <= count && (@inbounds blocks[I[1], start + I[2]] = t[I]); nothing), axes(t))
    end
    return blocks
end

block_width(a::Matrix)::Int = min(BLOCK_WIDTH, size(a)...)
scales_of(blocks::Matrix{T}) where {T} = build(k -> @inbounds(blocks[mod1(k, size(blocks, 1)), k]), T, size(blocks, 2))

function blocked_qr(a::Matrix{T}) where {T}
    return routine_unless(is_small(a), :geqrt, (), (similar(a), Matrix{T}(undef, block_width(a), min(size(a)...))), a)
end

"The packed factors of `a`, and `τ`."
function qr_factors(a::Matrix)
    factors, blocks, _ = blocked_qr(a)
    return factors, scales_of(blocks)
end

"As `qr_factors`, with the order of the columns."
function pivoted_qr(a::Matrix{T}) where {T}
    results = (similar(a), Vector{T}(undef, min(size(a)...)), Vector{Int}(undef, size(a, 2)))
    return Base.front(routine_unless(is_small(a), :geqp3, (), results, a))
end

function portable(::Val{:ormqr}, side::Char, how::Char, c::Matrix{T}, factors::Matrix{T}, τ::Array{T}) where {T}
    v = reflectors_of(factors, length(τ))
    t = oriented(compact_form(v, vec(τ)), how)
    return c - (side == 'L' ? v * (t * (v' * c)) : ((c * v) * t) * v'), factors, 0
end

function portable(::Val{:gemqrt}, side::Char, how::Char, c::Matrix, factors::Matrix, blocks::Matrix)
    return first(portable(Val(:ormqr), side, how, c, factors, scales_of(blocks))), 0
end

"`c` times `Q` on that side, or times its adjoint if `how` is 'C'. `scales` is `τ`, or the blocks' factors."
function apply_q(side::Char, how::Char, factors::Matrix{T}, scales::VecOrMat{T}, c::Matrix{T}) where {T}
    check_rows(side == 'L' ? c : c', size(factors, 1))
    count = last(size(scales))
    count <= min(size(factors)...) || throw(DimensionMismatch("there are more reflectors than the factors hold"))
    (count == 0 || isempty(c)) && return copy(c)
    name, results = scales isa Vector ? (:ormqr, (similar(c), similar(factors))) : (:gemqrt, (similar(c),))
    adjoint = (side, how == 'N' ? 'C' : 'N')
    return first(routine_unless(!pays_to_call(factors), name, (side, how), results, c, factors, scales; adjoint))
end

function apply_q!(
    side::AbstractChar, how::AbstractChar, a::AbstractMatrix, scales::AbstractVecOrMat, c::AbstractVecOrMat,
)
    side, how = static((LAPACK.chkside(side), LAPACK.chktrans(how)), "the side of a product")
    return store!(c, apply_q(side, how == 'N' ? 'N' : 'C', workspace(a), dense(eltype(a), scales), workspace(c)))
end

"The first `columns` of `Q`."
function leading_q(factors::Matrix{T}, τ::Vector{T}, columns::Int) where {T}
    return apply_q('L', 'N', factors, τ, identity_matrix(T, size(factors, 1), columns))
end

@rule function LAPACK.geqrt!(a::AbstractMatrix{T}, blocks::AbstractMatrix{T}) where {T<:BlasFloat}
    given, width, r = workspace(a), size(blocks, 1), min(size(a)...)
    (width <= r && size(blocks, 2) == r) || throw(ArgumentError("the block reflectors do not fit the matrix"))
    if Primitives.order() == 0 && width == block_width(given)
        factors, own, _ = blocked_qr(given)
        return store!(a, factors), store!(blocks, own)
    end
    factors, τ = qr_factors(given)
    return store!(a, factors), store!(blocks, block_factors(factors, τ, width))
end

@rule function LAPACK.geqrf!(a::AbstractMatrix{T}, τ::AbstractVector{T}) where {T<:BlasFloat}
    check_rows(τ, min(size(a)...))
    factors, scales = qr_factors(workspace(a))
    return store!(a, factors), store!(τ, scales)
end

@rule function LAPACK.geqp3!(a::AbstractMatrix{<:BlasFloat})
    factors, τ, order = pivoted_qr(workspace(a))
    return store!(a, factors), τ, size(a, 1) == 0 ? zero(order) : order  # LAPACK is not called without rows
end

@rule function LAPACK.gemqrt!(
    side::AbstractChar, how::AbstractChar, a::AbstractMatrix{T}, blocks::AbstractMatrix{T}, c::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    return apply_q!(side, how, a, blocks, c)
end

@rule function LAPACK.ormqr!(
    side::AbstractChar, how::AbstractChar, a::AbstractMatrix{T}, τ::AbstractVector{T}, c::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    return apply_q!(side, how, a, τ, c)
end

@rule function LAPACK.orgqr!(a::AbstractMatrix{T}, τ::AbstractVector{T}, count::Integer) where {T<:BlasFloat}
    n = min(size(a)...)
    count <= n || throw(DimensionMismatch(lazy"there are $count reflectors, but room for only $n"))
    a[:, 1:n] = leading_q(workspace(a), τ[1:count], n)
    return n < size(a, 2) ? a[:, 1:n] : a
end

# The packed LQ factors of a matrix are the adjoint of its adjoint's QR factors.

@rule function LAPACK.gelqf!(a::AbstractMatrix{T}, τ::AbstractVector{T}) where {T<:BlasFloat}
    return store!(a, first(LAPACK.geqrf!(oriented(a, 'C'), τ))'), τ
end

@rule function LAPACK.ormlq!(
    side::AbstractChar, how::AbstractChar, a::AbstractMatrix{T}, τ::AbstractVector{T}, c::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    return apply_q!(side, LAPACK.chktrans(how) == 'N' ? 'C' : 'N', a', τ, c)
end

@rule function LAPACK.orglq!(a::AbstractMatrix{T}, τ::AbstractVector{T}, count::Integer) where {T<:BlasFloat}
    q = LAPACK.orgqr!(oriented(a, 'C'), τ, count)'
    a[1:size(q, 1), :] = q
    return size(q) == size(a) ? a : workspace(q)
end
