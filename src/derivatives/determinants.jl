# The derivatives of a determinant, which is smooth at the singular matrices too.

@derivative Rules.determinant(a::Matrix) = stated((dy, _, a) -> (dy .* adjugate(a)',), Rules.determinant, a)

@derivative function Rules.log_determinant(a::Matrix{T}) where {T}
    return stated(Rules.log_determinant, a) do (dlogarithm, dphase), (_, phase), a
        ((T <: Real ? dlogarithm : complex(dlogarithm, imag(phase' * dphase))) .* Rules.invert(a)',)
    end
end

# Moving a zero pivot by a rounding error leaves the adjugate as accurate, and makes it the determinant times the
# inverse. The derivative of that product cancels to nothing at a small pivot.
function adjugate(a::Matrix{T}) where {T}
    factors, pivots, _ = Rules.lu_factors(a)
    rounding, largest = eps(real(T)), maximum(abs, Primitives.stop_gradient(a); init = zero(real(T)))
    if Primitives.order() > 0 && !isempty(a) && minimum(abs, Rules.diagonal_of(factors)) <= cbrt(rounding) * largest
        return singular_adjugate(a)
    end
    nudge = rounding^2 * max(largest, rounding)
    Rules.update!((v, i, j) -> ifelse((i == j) & iszero(v), v + nudge, v), factors)
    return LinearAlgebra.det(LinearAlgebra.LU(factors, pivots, 0)) .* Rules.lu_inverse(factors, pivots)
end

"""
The adjugate to first order, with no division. Between its singular vectors, which are held fixed, `a` is a diagonal
matrix plus a change that is zero. If higher orders are asked for and there are any, it is NaN.
"""
function singular_adjugate(a::Matrix{T}) where {T}
    n = size(a, 1)
    u, s, vt = constant(Rules.singular_factors, 'S', 'D', a)
    v = vt'
    change = u' * (a - Primitives.stop_gradient(a)) * v
    others = Rules.build((k, i, j) -> ifelse((k == i) | (k == j), one(real(T)), @inbounds s[k]), real(T), n, n, n)
    minors = reshape(prod(others; dims = 1), n, n)
    couplings = minors - Diagonal(minors)
    middle = Diagonal(Rules.diagonal_of(minors) + couplings * Rules.diagonal_of(change)) - couplings .* change
    validity = Primitives.order() > 1 && n > 2 ? T(NaN) : one(T)
    return (validity * constant(Rules.determinant, u * v')) .* (v * middle * u')
end

# The factors of a singular matrix have lost what its determinant's derivative needs.
@derivative function LinearAlgebra.det(lu::LinearAlgebra.LU{T}) where {T<:Inexact}
    y = Primitives.original(LinearAlgebra.det, lu)
    return LinearAlgebra.issuccess(lu) ? y : differentiated_as(y, sum(lu.factors) * T(NaN))
end
