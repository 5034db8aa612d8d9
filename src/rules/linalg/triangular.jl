# Solves, products and inverses with a triangular matrix.

"""
One triangle of `data`, whose other elements are never used, or the adjoint of that. If `is_unit`, the diagonal is taken
to be ones. The options are static.
"""
struct Triangle{T}
    data::Matrix{T}
    uplo::Char
    is_adjoint::Bool
    is_unit::Bool
end

"The triangle that LAPACK's three letters describe."
function Triangle(
    a::AbstractMatrix{T}, uplo::AbstractChar, how::AbstractChar = 'N', diagonal::AbstractChar = 'N',
) where {T}
    checksquare(a)
    uplo, how, diagonal = static((uplo, how, diagonal), "the triangle of a matrix")
    BLAS.chkuplo(uplo)
    data = LAPACK.chktrans(how) == 'T' ? conj.(workspace(a)) : workspace(a)
    return Triangle{T}(data, uplo, how != 'N', LAPACK.chkdiag(diagonal) == 'U')
end

Base.adjoint(t::Triangle{T}) where {T} = Triangle{T}(t.data, t.uplo, !t.is_adjoint, t.is_unit)

letters(t::Triangle)::Tuple = (t.uplo, t.is_adjoint ? 'C' : 'N', t.is_unit ? 'U' : 'N')
is_lower(t::Triangle)::Bool = (t.uplo == 'L') != t.is_adjoint
is_off_diagonal(t::Triangle, i::Int, j::Int)::Bool = is_lower(t) ? i > j : i < j
is_stored(t::Triangle, i::Int, j::Int)::Bool = is_off_diagonal(t, i, j) | (i == j) & !t.is_unit
elements(t::Triangle) = oriented(t.data, t.is_adjoint ? 'C' : 'N')

function filled(t::Triangle{T}) where {T}
    a = elements(t)
    return build((i, j) -> ifelse(is_stored(t, i, j), @inbounds(a[i, j]), T(i == j)), T, size(a)...)
end

"The position of the first zero on the diagonal, or 0."
first_zero(t::Triangle)::Int = t.is_unit ? 0 : first_where(i -> iszero(@inbounds t.data[i, i]), size(t.data, 1))

