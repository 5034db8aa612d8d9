# Bunch and Kaufman's factorization of a symmetric or Hermitian matrix. After the triangle, the routines' letters say
# which of the two it is, and whether the pivoting is plain or a rook's.

function factorize_indefinite!(options::Tuple, a::AbstractMatrix, ipiv::AbstractVector{Int})
    static_triangle(options[1], a)
    isempty(a) && return a, ipiv, 0
    factors, pivots, info = routine(:sytrf, options, (similar(a), Vector{Int}(undef, size(a, 1))), workspace(a))
    return store!(a, factors), copyto!(ipiv, pivots), info
end

function solve_indefinite!(options::Tuple, a::AbstractMatrix, ipiv::AbstractVector{Int}, b::AbstractVecOrMat)
    static_triangle(options[1], a)
    check_rows(b, size(a, 1))
    isempty(b) && return b
    x = workspace(b)
    return store!(b, first(routine(:sytrs, options, (similar(x),), x, workspace(a), workspace(ipiv))))
end

function invert_indefinite!(options::Tuple, a::AbstractMatrix, ipiv::AbstractVector{Int})
    static_triangle(options[1], a)
    isempty(a) && return a
    inverse, info = routine(:sytri, options, (similar(a),), workspace(a), workspace(ipiv))
    eltype(a) <: Real ? LAPACK.chknonsingular(info) : LAPACK.chklapackerror(info)
    return store!(a, inverse)
end

for (prefix, symmetry) in ((:sy, 'S'), (:he, 'H')), (suffix, pivoting) in ((:!, 'P'), (:_rook!, 'R'))
    trf, trs, tri = Symbol.(prefix, (:trf, :trs, :tri), suffix)
    @eval begin
        @rule function LAPACK.$trf(uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat}, ipiv::AbstractVector{Int}...)
            pivots = isempty(ipiv) ? Vector{Int}(undef, size(a, 1)) : only(ipiv)
            return factorize_indefinite!((uplo, $symmetry, $pivoting), a, pivots)
        end
        @rule function LAPACK.$trs(
            uplo::AbstractChar, a::AbstractMatrix{T}, ipiv::AbstractVector{Int}, b::AbstractVecOrMat{T},
        ) where {T<:BlasFloat}
            return solve_indefinite!((uplo, $symmetry, $pivoting), a, ipiv, b)
        end
        @rule function LAPACK.$tri(uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat}, ipiv::AbstractVector{Int})
            return invert_indefinite!((uplo, $symmetry, $pivoting), a, ipiv)
        end
    end
end

"Leave the triangular factor in `a`, and return it with the elements beside the diagonal of the other factor."
function unpack_indefinite!(options::Tuple, a::AbstractMatrix{T}, ipiv::AbstractVector{Int}) where {T}
    static_triangle(options[1], a)
    isempty(a) && return a, T[]
    factor, beside, _ =
        routine(:syconv, options, (similar(a), Vector{T}(undef, size(a, 1))), workspace(a), workspace(ipiv))
    return store!(a, factor), beside
end

@rule function LAPACK.syconv!(uplo::AbstractChar, a::AbstractMatrix{<:BlasFloat}, ipiv::AbstractVector{Int})
    return unpack_indefinite!((uplo, 'S', 'P'), a, ipiv)
end

@rule function LAPACK.syconvf_rook!(
    uplo::AbstractChar, way::AbstractChar, a::AbstractMatrix{<:BlasFloat}, ipiv::AbstractVector{Int},
)
    way == 'C' || refuse("packing the factors of Bunch and Kaufman again", "Keep the factorization itself.")
    return unpack_indefinite!((uplo, 'S', 'R'), a, ipiv)
end
