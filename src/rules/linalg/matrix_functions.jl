# The square root, logarithm and powers of a general matrix, from its complex Schur form. LinearAlgebra's own recurse,
# or take sizes from the data.

"The unitary `z` and the triangular `t` of `a = z * t * z'`. The real eigenvalues of a real matrix are exactly real."
function triangular_form(a::Matrix{T}) where {T}
    T <: Complex && isreal(a) && return triangular_form(real.(a))
    t, _, z = schur_factors('V', a)
    return triangularized(z, t)
end

"The upper triangular matrix whose square is `t`, by Björck and Hammarling's recurrence."
function triangular_root(t::Matrix{<:Complex})
    r, diagonal = masked(<, t), sqrt.(diagonal_of(t))
    @inbounds for j in 1:size(t, 1), i in (j - 1):-1:1
        x = r[i, j] = ifelse(iszero(r[i, j]), r[i, j], r[i, j] / (diagonal[i] + diagonal[j]))
        for k in 1:(i - 1)
            r[k, j] -= r[k, i] * x
        end
    end
    return r + LinearAlgebra.Diagonal(diagonal)
end

"Gauss and Legendre's rule on [0, 1]. For the integral of `x / (1 + s * x)` it is a Padé approximant of `log1p(x)`."
const GAUSS_RULE = let
    nodes, vectors = LinearAlgebra.eigen(LinearAlgebra.SymTridiagonal(zeros(7), [k / sqrt(4k^2 - 1) for k in 1:6]))
    (nodes = Tuple((nodes .+ 1) ./ 2), weights = Tuple(vectors[1, :] .^ 2))
end

"The 1-norm up to which that approximant is as exact as a `Float64`."
const GAUSS_REACH = 0.26

"Each root halves the logarithm, so a regular matrix needs far fewer."
const MOST_ROOTS = 100

function triangular_log(t::Matrix{Complex{R}}) where {R}
    unit = identity_matrix(Complex{R}, size(t)...)
    r, factor = copy(t), one(R)
    for _ in 1:MOST_ROOTS
        maximum(sum(abs, r - unit; dims = 1)) > GAUSS_REACH || break
        store!(r, triangular_root(r))
        factor *= 2
    end
    x, total = r - unit, zero(t)
    for (node, weight) in zip(collect(R, GAUSS_RULE.nodes), collect(R, GAUSS_RULE.weights))
        total .+= (factor * weight) .* solve_upper(unit + node * x, x)
    end
    # Subtracting one has cost the diagonal some digits.
    return corrected(total, masked(!=, total) + LinearAlgebra.Diagonal(log.(diagonal_of(t))))
end

"`t \\ b` for a `t` that is upper triangular, though its derivative may not be."
solve_upper(t::Matrix, b::Matrix) = solve(Triangle(t, 'U'), b)

"`exact`, of which `rough` is a less accurate value that has the right derivative."
corrected(rough::Matrix, exact::Matrix) = exact

"`f` of a matrix, where `f` takes a triangular one. It is real if the matrix is, and has no eigenvalue on the cut."
function through_schur(f::Any, a::Matrix{T}) where {T}
    check_finite(a)
    z, t = triangular_form(a)
    x = z * f(t) * z'
    return T <: Real && !any(λ -> (imag(λ) == 0) & (real(λ) < 0), diagonal_of(t)) ? real.(x) : x
end

const GeneralMatrix = Union{StridedMatrix{<:BlasFloat},LinearAlgebra.Symmetric{<:LinearAlgebra.BlasComplex}}

for (f, of_triangle) in ((:sqrt, :triangular_root), (:log, :triangular_log))
    @eval @rule function LinearAlgebra.$f(a::GeneralMatrix)
        checksquare(a) == 0 && return copy(a)
        if Primitives.shortcut(LinearAlgebra.isdiag(a), a)
            values = diagonal_of(a)
            is_real = eltype(a) <: Real && all(values .>= 0)
            return workspace(LinearAlgebra.Diagonal(is_real ? $f.(values) : $f.(complex.(values))))
        end
        Primitives.shortcut(LinearAlgebra.ishermitian(a), a) && return workspace($f(LinearAlgebra.Hermitian(a)))
        return through_schur($of_triangle, workspace(a))
    end
end

const Upper{T} = Union{LinearAlgebra.UpperTriangular{T},LinearAlgebra.UnitUpperTriangular{T}}

@rule function LinearAlgebra.log_quasitriu(t::Upper{T}) where {T<:BlasFloat}
    x = masked(<=, triangular_log(workspace(complex(T), t)))
    return LinearAlgebra.UpperTriangular(T <: Real && !any(diagonal_of(t) .< 0) ? real.(x) : x)
end

@rule function LinearAlgebra.powm!(t::LinearAlgebra.UpperTriangular{T}, p::Real) where {T<:BlasFloat}
    abs(p) < 1 || throw(ArgumentError(lazy"p must be a real number in (-1,1), got $p"))
    x = masked(<=, balanced_exp(real(T)(p) .* triangular_log(workspace(complex(T), t))))
    return LinearAlgebra.UpperTriangular(T <: Real && !any(diagonal_of(t) .< 0) ? real.(x) : x)
end