function apply_triangle(name::Symbol, is_inline::Bool, side::Char, t::Triangle, b::Matrix)
    check_rows(side == 'L' ? b : b', size(t.data, 1))
    options, adjoint = (side, letters(t)...), (side, letters(t')...)
    return first(routine_unless(is_inline || isempty(b), name, options, (similar(b),), b, t.data; adjoint))
end

"`t \\ b`, or `b / t` if the `side` is 'R'."
solve(t::Triangle, b::Matrix, side::Char = 'L') = triangular_solve(side, t, b)
triangular_solve(side::Char, t::Triangle, b::Matrix) = apply_triangle(:trsm, is_small(t.data), side, t, b)

"`t * b`, or `b * t` if the `side` is 'R'."
multiply(t::Triangle, b::Matrix, side::Char = 'L') = apply_triangle(:trmm, !pays_to_call(t.data), side, t, b)

"`f(t, b)`, or on the right `side` the adjoint of that for the adjoints."
function from_side(f::Any, side::Char, t::Triangle, b::Matrix)
    return side == 'L' ? f(t, workspace(b)) : oriented(f(t', oriented(b, 'C')), 'C')
end

"Replace `x` by `t \\ x`."
function substitute!(t::Triangle, x::Matrix)
    a, n = elements(t), size(t.data, 1)
    for step in 1:n
        k = is_lower(t) ? step : n + 1 - step
        coefficients = column_of(a, k)
        solved = t.is_unit ? row_of(x, k) : row_of(x, k) ./ @inbounds(a[k, k])
        update!(x) do v, i, j
            @inbounds ifelse(i == k, solved[j], ifelse(is_off_diagonal(t, i, k), v - coefficients[i] * solved[j], v))
        end
    end
    return x
end

function portable(::Val{:trsm}, side::Char, uplo::Char, how::Char, diagonal::Char, b::Matrix, a::Matrix)
    return from_side(substitute!, side, Triangle(a, uplo, how, diagonal), b), 0
end

# XLA may invert blocks of the matrix, which would spread an Inf or a NaN further than substitution does.
function standard(::Val{:trsm}, side::Char, uplo::Char, how::Char, diagonal::Char, b::Matrix{<:BlasReal}, a::Matrix)
    x = from_side(side, Triangle(a, uplo, how, diagonal), b) do t, y
        quick = Primitives.op!(similar(y), :triangular_solve, (is_lower(t), t.is_unit), y, filled(t))
        is_finite(quick) ? quick : substitute!(t, y)
    end
    return x, 0
end

function portable(::Val{:trmm}, side::Char, uplo::Char, how::Char, diagonal::Char, b::Matrix{T}, a::Matrix) where {T}
    x = from_side(side, Triangle(a, uplo, how, diagonal), b) do t, y
        whole = filled(t)
        size(y, 2) == 1 || return product(T, whole, y)
        # Masking the terms costs no more, and keeps a NaN in `y` from the rows that do not use it.
        sum(masked((i, j) -> is_off_diagonal(t, i, j) | (i == j), whole .* transpose(y)); dims = 2)
    end
    return x, 0
end

"`a`, with the inverse of its triangle in the place of that."
function portable(::Val{:trtri}, uplo::Char, diagonal::Char, a::Matrix{T}) where {T}
    t = Triangle(a, uplo, 'N', diagonal)
    inverse = solve(t, identity_matrix(T, size(a)...))
    return build((i, j) -> @inbounds(ifelse(is_stored(t, i, j), inverse[i, j], a[i, j])), T, size(a)...), 0
end

@rule function BLAS.trmv!(
    uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}, x::AbstractVector{T},
) where {T<:BlasFloat}
    return store!(x, multiply(Triangle(a, uplo, how, diagonal), workspace(x)))
end

@rule function BLAS.trsv!(
    uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}, x::AbstractVector{T},
) where {T<:BlasFloat}
    return store!(x, solve(Triangle(a, uplo, how, diagonal), workspace(x)))
end

"Replace `b` by `α * f(t, b, side)`."
function scaled_update!(f::Any, side::AbstractChar, t::Triangle, α::Number, b::AbstractMatrix)
    x = f(t, workspace(b), static(LAPACK.chkside(side), "the side of a product"))
    return store!(b, is_certain(isone(α)) ? x : α .* x)
end

@rule function BLAS.trmm!(
    side::AbstractChar, uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar,
    α::Number, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    return scaled_update!(multiply, side, Triangle(a, uplo, how, diagonal), T(α), b)
end

@rule function BLAS.trsm!(
    side::AbstractChar, uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar,
    α::T, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    return scaled_update!(solve, side, Triangle(a, uplo, how, diagonal), α, b)
end

@rule function LAPACK.trtrs!(
    uplo::AbstractChar, how::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}, b::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    t = Triangle(a, uplo, how, diagonal)
    check_rows(b, size(a, 1))
    LAPACK.chknonsingular(first_zero(t))
    return store!(b, solve(t, workspace(b)))
end

@rule function LAPACK.trtri!(uplo::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T}) where {T<:BlasFloat}
    t = Triangle(a, uplo, 'N', diagonal)
    LAPACK.chklapackerror(first_zero(t))
    inverse, _ = routine_unless(!pays_to_call(t.data), :trtri, (uplo, diagonal), (similar(t.data),), t.data)
    return store!(a, inverse)
end

@rule function LAPACK.trcon!(
    norm::AbstractChar, uplo::AbstractChar, diagonal::AbstractChar, a::AbstractMatrix{T},
) where {T<:BlasFloat}
    norm in ('O', '1', 'I') || throw(ArgumentError("the norm must be 'O', '1' or 'I'"))
    t = Triangle(a, uplo, 'N', diagonal)
    isempty(a) && return one(real(T))
    return routine(:trcon, (norm, uplo, diagonal), (Vector{real(T)}(undef, 1),), t.data)[1][1]
end
