# Direct solves, by SuiteSparse; see core/kernels/routines/sparse.cpp.

"A factorization of `matrix`, by the `method` that the routines have that letter for."
struct Factors{M<:SparseMatrixCSC}
    matrix::M
    method::Char
    serial::Int  # 0 if it failed
end

"The matrix as the routines take it."
function operands(a::SparseMatrixCSC{T}) where {T}
    room = max(capacity(a), 1)
    return (T <: Real ? Float64 : ComplexF64).(padded(a.nzval, room)), Int.(a.colptr), Int.(padded(a.rowval, room))
end

"The `Factors`, and the logarithm of the determinant's size."
function factorize(a::SparseMatrixCSC, method::Char)
    LinearAlgebra.checksquare(a) > 0 || refuse("a factorization of an empty sparse matrix", "Test for that size first.")
    results = (Vector{Int}(undef, 1), Vector{Float64}(undef, 1))
    serial, logarithm, _ = Rules.routine(:sparse_factorize, (method,), results, operands(a)...)
    return Factors(a, method, serial[1]), logarithm[1]
end

"The solution with the matrix, or with its adjoint if `how` is 'C'."
function solve(how::Char, f::Factors{<:SparseMatrixCSC{T}}, b::Matrix{S}) where {T,S}
    T <: Real && S <: Complex && return complex.(solve(how, f, real.(b)), solve(how, f, imag.(b)))
    Rules.check_rows(b, f.matrix.n)
    x = workspace(T <: Real ? Float64 : ComplexF64, b)
    isempty(x) && return x
    return solve_in_doubles(how, f, x)
end

function solve_in_doubles(how::Char, f::Factors, b::Matrix)
    letters, adjoint = (f.method, how), (f.method, Derivatives.adjoint_letter(how))
    return first(Rules.routine(:sparse_solve, letters, (similar(b),), b, operands(f.matrix)..., [f.serial]; adjoint))
end

@derivative function OffloadSparseArraysExt.solve_in_doubles(how::Char, f::Factors, b::Matrix)
    return stated(solve_in_doubles, how, f, b) do dx, x, _, f, _
        db = solve_in_doubles(Derivatives.adjoint_letter(how), f, dx)
        nothing, (; matrix = outer_cotangent(f.matrix, f.method, how, -db, x)), db
    end
end

function nonsingular_factors(a::SparseMatrixCSC, method::Char)
    f, _ = factorize(a, method)
    return f.serial == 0 ? throw(LinearAlgebra.SingularException(0)) : f
end

"`a \\ b`, or that for the adjoint, by the method that SparseArrays would choose."
function solve_square(how::Char, a::SparseMatrixCSC{T}, b::Matrix{T}) where {T}
    Rules.check_rows(b, a.n)
    oriented(x::AbstractMatrix) = how == 'N' ? x : x'
    LinearAlgebra.istril(a) && return LinearAlgebra.ldiv!(oriented(LinearAlgebra.LowerTriangular(a)), copy(b))
    LinearAlgebra.istriu(a) && return LinearAlgebra.ldiv!(oriented(LinearAlgebra.UpperTriangular(a)), copy(b))
    return solve(how, nonsingular_factors(a, 'A'), b)
end

@derivative function OffloadSparseArraysExt.solve_square(how::Char, a::SparseMatrixCSC, b::Matrix)
    return stated(solve_square, how, a, b) do dx, x, _, a, _
        db = solve_square(Derivatives.adjoint_letter(how), a, dx)
        nothing, outer_cotangent(a, 'G', how, -db, x), db
    end
end

like(b::AbstractVecOrMat, x::Matrix) = b isa AbstractVector ? vec(x) : x

const Double = Union{Float64,ComplexF64}

