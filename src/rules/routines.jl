# The routines of libraries such as LAPACK; see Routine in core/ir/ops.h. One CPU calls the library. For any other
# device, and for a saved program, the core evaluates the routine's definition once it knows that it needs one.

"""
`(results..., status)` from the routine of that name, which fills `results`. core/kernels/routines says what each takes
and gives. If the first result is linear in the first operand, `adjoint` has the letters of the adjoint map.
"""
function routine(name::Symbol, letters::Tuple, results::Tuple, operands::Array...; adjoint::Tuple = ())
    spelled(options::Tuple) = deferred(String, string, static(options, "an option of a library routine")...)
    status, is_complex = Vector{Int}(undef, 1), eltype(operands[1]) <: Complex
    Primitives.routine!((results..., status), name, spelled(letters), spelled(adjoint), is_complex,
                        map(copy, operands)...)
    return (results..., @inbounds status[1])
end

"""
    portable(::Val{name}, letters..., operands...)

What `routine` gives, by array operations that every device has. It leaves its operands alone, and does not throw. As a
definition it gets each vector as a matrix of one column.
"""
function portable(::Val{name}, ::Any...) where {name}
    construct = get(LIBRARY_CONSTRUCTS, name, "the library routine `$name`")
    return refuse(construct,
                  "It needs one CPU device and `kernels = true`. Elsewhere, compute it outside and pass it in.")
end

"As `portable`, by StableHLO's own op if it has one."
standard(name::Val, arguments::Any...) = portable(name, arguments...)

"What a user knows the routines that have no definition as."
const LIBRARY_CONSTRUCTS = (
    pstrf = "a pivoted Cholesky factorization", gehrd = "a Hessenberg factorization",
    trsen = "a reordered Schur factorization", trcon = "an estimate of a condition number",
    ggev3 = "the generalized eigenvalues of general matrices", gges3 = "a generalized Schur factorization",
    (name => "a Bunch-Kaufman factorization" for name in (:sytrf, :sytrs, :sytri, :syconv))...,
    (name => "a sparse factorization" for name in (:sparse_factorize, :sparse_solve))...,
)

"Called with nothing, it makes arrays for the operands. Called with those, it gives the results."
struct RoutineDefinition
    name::Symbol
    letters::Tuple
    operands::Tuple  # of element types and sizes
    has_float64::Bool
end

(definition::RoutineDefinition)() = map(((T, dims),) -> Matrix{T}(undef, dims), definition.operands)

function (definition::RoutineDefinition)(operands::Tuple)
    method = definition.has_float64 || real(eltype(operands[1])) == Float32 ? standard : portable
    results..., status = method(Val(definition.name), definition.letters..., operands...)
    return map(workspace, (results..., [status]))
end

"Each operand is the IR's element type and two sizes."
function routine_definition(name::String, letters::String, is_complex::Bool, has_float64::Bool, operands::Any...)
    arrays = map(operands) do (element, rows, columns)
        T = element == "i64" ? Int : element == "f32" ? Float32 : Float64
        is_complex && T != Int ? (Complex{T}, (rows ÷ 2, columns)) : (T, (rows, columns))
    end
    return RoutineDefinition(Symbol(name), Tuple(letters), arrays, has_float64)
end
