# BLAS and LAPACK. Where a factor is not unique, the case returns what every choice of it agrees on.

using LinearAlgebra: BLAS, LAPACK

"Factorizations may put NaNs elsewhere than LAPACK, and may round a singular matrix to a regular one."
const REGULAR = (:ordinary, :ordinary)

order() = pick(4, 1, 7)
dominant(T, n) = numbers(T, n, n) + 2n * I
definite(T, n) = (a = numbers(T, n, n); Matrix(Hermitian(a * a' + I)))

function system(matrix = dominant; types = BLAS_FLOATS, right = (T, n) -> numbers(T, n, pick((2,), ())...))
    T, n = pick(types...), order()
    return strided(matrix(T, n)), strided(right(T, n))
end

square(matrix = dominant; types = BLAS_FLOATS) = (strided(matrix(pick(types...), order())),)
any_square(T, n) = numbers(T, n, n)
rectangle(dims = pick((5, 3), (3, 5), (1, 1), (0, 2))) = strided(numbers(BLAS_FLOATS, dims...))

function vectors(types = BLAS_FLOATS)
    T, n = pick(types...), pick(40, 3, 0)
    return number(T), pick(identity, RuleTester.every_other_row)(numbers(T, n)), number(T), numbers(T, n)
end

@case (a, x, b, y) -> (BLAS.axpy!(a, x, copy(y)), BLAS.axpby!(a, x, b, y)) vectors(BLAS_REALS)
@case (a, x, b, y) -> (axpy!(a, x, copy(y)), axpby!(a, x, b, y)) vectors() flavors = (:ordinary, :tied)
@case (a, x, b, y) -> axpy!(a, x, x) vectors(BLAS_REALS)
@case (a, x, b, y) -> (BLAS.nrm2(x), BLAS.asum(x), BLAS.scal!(a, x)) vectors(BLAS_REALS)
@case (a, x, b, y) -> BLAS.dotu(x, y) vectors((ComplexF64, ComplexF32)) flavors = (:ordinary, :tied)
@case (a, x, b, y) -> BLAS.ger!(a, x, y, x * y') vectors() flavors = (:ordinary, :tied)

mostly_zeros() = values_from(pick(NUMBERS...)[0, 0, 0, 0, 0, 1], pick((3, 3), (2, 3))...)
pattern() = pick(identity, identity, transpose)(mostly_zeros())

@case a -> (istriu(a), istril(a, 1), isdiag(a), issymmetric(a), ishermitian(a)) (pattern(),)
@case (a, k) -> (triu!(copy(a), k), tril!(a, k)) (wrapped(numbers(NUMBERS, 4, 3)), values_from(-5:5)) exact = true
@case (a, conjugate) -> LinearAlgebra.copytri!(a, 'U', conjugate) (square(any_square)..., number(Bool)) exact = true
@case (b, a, uplo) -> LAPACK.lacpy!(b, a, uplo) (a = rectangle(); (numbers(eltype(a), 5, 5), a, pick('U', 'L', 'A')))

triangle() = pick(UpperTriangular, LowerTriangular, UnitUpperTriangular, UnitLowerTriangular)
matrix_system(matrix = dominant) = system(matrix; right = (T, n) -> numbers(T, n, 2))
vector_system(matrix = dominant) = system(matrix; right = numbers)

@case (t, a, x) -> (t(a) * x, t(a)' * x) (triangle(), vector_system()...) flavors = REGULAR
@case (t, a, x) -> t(a) * x (triangle(), system(any_square; types = BLAS_REALS, right = numbers)...)
@case (t, a, b) -> (t(a) * b, b' * t(a)) (triangle(), matrix_system()...) flavors = REGULAR
@case (t, a, b) -> (t(a) \ b, Matrix(b') / t(a), inv(t(a))) (triangle(), matrix_system()...) flavors = REGULAR
@case (t, a, x) -> t(a) \ x (triangle(), vector_system(any_square)...) flavors = (:tied, :tied, :tied)
@case a -> LAPACK.trtri!('U', 'N', a) square() flavors = REGULAR
@case (a, x) -> BLAS.trsv!('L', 'T', 'N', a, x) vector_system() flavors = REGULAR
@case (a, b) -> BLAS.trsm!('L', 'U', 'N', 'N', one(eltype(a)), a, b) matrix_system() flavors = REGULAR

@case (a, b) -> (f = lu(a); (f.L, f.U, f.p, f \ b, f' \ b, inv(f))) system(any_square) flavors = REGULAR
@case a -> lu!(a).factors (rectangle(),) flavors = REGULAR
@case (a, b) -> (a \ b, inv(a), det(a), logabsdet(a)) system() flavors = REGULAR
@case (a, b) -> (triu(a) \ b, det(tril(a))) system(any_square; types = BLAS_REALS) flavors = (:tied, :tied, :tied)
@case (\) (numbers(NUMBERS, 3, 3) + 400I, numbers(NUMBERS, 3)) flavors = REGULAR
@case (a, b) -> lu(a) \ complex.(b, 1) system(; types = BLAS_REALS) flavors = REGULAR
@case (a, b) -> (h = Hermitian(a); (h \ b, det(h), logdet(h))) system(definite) flavors = REGULAR
@case (a, b) -> (f = cholesky(a); (Matrix(f.U), f \ b, inv(f))) system(definite) flavors = REGULAR
@case a -> (a \ a, inv(a), det(a), Matrix(cholesky(a).U), svdvals(a)) (numbers(BLAS_REALS, 0, 0),)
@case a -> isposdef(Hermitian(a, :L)) square(any_square) flavors = REGULAR

@case a -> (f = qr(a); (Matrix(f.Q), f.R, f.Q' * a)) (rectangle(),) flavors = REGULAR
@case a -> (f = qr(a, ColumnNorm()); (f.R, f.p, f.Q' * a, f \ a[:, 1], a \ a[:, 1])) (rectangle(),) flavors = REGULAR

rebuilt(f::Eigen) = f.vectors * Diagonal(f.values) * f.vectors'
rebuilt(f::SVD) = f.U * Diagonal(f.S) * f.Vt
general_eigen(a) = (f = eigen(a); (sum(abs, f.values), norm(a * f.vectors - f.vectors * Diagonal(f.values)) < 1e-3))
bands(a) = SymTridiagonal(diag(a), diag(a, 1))

@case a -> (f = eigen(Hermitian(a)); (f.values, rebuilt(f))) square(any_square) flavors = (:ordinary, :tied, :special)
@case a -> LAPACK.syevd!('N', 'L', copy(a)) square(any_square) flavors = REGULAR
@case a -> eigvals(Hermitian(a), -0.5, 2.0) square(any_square) flavors = REGULAR
@case a -> (eigvals(bands(a)), eigmax(bands(a))) (numbers(BLAS_REALS, 4, 4),) flavors = REGULAR
@case (a, b) -> eigvals(Hermitian(b), Hermitian(a)) system(definite; right = any_square) flavors = REGULAR
@case general_eigen square(any_square) flavors = REGULAR
@case a -> (f = svd(a); (f.S, rebuilt(f), f \ a[:, 1])) (rectangle(),) flavors = REGULAR
@case a -> LAPACK.gesvd!('N', 'N', copy(a))[2] (rectangle(),) flavors = (:ordinary, :tied)
@case exp square(any_square) flavors = (:ordinary, :tied)
@case a -> (sqrt(a), log(a), log(UpperTriangular(a)), UpperTriangular(a)^0.3) square() flavors = REGULAR
@case a -> LAPACK.syev!('V', 'U', copy(a)) square(any_square) flavors = REGULAR
@case a -> LAPACK.stev!('V', diag(a), diag(a, 1)) (numbers(BLAS_REALS, 4, 4),) flavors = REGULAR
@case (a, b) -> LAPACK.gesv!(copy(a), copy(b)) system() flavors = REGULAR
@case a -> (cond(UpperTriangular(a), 1), cond(LowerTriangular(a), Inf)) square() flavors = REGULAR
@case a -> (f = cholesky(a, RowMaximum()); (Matrix(f.U), f.p, rank(f))) square(definite) flavors = REGULAR
@case a -> (f = lq(a); (f.L, Matrix(f.Q), a * f.Q')) (rectangle(),) flavors = REGULAR
@case a -> (f = schur(a);
    (f, ordschur(f, real.(f.values) .< 0), schur!(UpperHessenberg(copy(a))).values)) square(any_square) flavors =
        REGULAR
@case a -> (f = hessenberg(a); (Matrix(f.H), Matrix(f.Q), f.Q' * a)) square(any_square) flavors = REGULAR
@case (a, b) -> (eigvals(a, b), schur(a, b).T) system(; right = dominant) flavors = REGULAR
@case (a, c) -> (lyap(a, c), sylvester(a, a, c)) system(; right = any_square) flavors = REGULAR

for wrap in (Symmetric, Hermitian), rook in (false, true)
    indefinite(a, b) = (f = bunchkaufman(wrap(a), rook); (f \ b, inv(f), Matrix(f.U)))
    @case indefinite system(any_square; types = (ComplexF64, ComplexF32)) flavors = REGULAR
end

for (routines, (construct, _)) in Offload.Rules.UNSUPPORTED_LAPACK
    a, d = ones(2, 2), ones(2)
    arguments = Dict(
        :ggsvd! => ('N', 'N', 'N', a, a), :ggsvd3! => ('N', 'N', 'N', a, a), :bdsdc! => ('U', 'N', d, d),
        :gecon! => ('1', a, 1.0), :tgsen! => ([1, 0], a, a, a, a), :stein! => (d, d, d),
            :trevc! => ('R', 'A', [1, 0], a),
    )
    for routine in routines
        @case getglobal(LAPACK, routine) get(arguments, routine, ('U', complex(a))) refused = construct
    end
end
