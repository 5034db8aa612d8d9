# Eigenvalues and eigenvectors of a Hermitian matrix. The portable method is two-sided Jacobi rotations.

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
        # Beside its own two diagonal elements, since those may be far smaller than the largest.
        sizes, least = root.(abs.(real.(diagonal_of(a)))), floatmin(real(T)) / eps(real(T))
        is_left(i::Int, j::Int) = @inbounds magnitude(a[i, j]) > max(eps(real(T)) * sizes[i] * sizes[j], least)
        everywhere((i, j) -> (i == j) | !is_left(i, j), a) && break
    end
    return nothing
end

"The row of its eigenvectors that LAPACK leaves real."
real_row(uplo::Char, n::Int)::Int = uplo == 'U' ? n : 1

"The ascending eigenvalues of the Hermitian `a`, and its eigenvectors if `job` is 'V' or else an empty matrix."
function jacobi_spectrum(job::Char, uplo::Char, a::Matrix{T}) where {T}
    n, scale = size(a, 1), scale_of(a)
    rotated, vectors = a ./ scale, job == 'V' ? identity_matrix(T, n, n) : nothing
    diagonalize!(rotated, vectors)
    unsorted = real.(diagonal_of(rotated)) .* scale
    order = ascending_order(unsorted)
    values = build(i -> @inbounds(unsorted[order[i]]), real(T), n)
    vectors === nothing && return values, zeros(T, n, 0)
    return values, columns_of(vectors .* lapack_phases(vectors, real_row(uplo, n)), order)
end

"Which eigenvalues are wanted, by LAPACK's `range`: 'A'll, those whose 'V'alue is within `bounds`, or by 'I'ndex."
struct Selection
    range::Char
    bounds::NTuple{3,Float64}  # above, up to, and the tolerance
    indices::NTuple{2,Int}
end

const WHOLE_SPECTRUM = Selection('A', (0.0, 0.0, -1.0), (0, 0))

function Selection(n::Int, range::AbstractChar, bounds::NTuple{3,Real}, indices::NTuple{2,Integer})
    range = static(range, "the range of eigenvalues")
    range in ('A', 'V', 'I') || throw(ArgumentError("the range must be 'A', 'V' or 'I'"))
    range == 'I' && !(1 <= indices[1] <= indices[2] <= n) &&
        throw(ArgumentError("illegal choice of eigenvalue indices"))
    range == 'V' && bounds[1] >= bounds[2] && throw(ArgumentError("the lower boundary must be less than the upper one"))
    return Selection(range, Float64.(bounds), Int.(indices))
end

"A whole spectrum with the selected part moved to its front, and the length of that."
function selected_first(values::Vector, vectors::Matrix, (; range, bounds, indices)::Selection)
    range == 'A' && return values, vectors, length(values)
    before, through =
        range == 'I' ? (indices[1] - 1, indices[2]) : (count(<=(bounds[1]), values), count(<=(bounds[2]), values))
    order = build(i -> clamp(i + before, 1, length(values)), Int, length(values))
    return @inbounds(values[order]), isempty(vectors) ? vectors : columns_of(vectors, order), through - before
end

function portable(::Val{:syevr}, job::Char, range::Char, uplo::Char, a::Matrix, bounds::Array, indices::Array)
    selection = Selection(range, ntuple(i -> Float64(real(bounds[i])), Val(3)), (indices[1], indices[2]))
    values, vectors, count = selected_first(jacobi_spectrum(job, uplo, a)..., selection)
    return a, values, vectors, [count], 0
end

function portable(::Val{:stegr}, job::Char, range::Char, dv::Array, ev::Array, bounds::Array, indices::Array)
    a = workspace(LinearAlgebra.SymTridiagonal(vec(dv), vec(ev)))
    return dv, ev, Base.tail(portable(Val(:syevr), job, range, 'U', a, bounds, indices))...
end

function portable(::Union{Val{:syev},Val{:syevd}}, job::Char, uplo::Char, a::Matrix)
    values, vectors = jacobi_spectrum(job, uplo, a)
    return job == 'V' ? vectors : a, values, 0
end

