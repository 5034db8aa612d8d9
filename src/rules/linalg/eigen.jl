# Eigenvalues and eigenvectors of a Hermitian matrix, by two-sided Jacobi rotations.

"Rotate the Hermitian `a`, whose largest element is near one, until it is diagonal. `vectors` are rotated with it."
function diagonalize!(a::Matrix{T}, vectors::Union{Matrix{T},Nothing})::Nothing where {T}
    n = size(a, 1)
    for _ in 1:MAX_SWEEPS
        for round in 1:round_count(n)
            partners = partners_in(round, n)
            rotations = clearing(partners, real.(diagonal_of(a)), build(j -> @inbounds(a[j, partners[j]]), T, n))
            rotated = rotate_columns!(oriented(rotate_columns!(a, rotations), 'C'), rotations)
            # What rounding leaves of the cleared elements would keep the sweeps from ending.
            update!((_, i, j) -> @inbounds(ifelse((i == partners[j]) & (i != j), zero(T), rotated[i, j])), a)
            vectors === nothing || rotate_columns!(vectors, rotations)
        end
        everywhere((i, j) -> (i == j) | !(magnitude(@inbounds a[i, j]) > eps(real(T))), a) && break
    end
    return nothing
end

"The ascending eigenvalues of the Hermitian `a`, and its eigenvectors if `job` is 'V' or else an empty matrix."
function spectrum(job::AbstractChar, a::Matrix{T}) where {T}
    job in ('N', 'V') || throw(ArgumentError("the job must be 'N' or 'V'"))
    n = size(a, 1)
    n == 0 && return real(T)[], zeros(T, 0, 0)
    scale = scale_of(a)
    rotated, vectors = a ./ scale, job == 'V' ? identity_matrix(T, n, n) : nothing
    diagonalize!(rotated, vectors)
    unsorted = real.(diagonal_of(rotated)) .* scale
    order = ascending_order(unsorted)
    values = build(i -> @inbounds(unsorted[order[i]]), real(T), n)
    return values, vectors === nothing ? zeros(T, n, 0) : columns_of(vectors .* normal_phases(vectors), order)
end

function hermitian_spectrum(job::AbstractChar, uplo::AbstractChar, a::AbstractMatrix)
    full = workspace(LinearAlgebra.Hermitian(a, LinearAlgebra.sym_uplo(uplo)))
    check_finite(full)
    return spectrum(job, full)
end

"The part of a `spectrum` that LAPACK's `range` selects: all, by position, or by value."
function selected((values, vectors)::Tuple, range::AbstractChar, above::Real, upto::Real, from::Integer, to::Integer)
    range == 'A' && return values, vectors
    if range == 'I'
        1 <= from <= to <= length(values) || throw(ArgumentError("illegal choice of eigenvalue indices"))
    else
        above < upto || throw(ArgumentError("the lower boundary must be less than the upper boundary"))
    end
    kept = range == 'I' ? (from:to) : (count(<=(above), values)+1):count(<=(upto), values)
    return values[kept], isempty(vectors) ? vectors : vectors[:, kept]
end

@rule function LAPACK.syevr!(
    job::AbstractChar, range::AbstractChar, uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat},
    above::AbstractFloat, upto::AbstractFloat, from::Integer, to::Integer, ::AbstractFloat,
)
    return selected(hermitian_spectrum(job, uplo, a), range, above, upto, from, to)
end

@rule function LAPACK.syev!(job::AbstractChar, uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat})
    values, vectors = hermitian_spectrum(job, uplo, a)
    return job == 'V' ? (values, store!(a, vectors)) : values
end

@rule LAPACK.syevd!(job::AbstractChar, uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat}) = LAPACK.syev!(job, uplo, a)

@rule function LAPACK.stev!(job::AbstractChar, dv::AbstractVector{T}, ev::AbstractVector{T}) where {T<:BlasReal}
    values, vectors = spectrum(job, workspace(LinearAlgebra.SymTridiagonal(dv, ev)))
    return store!(dv, values), vectors
end

@rule function LAPACK.stegr!(
    job::AbstractChar, range::AbstractChar, dv::AbstractVector{T}, ev::AbstractVector{T},
    above::Real, upto::Real, from::Integer, to::Integer,
) where {T<:BlasReal}
    return selected(spectrum(job, workspace(LinearAlgebra.SymTridiagonal(dv, ev))), range, above, upto, from, to)
end

# With `b = l * l'`, the eigenvalues of `a * x = λ * b * x` are those of `l \ a / l'`.
@rule function LAPACK.sygvd!(
    problem::Integer, job::AbstractChar, uplo::AbstractChar, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    problem == 1 || refuse("the eigenvalues of a product of Hermitian matrices", "Use `eigen(A, B)`.")
    _, info = LAPACK.potrf!(uplo, b)
    LAPACK.chkposdef(info == 0 ? 0 : size(b, 1) + info)
    forward, backward = cholesky_triangles(uplo, b)
    half = substitute!(forward, workspace(LinearAlgebra.Hermitian(a, LinearAlgebra.sym_uplo(uplo))))
    values, vectors = spectrum(job, workspace(LinearAlgebra.Hermitian(substitute!(forward, oriented(half, 'C')))))
    return values, job == 'V' ? store!(a, substitute!(backward, vectors)) : a, b
end