@rule SparseArrays function (::typeof(\))(
    a::Union{SparseMatrixCSC{T},LinearAlgebra.Adjoint{T,<:SparseMatrixCSC{T}}}, b::StridedVecOrMat{S},
) where {T<:Double,S<:Number}
    (promote_type(T, S) === T && size(a, 1) == size(a, 2) && !isempty(b)) || return original(\, a, b)
    how, whole = a isa SparseMatrixCSC ? ('N', a) : ('C', a')
    return like(b, solve_square(how, whole, workspace(T, b)))
end

# CHOLMOD's and UMFPACK's objects. Those that compiled code makes are disguises, which cannot leave it.

const Factorization = Union{CHOLMOD.Factor,UMFPACK.UmfpackLU}
const INSIDE = "Factorize the matrix within the compiled function, and use that there to solve."

struct Disguised{F<:Factors}
    factors::F
    log_determinant::Float64
    seal::Int
end

function disguised(T::Type{<:Factorization}, f::Factors, logarithm::Float64 = NaN)
    seal = Primitives.unavailable("a sparse factorization as a result", INSIDE)
    return Primitives.disguise(T, Disguised(f, logarithm, seal))
end

function state_of(x::Factorization)
    Primitives.is_input(x) && refuse("a sparse factorization that was made outside", INSIDE)
    return getfield(x, 1)
end

factors_in(x::Factorization) = state_of(x).factors

@rule SparseArrays function (::Union{typeof(getproperty),typeof(setproperty!),typeof(pointer)})(
    ::Factorization, ::Any...,
)
    return refuse("the parts of a sparse factorization", INSIDE)
end

@rule SparseArrays function (::typeof(Base.unsafe_convert))(::Type{<:Ptr}, ::Union{CHOLMOD.Factor,CHOLMOD.Sparse})
    return refuse("this use of a sparse factorization", INSIDE)
end

@rule CHOLMOD.getcommon(::Any...) = refuse("this use of CHOLMOD", "Use `\\`, `lu` or `cholesky`.")

@rule SparseArrays (::typeof(size))(x::Factorization, dimension::Integer...) = size(factors_in(x).matrix, dimension...)
@rule SparseArrays (::typeof(LinearAlgebra.issuccess))(x::Factorization) = factors_in(x).serial != 0
@rule SparseArrays (::typeof(LinearAlgebra.isposdef))(x::CHOLMOD.Factor) = factors_in(x).serial != 0
@rule SparseArrays (::typeof(LinearAlgebra.logdet))(x::CHOLMOD.Factor{T}) where {T} =
    real(T)(state_of(x).log_determinant)

const SelfAdjoint{T,Ti} = Union{
    LinearAlgebra.Hermitian{T,SparseMatrixCSC{T,Ti}},LinearAlgebra.Symmetric{T,SparseMatrixCSC{T,Ti}},
}

function sparse_cholesky(a::Union{SparseMatrixCSC{T,Ti},SelfAdjoint{T,Ti}}; check::Bool = true, others...) where {T,Ti}
    isempty(others) ||
        refuse("a sparse Cholesky factorization with a shift or an order", "Add the shift to the matrix.")
    a isa LinearAlgebra.Hermitian || LinearAlgebra.ishermitian(a) ||
        throw(ArgumentError("sparse matrix is not symmetric/Hermitian"))
    uplo = a isa SparseMatrixCSC ? 'L' : static(a.uplo, "the triangle of a matrix")
    f, logarithm = factorize(copy(parent(a)), uplo)
    check && f.serial == 0 && throw(LinearAlgebra.PosDefException(1))
    return disguised(CHOLMOD.Factor{T,Ti}, f, logarithm)
end

function sparse_lu(a::SparseMatrixCSC{T,Ti}; check::Bool = true, others...) where {T,Ti}
    isempty(others) || refuse("a sparse LU factorization with an order or controls", "Leave them out.")
    a.m == a.n || refuse("a sparse LU factorization of a matrix that is not square", "Convert it to a `Matrix`.")
    return disguised(UMFPACK.UmfpackLU{T,Ti},
                     check ? nonsingular_factors(copy(a), 'G') : first(factorize(copy(a), 'G')))
end

const Index = Union{Int32,Int64}
const Definite = Union{SparseMatrixCSC{T,Ti},SelfAdjoint{T,Ti}} where {T<:BlasFloat,Ti<:Index}

for (f, own, Matrices) in ((:cholesky, :sparse_cholesky, Definite),
                           (:lu, :sparse_lu, SparseMatrixCSC{<:Double,<:Index}))
    @eval @rule SparseArrays (::typeof(LinearAlgebra.$f))(a::$Matrices) = $own(a)
    @eval @rule SparseArrays function (::typeof(Core.kwcall))(
        options::NamedTuple, ::typeof(LinearAlgebra.$f), a::$Matrices,
    )
        return $own(a; options...)
    end
end

const Oriented{F} =
    Union{F,LinearAlgebra.AdjointFactorization{<:Any,<:F},LinearAlgebra.TransposeFactorization{<:Any,<:F}}

solution(x::LinearAlgebra.AdjointFactorization, b::AbstractVecOrMat) = solution(parent(x), b, 'C')
solution(x::LinearAlgebra.TransposeFactorization, b::AbstractVecOrMat) = conj.(solution(parent(x), conj.(b), 'C'))

function solution(x::Factorization, b::AbstractVecOrMat, how::Char = 'N')
    f = factors_in(x)
    f.serial == 0 && throw(f.method == 'G' ? LinearAlgebra.SingularException(0) : LinearAlgebra.PosDefException(1))
    T = eltype(b) <: Complex ? complex(eltype(x)) : eltype(x)
    return like(b, workspace(T, solve(how, f, workspace(b))))
end

@rule SparseArrays (::typeof(\))(x::Oriented{CHOLMOD.Factor}, b::StridedVecOrMat{<:Number}) = solution(x, b)

@rule SparseArrays function (::typeof(LinearAlgebra.ldiv!))(
    y::StridedVecOrMat, x::Oriented{Factorization}, b::StridedVecOrMat,
)
    size(y) == size(b) || throw(DimensionMismatch(lazy"the solution has size $(size(y)), but needs $(size(b))"))
    return copyto!(y, solution(x, b))
end

@rule SparseArrays function (::Union{typeof(LinearAlgebra.qr),typeof(LinearAlgebra.ldlt)})(
    ::Union{SparseMatrixCSC,SelfAdjoint},
)
    return refuse("a sparse QR or LDLt factorization", "Use `lu` or `cholesky`, or convert it to a `Matrix`.")
end

@rule SparseArrays function (::Type{SparseMatrixCSC{T,Ti}})(a::SelfAdjoint{T,Ti}) where {T<:Number,Ti}
    rows, columns = coordinates(a.data)
    values, mirror = padded(a.data.nzval, length(rows)), a isa LinearAlgebra.Hermitian ? conj : identity
    is_used = (eachindex(rows) .<= length(a.data.nzval)) .& Rules.in_triangle.(a.uplo, rows, columns)
    kept = findall([is_used; is_used .& (rows .!= columns)])
    both = [ifelse.(rows .== columns, (values .+ mirror.(values)) ./ 2, values); mirror.(values)]
    return SparseArrays.sparse([rows; columns][kept] .% Ti, [columns; rows][kept] .% Ti, T.(both[kept]), size(a)...)
end
