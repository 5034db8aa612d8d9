# `\`, `inv` and determinants of a square matrix. LinearAlgebra picks a method by testing for zeros at run time. Each
# function here makes the same tests, and has one stated derivative for all their outcomes.

const DenseSelfAdjoint{T} = LinearAlgebra.HermOrSym{T,<:StridedMatrix{T}}

is_triangular(a::Matrix)::Bool = LinearAlgebra.istril(a) | LinearAlgebra.istriu(a)

"`a \\ b`, or that for the adjoint of `a` if `how` is 'C'."
function solve_square(how::Char, a::Matrix{T}, b::Matrix{T}) where {T}
    check_rows(b, size(a, 1))
    is_triangular(a) || return lu_solve(how, checked_lu(a)..., b)
    LAPACK.chknonsingular(first_zero(Triangle(a, 'U')))
    LinearAlgebra.isdiag(a) && return b ./ (how == 'C' ? conj.(diagonal_of(a)) : diagonal_of(a))
    return LinearAlgebra.istril(a) ? solve(Triangle(a, 'L', how), b) : solve(Triangle(a, 'U', how), b)
end

function checked_lu(a::Matrix)
    check_finite(a)
    factors, pivots, info = lu_factors(a)
    LAPACK.chknonsingular(info)
    return factors, pivots
end

function invert(a::Matrix{T}) where {T}
    is_triangular(a) || return lu_inverse(checked_lu(a)...)
    is_lower, is_upper = LinearAlgebra.istril(a), LinearAlgebra.istriu(a)
    # The inverse of a triangular matrix is triangular, whatever NaNs it holds.
    inverse = solve_square('N', a, identity_matrix(T, size(a)...))
    return masked((i, j) -> !(is_lower & (i < j) | is_upper & (i > j)), inverse)
end

@rule function LinearAlgebra.:\(
    a::Union{DenseOperand{T},DenseSelfAdjoint{T}}, b::Union{StridedVector{S},DenseOperand{S}},
) where {T<:BlasFloat,S<:Multipliable}
    (promote_type(T, S) === T && !isempty(a)) || return original(\, a, b)
    x = (size(a, 1) == size(a, 2) ? solve_square : least_squares)('N', workspace(a), workspace(T, b))
    return b isa AbstractVector ? vec(x) : x
end

# LinearAlgebra takes the real and imaginary parts apart through their memory.
@rule function LinearAlgebra.:\(f::LinearAlgebra.Factorization{T}, b::VecOrMat{Complex{T}}) where {T<:BlasReal}
    parts, k = f \ hcat(real.(b), imag.(b)), size(b, 2)
    x = complex.(parts[:, 1:k], parts[:, k+1:2k])
    return b isa Vector ? vec(x) : x
end

@rule function LinearAlgebra.inv(a::StridedMatrix{<:BlasFloat})
    checksquare(a)
    return invert(workspace(a))
end

determinant(a::Matrix) = is_triangular(a) ? prod(diagonal_of(a)) : LinearAlgebra.det(LinearAlgebra.LU(lu_factors(a)...))

function log_determinant(a::Matrix)
    is_triangular(a) && return LinearAlgebra.logabsdet(LinearAlgebra.UpperTriangular(a))
    return LinearAlgebra.logabsdet(LinearAlgebra.LU(lu_factors(a)...))
end

@rule function LinearAlgebra.det(a::Union{StridedMatrix{T},DenseSelfAdjoint{T}}) where {T<:BlasFloat}
    size(a, 1) == size(a, 2) || return original(LinearAlgebra.det, a)
    return a isa LinearAlgebra.Hermitian ? real(determinant(workspace(a))) : determinant(workspace(a))
end

@rule function LinearAlgebra.logabsdet(a::Union{StridedMatrix{T},DenseSelfAdjoint{T}}) where {T<:BlasFloat}
    checksquare(a)
    logarithm, phase = log_determinant(workspace(a))
    return logarithm, a isa LinearAlgebra.Hermitian ? T(sign(real(phase))) : phase
end

@rule function LinearAlgebra.logdet(a::DenseSelfAdjoint{<:BlasFloat})
    logarithm, phase = LinearAlgebra.logabsdet(a)
    return a isa LinearAlgebra.Hermitian ? real(logarithm + log(phase)) : logarithm + log(phase)
end
