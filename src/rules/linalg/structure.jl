# Tests and copies of a matrix's triangles, whose loops have a different length in each column.

"A matrix that has all of its elements in memory."
const DenseOperand{T} = Union{StridedMatrix{T},LinearAlgebra.AdjOrTrans{T,<:StridedMatrix{T}}}

"Whether `(i, j)` is in the part that LAPACK calls `uplo`: the upper triangle, the lower one, or else everything."
in_triangle(uplo::AbstractChar, i::Int, j::Int)::Bool = ((uplo != 'U') | (i <= j)) & ((uplo != 'L') | (i >= j))

"Whether `f(i, j)` holds throughout `a`."
everywhere(f::Any, a::AbstractMatrix)::Bool = all(build(f, Bool, size(a)...))

@rule function LinearAlgebra._isbanded_impl(a::DenseOperand{<:Multipliable}, lowest::Integer, highest::Integer)
    is_static(size(a)) || return original(LinearAlgebra._isbanded_impl, a, lowest, highest)
    return everywhere((i, j) -> (lowest <= j - i) & (j - i <= highest) | iszero(@inbounds a[i, j]), a)
end

@rule function LinearAlgebra.issymmetric(a::StridedMatrix{<:Multipliable})
    return size(a, 1) == size(a, 2) && everywhere((i, j) -> @inbounds(a[i, j] == a[j, i]), a)
end

@rule function LinearAlgebra.ishermitian(a::StridedMatrix{<:Multipliable})
    return size(a, 1) == size(a, 2) && everywhere((i, j) -> @inbounds(a[i, j] == conj(a[j, i])), a)
end

@rule function LinearAlgebra.triu!(a::StridedMatrix{<:Multipliable}, k::Integer)
    return update!((v, i, j) -> ifelse(j - i >= k, v, zero(v)), a)
end

@rule function LinearAlgebra.tril!(a::StridedMatrix{<:Multipliable}, k::Integer)
    return update!((v, i, j) -> ifelse(j - i <= k, v, zero(v)), a)
end

@rule function LinearAlgebra.copytri!(a::StridedMatrix{<:BlasFloat}, uplo::AbstractChar, conjugate::Bool, whole::Bool)
    (whole || !is_static(size(a))) && return original(LinearAlgebra.copytri!, a, uplo, conjugate, whole)
    checksquare(a)
    BLAS.chkuplo(uplo)
    mirror = oriented(a, conjugate ? 'C' : 'T')
    return update!((v, i, j) -> ifelse(in_triangle(uplo, i, j), v, @inbounds mirror[i, j]), a)
end

@rule function LAPACK.lacpy!(dest::AbstractMatrix{T}, a::AbstractMatrix{T}, uplo::AbstractChar) where {T<:BlasFloat}
    m, n = size(a)
    rows, columns = uplo == 'U' ? min(m, n) : m, uplo == 'L' ? min(m, n) : n
    LAPACK.lacpy_size_check(size(dest), (rows, columns))
    each_index((1:rows, 1:columns)) do I
        @inbounds dest[I] = ifelse(in_triangle(uplo, I[1], I[2]), a[I], dest[I])
    end
    return dest
end
