# The LAPACK routines that have no rule, refused by the name that a user knows them by.

const WRAP_SYMMETRIC = "If the matrix is symmetric, wrap it in `Symmetric` or `Hermitian`."
const MOVE_OUT = "Compute it outside the compiled function and pass it in."

const UNSUPPORTED_LAPACK = (
    (:ggev!, :ggev3!, :gges!, :gges3!) => ("the generalized eigenvalues of general matrices", WRAP_SYMMETRIC),
    (:gees!,) => ("a Schur factorization, which `log` of a general matrix needs", WRAP_SYMMETRIC),
    (:gehrd!, :hetrd!) => ("a Hessenberg factorization", MOVE_OUT),
    (:ggsvd!, :ggsvd3!) => ("a generalized singular value decomposition", MOVE_OUT),
    (:bdsdc!,) => ("the singular values of a `Bidiagonal`", "Convert it to a `Matrix`."),
    (:gelqf!,) => ("an LQ factorization", "Use `qr` of the adjoint."),
    (:pstrf!,) => ("a pivoted Cholesky factorization", "Use `cholesky` without pivoting, or `eigen`."),
    (:sytrf!, :hetrf!, :sytrf_rook!, :hetrf_rook!) => ("a Bunch-Kaufman factorization", "Use `lu` or `cholesky`."),
    (:trcon!, :gecon!) => ("an estimate of a condition number", "Use `opnorm(A, p) * opnorm(inv(A), p)`."),
)

for (routines, (construct, hint)) in UNSUPPORTED_LAPACK, routine in routines
    @eval @rule LAPACK.$routine(::Any...) = refuse($construct, $hint)
end
