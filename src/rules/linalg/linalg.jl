# Where LinearAlgebra reaches BLAS and LAPACK. Most rules replace one of its wrappers and fill in the packed form, so
# the factorization objects are Julia's own. They call a `routine`, which is the library's on a CPU. The portable
# algorithms are loops whose iteration is a few whole-array operations of a fixed size, with masks in place of shrinking
# ranges.

using LinearAlgebra: BLAS, LAPACK, BlasFloat, BlasReal, checksquare

"Up to this many rows and columns, generated code is faster than a call, and a batch of matrices runs across lanes."
const SMALL_ORDER = 16

is_small(a::Matrix)::Bool = max(size(a)...) <= SMALL_ORDER || isempty(a)

"Whether to call a routine that has no derivative of its own, in place of the steps that it is defined by."
pays_to_call(a::Matrix)::Bool = Primitives.order() == 0 && !is_small(a)

"`routine`, or its definition if `is_inline`."
function routine_unless(is_inline::Bool, name::Symbol, letters::Tuple, results::Tuple, operands::Array...; options...)
    is_inline && return portable(Val(name), static(letters, "an option of a library routine")..., operands...)
    return routine(name, letters, results, operands...; options...)
end

@folds LinearAlgebra LAPACK.version

include("steps.jl")
include("vectors.jl")
include("structure.jl")
include("triangular.jl")
include("lu.jl")
include("square.jl")
include("cholesky.jl")
include("indefinite.jl")
include("qr.jl")
include("least_squares.jl")
include("jacobi.jl")
include("eigen.jl")
include("svd.jl")
include("exponential.jl")
include("qr_iteration.jl")
include("schur.jl")
include("general_eigen.jl")
include("matrix_functions.jl")
include("unsupported.jl")