"""
The ascending eigenvalues of the Hermitian `a` and, if `job` is 'V', its eigenvectors, by the routine `driver`. There is
room for all of them, of which so many are selected as the last result says.
"""
function spectrum(driver::Symbol, job::Char, uplo::Char, a::AbstractMatrix{T}, selection::Selection) where {T}
    n = size(a, 1)
    values, vectors = Vector{real(T)}(undef, n), Matrix{T}(undef, n, job == 'V' ? n : 0)
    n == 0 && return values, vectors, 0
    if driver in (:syev, :syevd)
        factors, _, info = routine(driver, (job, uplo), (similar(a), values), a)
        LAPACK.chklapackerror(info)
        return values, job == 'V' ? factors : vectors, n
    end
    (; range, bounds, indices), count = selection, Vector{Int}(undef, 1)
    options, given = a isa Matrix ? ((job, range, uplo), (a,)) : ((job, range), (a.dv, [a.ev[1:(n - 1)]; zero(T)]))
    results = (map(similar, given)..., values, vectors, count)
    LAPACK.chklapackerror(last(routine(driver, options, results, given..., T[bounds...], [indices...])))
    return values, vectors, range == 'A' ? n : range == 'I' ? indices[2] - indices[1] + 1 : min(max(count[1], 0), n)
end

function static_job(job::AbstractChar)::Char
    job = static(job, "whether eigenvectors are wanted")
    return job in ('N', 'V') ? job : throw(ArgumentError("the job must be 'N' or 'V'"))
end

function selected_spectrum(driver::Symbol, job::AbstractChar, uplo::Char, a::AbstractMatrix, selection::Selection)
    values, vectors, count = spectrum(driver, static_job(job), uplo, a, selection)
    selection.range == 'A' && return values, vectors
    return values[1:count], isempty(vectors) ? vectors : vectors[:, 1:count]
end

function hermitian_spectrum(
    driver::Symbol, job::AbstractChar, uplo::AbstractChar, a::AbstractMatrix, selection::Selection,
)
    triangle = static_triangle(uplo, a)
    full = workspace(LinearAlgebra.Hermitian(a, LinearAlgebra.sym_uplo(triangle)))
    check_finite(full)
    return selected_spectrum(driver, job, triangle, full, selection)
end

@rule function LAPACK.syevr!(
    job::AbstractChar, range::AbstractChar, uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat},
    above::AbstractFloat, upto::AbstractFloat, from::Integer, to::Integer, tolerance::AbstractFloat,
)
    return hermitian_spectrum(:syevr, job, uplo, a, Selection(size(a, 1), range, (above, upto, tolerance), (from, to)))
end

for (wrapper, driver) in ((:syev!, :syev), (:syevd!, :syevd))
    @eval @rule function LAPACK.$wrapper(job::AbstractChar, uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat})
        values, vectors = hermitian_spectrum($(QuoteNode(driver)), job, uplo, a, WHOLE_SPECTRUM)
        return job == 'V' ? (values, store!(a, vectors)) : values
    end
end

@rule function LAPACK.stegr!(
    job::AbstractChar, range::AbstractChar, dv::AbstractVector{T}, ev::AbstractVector{T},
    above::Real, upto::Real, from::Integer, to::Integer,
) where {T<:BlasReal}
    a = LinearAlgebra.SymTridiagonal(dense(T, dv), dense(T, ev))
    return selected_spectrum(:stegr, job, 'U', a, Selection(length(dv), range, (above, upto, 0), (from, to)))
end

@rule function LAPACK.stev!(job::AbstractChar, dv::AbstractVector{T}, ev::AbstractVector{T}) where {T<:BlasReal}
    # Of a matrix that is tridiagonal already, `syev` gives the same vectors.
    values, vectors = job == 'N' ? LAPACK.stegr!(job, dv, ev) :
        hermitian_spectrum(:syev, job, 'L', LinearAlgebra.SymTridiagonal(dv, ev), WHOLE_SPECTRUM)
    return store!(dv, values), vectors
end

# With `b = l * l'`, the eigenvalues of `a * x = λ * b * x` are those of `l \ a / l'`.
@rule function LAPACK.sygvd!(
    problem::Integer, job::AbstractChar, uplo::AbstractChar, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    problem == 1 || refuse("the eigenvalues of a product of Hermitian matrices", "Use `eigen(A, B)`.")
    _, info = LAPACK.potrf!(uplo, b)
    LAPACK.chkposdef(info == 0 ? 0 : size(b, 1) + info)
    lower = cholesky_triangle(uplo, b)
    reduced = solve(lower', solve(lower, workspace(LinearAlgebra.Hermitian(a, LinearAlgebra.sym_uplo(uplo)))), 'R')
    values, vectors = hermitian_spectrum(:syevd, job, uplo, reduced, WHOLE_SPECTRUM)
    return values, job == 'V' ? store!(a, solve(lower', vectors)) : a, b
end
