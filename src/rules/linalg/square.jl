# `\`, `inv` and determinants of a square matrix. LinearAlgebra picks a method by testing for zeros at run time; here
# one elimination serves every case. That is less to compile, and the zeros of a matrix that only happens to be
# triangular keep their derivatives.

const DenseSelfAdjoint{T} = LinearAlgebra.HermOrSym{T,<:StridedMatrix{T}}

"The `LU` of `a`. A lower triangular matrix keeps its rows in order, so that its pivots are its diagonal."
function square_lu(a::Matrix)
    factors = workspace(a)
    return LinearAlgebra.LU(factors, eliminate!(factors, !LinearAlgebra.istril(a))...)
end

is_triangular(a::Matrix)::Bool = LinearAlgebra.istril(a) | LinearAlgebra.istriu(a)

function solve_square(a::Matrix{T}, b::Matrix{T}) where {T}
    check_rows(b, size(a, 1))
    is_triangular(a) || check_finite(a)
    # Elimination would multiply the Infs and NaNs by zeros that substitution never reads.
    if is_triangular(a) & !(is_finite(a) & is_finite(b))
        t = Triangle(a, LinearAlgebra.istril(a), false)
        LAPACK.chknonsingular(first_zero(t))
        return ifelse.(LinearAlgebra.isdiag(a), b ./ diagonal_of(a), substitute!(t, workspace(b)))
    end
    lu = square_lu(a)
    LAPACK.chknonsingular(lu.info)
    return lu_solve('N', lu.factors, lu.ipiv, b)
end

@rule function LinearAlgebra.:\(
    a::Union{DenseOperand{T},DenseSelfAdjoint{T}}, b::Union{StridedVector{S},DenseOperand{S}},
) where {T<:BlasFloat,S<:Multipliable}
    (promote_type(T, S) === T && size(a, 1) == size(a, 2)) || return original(\, a, b)
    x = solve_square(workspace(a), workspace(T, b))
    return b isa AbstractVector ? vec(x) : x
end

# LinearAlgebra takes the real and imaginary parts apart through their memory.
@rule function LinearAlgebra.:\(f::LinearAlgebra.Factorization{T}, b::VecOrMat{Complex{T}}) where {T<:BlasReal}
    parts, k = f \ hcat(real.(b), imag.(b)), size(b, 2)
    x = complex.(parts[:, 1:k], parts[:, k+1:2k])
    return b isa Vector ? vec(x) : x
end

@rule function LinearAlgebra.inv(a::StridedMatrix{T}) where {T<:BlasFloat}
    n = checksquare(a)
    is_lower, is_upper = LinearAlgebra.istril(a), LinearAlgebra.istriu(a)
    # The inverse of a triangular matrix is triangular, whatever NaNs it holds.
    return update!(solve_square(workspace(a), identity_matrix(T, n, n))) do v, i, j
        ifelse(isnan(v) & (is_lower & (i < j) | is_upper & (i > j)), zero(T), v)
    end
end

"Whether a determinant must come from the diagonal alone, as elimination would spread NaNs or lose the sign of a zero."
needs_diagonal(a::Matrix, lu::LinearAlgebra.LU)::Bool = is_triangular(a) & ((lu.info != 0) | !is_finite(a))

function determinant(a::Matrix)
    lu = square_lu(a)
    return needs_diagonal(a, lu) ? prod(diagonal_of(a)) : LinearAlgebra.det(lu)
end

function log_determinant(a::Matrix)
    lu = square_lu(a)
    return LinearAlgebra.logabsdet(needs_diagonal(a, lu) ? LinearAlgebra.UpperTriangular(a) : lu)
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
