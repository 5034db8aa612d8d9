# Linear algebra. The factorizations of src/rules/linalg are differentiated as the loops that they are, except where
# those take a shortcut or iterate to convergence.

using LinearAlgebra: BlasFloat, Diagonal

@derivative function Rules.solve_square(a::Matrix, b::Matrix)
    return stated(Rules.solve_square, a, b) do dx, x, a, _
        db = Rules.solve_square(Rules.oriented(a, 'C'), dx)
        -(db * x'), db
    end
end

# Moving a zero pivot by a rounding error leaves the adjugate as accurate, and makes it the determinant times the
# inverse.
function adjugate(a::Matrix{T}) where {T}
    factors = Rules.workspace(a)
    pivots, _ = Rules.eliminate!(factors)
    nudge = eps(real(T))^2 * max(maximum(abs, Primitives.stop_gradient(a)), eps(real(T)))
    Rules.update!((v, i, j) -> ifelse((i == j) & iszero(v), v + nudge, v), factors)
    inverse = Rules.lu_solve('N', factors, pivots, Rules.identity_matrix(T, size(a)...))
    return LinearAlgebra.det(LinearAlgebra.LU(factors, pivots, 0)) .* inverse
end

@derivative Rules.determinant(a::Matrix) = stated((dy, _, a) -> (dy .* adjugate(a)',), Rules.determinant, a)

"Whether each column has an element that is not zero."
used_columns(d::AbstractMatrix) = vec(any(!iszero, d; dims = 1))

"""
`1 / (values[j] - values[i])` off the diagonal. Vectors whose values are equal can turn freely, so they have no
derivative: that is NaN if they are `used`.
"""
function inverse_gaps(values::Vector{R}, used::AbstractVector{Bool}) where {R}
    tolerance = 4 * eps(R) * maximum(abs, values; init = zero(R))
    return Rules.build(R, length(values), length(values)) do i, j
        @inbounds gap, matters = values[j] - values[i], (i != j) & (used[i] | used[j])
        abs(gap) > tolerance ? inv(gap) : ifelse(matters, R(NaN), zero(R))
    end
end

@derivative function Rules.spectrum(job::AbstractChar, a::Matrix)
    return stated(Rules.spectrum, job, a) do (dvalues, dvectors), result, _, a
        values, vectors = job == 'V' ? result : Rules.spectrum('V', a)
        job == 'V' || return nothing, vectors * Diagonal(dvalues) * vectors'
        middle = inverse_gaps(values, used_columns(dvectors)) .* (vectors' * dvectors) + Diagonal(dvalues)
        nothing, vectors * middle * vectors'
    end
end

"`d ./ s'`, where a zero stays zero."
over(d::AbstractMatrix, s::Vector) = map((x, y) -> iszero(x) & iszero(y) ? zero(x) : x / y, d, repeat(s', size(d, 1)))

function svd_pullback(u::Matrix{T}, s::Vector, v::Matrix{T}, du::Matrix{T}, ds::Vector, dv::Matrix{T}) where {T}
    left, right = u' * du, v' * dv
    gaps = inverse_gaps(abs2.(s), used_columns(du) .| used_columns(dv))
    middle = gaps .* ((left .- left') .* s' .+ s .* (right .- right')) + Diagonal(ds)
    T <: Complex && (middle += over(Matrix(Diagonal(im .* imag.(LinearAlgebra.diag(left)))), s))
    beyond = size(u, 1) > size(u, 2) ? over(du - u * left, s) : false
    return (u * middle .+ beyond) * v'
end

@derivative function Rules.tall_svd(job::AbstractChar, a::Matrix{T}) where {T}
    n = size(a, 2)
    return stated(Rules.tall_svd, job, a) do (du, ds, dv), result, _, a
        u, s, v = job == 'N' ? Rules.tall_svd('S', a) : result
        job == 'N' && return nothing, u * Diagonal(ds) * v'
        # Nor is there a derivative of the columns that only complete a basis.
        validity = any(!iszero, du[:, n+1:end]) ? T(NaN) : one(T)
        nothing, validity .* svd_pullback(u[:, 1:n], s, v, du[:, 1:n], ds, dv)
    end
end

# Through the eigenvectors, it would have none at a multiple eigenvalue.
@derivative function LinearAlgebra.exp(a::Rules.DenseSelfAdjoint{<:LinearAlgebra.BlasReal})
    y = constant(exp, a)
    return typeof(y)(differentiated_as(y.data, exp(Matrix(a))), y.uplo)
end

@derivative function LinearAlgebra.exp!(a::StridedMatrix{<:BlasFloat})
    return differentiated_as(constant(LinearAlgebra.exp!, a), Rules.balanced_exp(Rules.workspace(a)))
end

# LinearAlgebra skips the factors that are zero or one.
@derivative function LinearAlgebra.mul!(
    c::AbstractVecOrMat, a::AbstractVecOrMat, b::AbstractVecOrMat, α::Number, β::Number,
)
    is_plain = all(factor -> Primitives.is_static(factor) || !(factor isa Inexact), (α, β))
    is_plain && return Primitives.original(LinearAlgebra.mul!, c, a, b, α, β)
    products = LinearAlgebra.mul!(similar(c, promote_type(eltype(a), eltype(b))), a, b)
    term(factor::Number, x::Number) = ifelse(iszero(factor) & !isfinite(x), zero(x * factor), x * factor)
    return c .= term.(α, products) .+ term.(β, c)
end
