# Linear algebra. The factorizations of src/rules/linalg are differentiated as the loops that they are, except where
# those iterate to convergence, or pass through vectors that have no derivative.

using LinearAlgebra: BlasFloat, Diagonal

const DenseHermitian = Union{
    Rules.DenseSelfAdjoint{<:LinearAlgebra.BlasReal},LinearAlgebra.Hermitian{<:BlasFloat,<:StridedMatrix},
}

@derivative function Rules.solve_square(a::Matrix, b::Matrix)
    return stated(Rules.solve_square, a, b) do dx, x, a, _
        db = Rules.solve_square(Rules.oriented(a, 'C'), dx)
        -(db * x'), db
    end
end

"Whether each column has an element that is not zero."
used_columns(d::AbstractMatrix) = vec(any(!iszero, d; dims = 1))

"The gap up to which two of these values count as equal."
resolution(values::Vector{R}) where {R} = 4 * eps(R) * maximum(abs, values; init = zero(R))

"""
The cotangents `d` of the first of some `values`. Equal values have no second derivatives, and a slope of zero would
hide that. So if these are to be differentiated, those of equal values are NaN.
"""
function unless_equal(d::Vector{R}, values::Vector{R}) where {R}
    Primitives.order() == 0 && return d
    equals = count(abs.(values[eachindex(d)] .- values') .<= resolution(values); dims = 2)
    return Primitives.apply.(:scale, d, ifelse.(vec(equals) .> 1, R(NaN), one(R)))
end

"""
`1 / (values[j] - values[i])` off the diagonal. Vectors whose values are equal can turn freely, so they have no
derivative: that is NaN if they are `used`.
"""
function inverse_gaps(values::Vector{R}, used::AbstractVector{Bool}) where {R}
    tolerance = resolution(values)
    return Rules.build(R, length(values), length(values)) do i, j
        @inbounds gap, matters = values[j] - values[i], (i != j) & (used[i] | used[j])
        abs(gap) > tolerance ? inv(gap) : ifelse(matters, R(NaN), zero(R))
    end
end

@derivative function Rules.spectrum(job::AbstractChar, a::Matrix)
    return stated(Rules.spectrum, job, a) do (dvalues, dvectors), result, _, a
        values, vectors = job == 'V' ? result : Rules.spectrum('V', a)
        dvalues = unless_equal(dvalues, values)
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
        # Unless the matrix is real and square, a singular value of zero has a kink as the length of a vector does.
        ds = unless_equal(ds, T <: Real && size(a, 1) == n ? s : [s; zero(real(T))])
        job == 'N' && return nothing, u * Diagonal(ds) * v'
        # Nor is there a derivative of the columns that only complete a basis.
        validity = any(!iszero, du[:, n+1:end]) ? T(NaN) : one(T)
        nothing, validity .* svd_pullback(u[:, 1:n], s, v, du[:, 1:n], ds, dv)
    end
end

# Through the eigenvectors, it would have none at a multiple eigenvalue.
@derivative function LinearAlgebra.exp(a::DenseHermitian)
    y = constant(exp, a)
    return typeof(y)(differentiated_as(y.data, exp(Matrix(a))), y.uplo)
end

"`(f(x) - f(y)) / (x - y)`, or the slope between them where that would cancel."
function divided_difference(f::Function, x::T, y::T) where {T<:Inexact}
    tolerance, fx, fy, middle = cbrt(eps(real(T))), f(x), f(y), (x + y) / 2
    cancels = (abs(fx - fy) <= tolerance * abs(fx)) & (abs(x - y) <= tolerance * max(abs(x), one(real(T))))
    return cancels ? slope(f, middle, f(middle)) : (fx - fy) / (x - y)
end

"The function `f` of a Hermitian matrix, with the derivative of Daleckii and Krein, which holds at equal eigenvalues."
function of_spectrum(f::Function, a::LinearAlgebra.HermOrSym{T}) where {T}
    # `f` makes this same call, so the two end up as one loop.
    values, vectors = LinearAlgebra.eigen(a)
    y = constant(f, a)
    data = with_pullback(parent(y), (Matrix(a),)) do dy, _, _
        # Julia takes the eigenvalues as complex numbers if they are outside the real domain of `f`.
        is_real = y isa Union{LinearAlgebra.Hermitian,AbstractMatrix{<:Real}}
        points = !is_real ? complex.(values) : f in (sqrt, log) ? abs.(values) : values
        weights = conj.(divided_difference.(f, points, transpose(points)))
        da = vectors * (weights .* (vectors' * dy * vectors)) * vectors'
        (T <: Real ? real.(da) : da,)
    end
    return y isa LinearAlgebra.HermOrSym ? typeof(y)(data, y.uplo) : data
end

for f in (:sqrt, :cbrt, :log, :sin, :cos, :tan, :sinh, :cosh, :tanh, :asin, :acos, :atan, :asinh, :acosh, :atanh)
    @eval @derivative LinearAlgebra.$f(a::DenseHermitian) = of_spectrum($f, a)
end

# Through the singular vectors, it would have none at equal singular values. This is the derivative at a fixed rank.
@derivative function LinearAlgebra.pinv(a::Rules.DenseOperand{<:BlasFloat})
    return stated(LinearAlgebra.pinv, Matrix(a)) do dx, x, a
        left, right = dx' * x * x', x' * x * dx'
        (left - a * (x * left) + right - right * x * a - x' * dx * x',)
    end
end
