# The exponential of a matrix, by scaling and squaring. Two Padé approximants serve every norm, where LinearAlgebra
# chooses among five.

"The numerator of the Padé approximant of `exp` of degree `m`, from the constant term up, in 14 terms."
pade(m::Int) = ntuple(k -> Float64(binomial(m, k - 1) / prod(big, max(2m + 2 - k, 1):2m; init = big(1))), 14)

"Approximants, and the 1-norms up to which they are as exact as a `Float64`."
const SHORT_PADE, SHORT_REACH = pade(7), 0.95
const PADE, PADE_REACH = pade(13), 5.37

"Powers of two `d` for which `a .* d' ./ d` has each row about as long as its column, which lowers its norm."
function balancing(a::Matrix{T}) where {T}
    sizes, d = magnitude.(a), ones(real(T), size(a, 1))
    for _ in 1:MAX_SWEEPS
        is_settled = true
        for k in eachindex(d)
            own = @inbounds d[k]
            column, row = sum(column_of(sizes, k) ./ d) * own, sum(row_of(sizes, k) .* d) / own
            factor = binade(root(2 * row / column))
            helps = (min(row, column) > 0) & (10 * (column * factor + row / factor) < 9 * (column + row))
            @inbounds d[k] = ifelse(helps, own * factor, own)
            is_settled &= !helps
        end
        is_settled && break
    end
    return d
end

function pade_exp(a::Matrix{T}, is_short::Bool) where {T}
    unit, a2 = identity_matrix(T, size(a)...), a * a
    a4 = a2 * a2
    a6 = a4 * a2
    function every_other_term(from::Int)
        c = ntuple(k -> real(T)(ifelse(is_short, SHORT_PADE, PADE)[from + 2 * (k - 1)]), Val(7))
        high = is_short ? zero(a) : a6 * (c[5] .* a2 .+ c[6] .* a4 .+ c[7] .* a6)
        return c[1] .* unit .+ c[2] .* a2 .+ c[3] .* a4 .+ c[4] .* a6 .+ high
    end
    even, odd = every_other_term(1), a * every_other_term(2)
    factors, pivots, _ = lu_factors(even .- odd)
    return lu_solve('N', factors, pivots, even .+ odd)
end

function squared_exp(a::Matrix{T}) where {T}
    R = real(T)
    size = maximum(sum(abs, a; dims = 1))
    excess = size / R(PADE_REACH)
    divisor = ifelse(excess > 1, 2 * binade(excess), one(R))
    x = pade_exp(a ./ divisor, pays_to_call(a) && size <= SHORT_REACH)
    for _ in 1:exponent(divisor)
        store!(x, x * x)
    end
    return x
end

function balanced_exp(a::Matrix)
    d = balancing(a)
    return squared_exp(a .* (d' ./ d)) .* (d ./ d')
end

@rule function LinearAlgebra.exp!(a::StridedMatrix{T}) where {T<:BlasFloat}
    checksquare(a) == 0 && return a
    is_diagonal = Primitives.shortcut(LinearAlgebra.isdiag(a), a)
    is_hermitian = Primitives.shortcut(LinearAlgebra.ishermitian(a), a)
    is_diagonal || check_finite(a)
    x = balanced_exp(workspace(ifelse.(isfinite.(a), a, zero(T))))
    # Julia's result is exact for a diagonal matrix, and exactly Hermitian for a Hermitian one.
    return build(T, size(a)...) do i, j
        element, mirrored = @inbounds (x[i, j], conj(x[j, i]))
        is_diagonal && return i == j ? exp(@inbounds a[i, i]) : ifelse(isfinite(element), element, zero(T))
        ifelse(is_hermitian, element / 2 + mirrored / 2, element)
    end
end
