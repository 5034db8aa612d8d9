# The LAPACK routines that have no rule, refused by the name that a user knows them by.

const MOVE_OUT = "Compute it outside the compiled function and pass it in."

const UNSUPPORTED_LAPACK = (
    (:hetrd!,) => ("a Hessenberg factorization of a Hermitian matrix", "Convert it to a `Matrix`."),
    (:ggsvd!, :ggsvd3!) => ("a generalized singular value decomposition", MOVE_OUT),
    (:tgsen!,) => ("a reordered generalized Schur factorization", MOVE_OUT),
    (:bdsdc!,) => ("the singular values of a `Bidiagonal`", "Convert it to a `Matrix`."),
    (:stein!, :trevc!) =>
        ("the eigenvectors of a triangular or tridiagonal matrix by themselves", "Use `eigen` of a `Matrix`."),
    (:gecon!,) => ("an estimate of a condition number", "Use `opnorm(A, p) * opnorm(inv(A), p)`."),
)

for (routines, (construct, hint)) in UNSUPPORTED_LAPACK, routine in routines
    @eval @rule LAPACK.$routine(::Any...) = refuse($construct, $hint)
end
