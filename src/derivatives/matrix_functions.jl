# Functions of a matrix. They are smooth at repeated eigenvalues, where its decompositions are not.

const DenseHermitian = Union{
    Rules.DenseSelfAdjoint{<:LinearAlgebra.BlasReal},LinearAlgebra.Hermitian{<:BlasFloat,<:StridedMatrix},
}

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
    # `f` makes this same call, so the two end up as one. Only second derivatives look into it.
    values, vectors =
        Primitives.at_order(() -> LinearAlgebra.eigen(a), Primitives.order() == 1 ? 0 : Primitives.order())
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

# A general matrix is differentiated in the basis of its Schur vectors, which is held fixed. So it is triangular there,
# but its changes are not, and the rules for triangular matrices below hold for any change.

in_fixed_basis(z::Matrix, t::Matrix, a::Matrix) = differentiated_as(t, z' * a * z)

@derivative function Rules.triangular_form(a::Matrix)
    z, t = constant(Rules.triangular_form, a)
    return z, in_fixed_basis(z, t, a)
end

@derivative function Rules.solve_sylvester(hows::NTuple{2,Char}, a::Matrix, b::Matrix, c::Matrix)
    return stated(Rules.solve_sylvester, hows, a, b, c) do dx, x, _, a, b, _
        dc = Rules.solve_sylvester(map(adjoint_letter, hows), a, b, dx)
        nothing, unoriented(hows[1], -dc * x'), unoriented(hows[2], -x' * dc), dc
    end
end

@derivative function Rules.triangular_root(t::Matrix)
    return stated((dr, r, _) -> (Rules.solve_sylvester(('C', 'C'), r, r, dr),), Rules.triangular_root, t)
end

@derivative Rules.corrected(rough::Matrix, exact::Matrix) = differentiated_as(exact, rough)

@derivative function LinearAlgebra.schurpow(a::StridedMatrix{<:BlasFloat}, p::Real)
    y = constant(LinearAlgebra.schurpow, a, p)
    model = Rules.balanced_exp(p .* complex.(Rules.through_schur(Rules.triangular_log, Rules.workspace(a))))
    return differentiated_as(y, like_matrix(y, model))
end

function sylvester_in_schur_bases(how::Char, a::AbstractMatrix, b::AbstractMatrix, c::AbstractMatrix)
    (p, s), (q, t) = map((a, b)) do x
        LinearAlgebra.checksquare(x)
        form, _, z = constant(Rules.schur_factors, 'V', Rules.workspace(x))
        z, in_fixed_basis(z, form, Rules.workspace(x))
    end
    return p * Rules.solve_sylvester(('N', how), s, t, -(p' * c * q)) * q'
end

@derivative function LinearAlgebra.sylvester(
    a::AbstractMatrix{T}, b::AbstractMatrix{T}, c::AbstractMatrix{T},
) where {T<:BlasFloat}
    return sylvester_in_schur_bases('N', a, b, c)
end

@derivative function LinearAlgebra.lyap(a::AbstractMatrix{T}, c::AbstractMatrix{T}) where {T<:BlasFloat}
    return sylvester_in_schur_bases('C', a, a, c)
end
