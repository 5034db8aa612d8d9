# The functions to differentiate. A new derivative rule needs a case that reaches it.

const CASES = Case[]

"Add a case for each line of a block, which is an expression in the arguments of the `domain`."
macro cases(domain, options...)
    names = domain === :Numbers ? :(x, y) : :(A, b, s)
    settings = [Expr(:kw, option.args...) for option in options[1:(end - 1)]]
    additions = map(Base.remove_linenums!(options[end]).args) do body
        name = replace(join([body, options[1:(end - 1)]...], ", "), r"\s+" => " ")
        :(push!(CASES, Case(; name = $name, f = $names -> $body, domain = $domain(), $(settings...))))
    end
    return esc(Expr(:block, additions...))
end

# Functions that are smooth at the same points share a case, since most of the time goes to starting a compilation.
@cases Numbers begin
    x + y, x - y, x * y, -x, muladd(x, y, x), fma(x, y, y), x^2, x^4, evalpoly(x, (1.0, y, 2.0))
    exp(x), expm1(x), exp2(x), exp10(x / 2), sin(x), cos(x), tan(x / 3), tanh(x), atan(x), sincos(y)
    sinh(x), cosh(x), asinh(x), sinpi(x), cospi(x), tanpi(x / 8), sincospi(y), sind(x), cosd(y), cis(x)
    asin(x), acos(x), atanh(x), log1p(x)
    log(x), log2(x), log10(x), sqrt(x), cbrt(x), inv(x), y / x, x^-3, acosh(x + 1)
    sinc(x), cosc(y)
    x^y
    (x + 2)^y, x^2.0, y^3.0
    atan(x, y)
    rem(x + 4.3, y + 1.9), mod(x - 4.3, y + 1.9), mod2pi(x + 7), rem2pi(y + 4, RoundNearest)
    floor(x + 0.3) * y, ceil(x + 0.3) * y, round(x + 0.3) * y, modf(x + 0.3)
    ldexp(x, 3), nextfloat(x), prevfloat(y, 2), frexp(x + 3.3)[1], significand(x + 3.3)
    hypot(1, x), hypot(x, y, 2), abs(complex(x, 1)), norm((x, 1.0))
    hypot(x, y)
    hypot(x, y)^2, abs(complex(x, y))^2, cos(hypot(x, y, x)), norm((x, y))^2, ((x^2 + y^2)^0.5)^2
    collect(range(x, y; length = 4)), collect(range(x; step = y, length = 3))
    sum(Base.mul12(x, y)), sum(Base.div12(x, y + 3))
    sum(x:(1 + y / 8):(x + 2.9)), sum(y .* range(x, 2; length = 3)), sum(range(x, 2; length = 3) ./ (y + 1))
end

@cases Numbers begin
    map(f -> f(complex(x, y) / 4), (exp, expm1, exp2, exp10, log1p, sin, cos, tan, cis))
    map(f -> f(complex(x, y) / 4), (sinh, cosh, tanh, sinpi, cospi, sincos, sincospi))
    map(f -> f(complex(x, y) / 5), (asin, acos))
    map(f -> f(complex(x, y) / 5), (asinh, atan))
    atanh(complex(x, y) / 5)
    map(f -> f(complex(x, y)), (log, log2, log10, sqrt, inv, angle, sign, z -> acosh(z + 1)))
    complex(x, y) / complex(2 + y, x), complex(x, y)^3, complex(x + 3, y)^complex(y, x)
end

@cases Numbers precision = Float16 begin
    map(f -> f(x / 4), (exp, expm1, log1p, sin, cos, tan, tanh, atan, sincos, z -> log(z + 1), z -> rem(z + 5, y + 4)))
end

@cases Numbers precision = Float32 begin
    exp(x), sinh(x), hypot(1, x), hypot(x, y)^2, max(x, 0) + log1p(exp(-abs(x))), (x + 3)^y
end

# Kinks that cancel.
@cases Numbers begin
    max(x, y), min(x, y), abs(x), clamp(x, 0, 1), copysign(x, y)
    max(x, 0) - x * y + log1p(exp(-abs(x)))
    (max(-x * y, 0) + log1p(exp(-abs(x * y))))^2
    min(x, 0) - log1p(exp(-abs(x)))
    max(x, y) + log1p(exp(-abs(x - y)))
    max(x, y) + log1p(exp(min(x, y) - max(y, x)))
    maximum([x, y]) + log1p(exp(-abs(y - x)))
    max(x, y) + min(x, y), max(x, y) * min(y, x), sum(minmax(x, y)), sum(extrema([x, y]))
    max(x, 0) - max(-x, 0), max(y, 1)^2 + min(y, 1)^2
    sum([1, -1] .* max.([x, -x], 0))
    abs(x)^2, cosh(abs(x - y)), abs(y) * abs(-y)
    clamp(x, -9, 0) + clamp(x, 0, 9), clamp(y, 0, Inf) + log1p(exp(-abs(y)))
    ifelse(x > 0, x, 0.0) + log1p(exp(-abs(x))), (y < 0 ? 0.0 : y) + log1p(exp(-abs(y)))
    (x >= 0 ? 1.0 : exp(-abs(x))) / (1 + exp(-abs(x))), (y > 0 ? 1.0 : exp(-abs(y))) / (1 + exp(-abs(y)))
    copysign(x, x), copysign(tanh(abs(y)), y), sign(x) * tanh(abs(x))
    flipsign(sin(abs(x)), x), copysign(y, 1.0)^2
    @fastmath max(x, 0.0) + log1p(exp(-abs(x)))
end

# Shortcuts at zero and one.
@cases Numbers begin
    x == 0 ? y : y + x * exp(y), iszero(y) ? 0.0 : -y * log(x + 3), isone(x) ? y : y * x
    (G = givens(x, y, 1, 2); (G[1].c, G[1].s, G[2]))
    (G = givens(complex(x, 1), complex(y, x * y), 1, 2); (G[1].c, G[1].s, G[2]))
end

# Arrays.
@cases Matrices begin
    prod(b), prod(A; dims = 1), cumsum(A; dims = 2), cumprod(b), A[[1, 5, 5]], reverse(A; dims = 1), [A; b'], kron(b, b)
    maximum(A; dims = 1), minimum(b), sort(b), findmax(b)[1], median(b)
    maximum(b) + log(sum(exp.(b .- maximum(b)))), sum(abs2, sort(b)), sum(sort(vec(A)))
    exp.(A .- maximum(A; dims = 1)) ./ sum(exp.(A .- maximum(A; dims = 1)); dims = 1)
    max.(A * b, 0) .+ log1p.(exp.(-abs.(A * b))), max.(-A * b, 0) .+ log1p.(exp.(-abs.(A * b)))
    mean(A), var(b), std(b)^2, cov(A)
    norm(b)^2, norm(A * b .- s)^2, exp(-norm(A)^2), norm(view(b, [1, 3]))^2, BLAS.nrm2(b)^2
    norm(b), normalize(b), norm(b, 3), norm(b .+ 3, s + 1), norm(b, 1), BLAS.asum(b)
    Ops.meanpool(Ops.conv(reshape(A, 3, 3, 1, 1), reshape(b[1:2], 2, 1, 1, 1)), 2)
    Ops.maxpool(reshape(A, 3, 3, 1, 1), 2; stride = 1)
end

tridiagonal(A) = Tridiagonal(diag(A, -1), diag(A), diag(A, 1))
symmetric(A) = Symmetric(A + A')
hermitian(A) = Hermitian(complex.(A + A', A - A'))
definite(A) = A * A' + I

const WHOLE = [1 0 -2; 3 1 0; 0 2 1]

# Products and updates, which skip factors of zero and one.
@cases Matrices begin
    A * A, A * b, A' * A, dot(b, b), tr(A), A^3, BLAS.dotu(complex.(b, s), complex.(s, b))
    dot(b, A, b), dot(b, A', A[:, 1])
    dot(b, Symmetric(A), b), dot(b, UpperTriangular(A), b), dot(b, tridiagonal(A), b), dot(b, UpperHessenberg(A), b)
    axpy!(s, b, A[:, 1]), axpby!(s, b, s, A[:, 1]), rmul!(copy(b), s), lmul!(s, copy(A)), BLAS.scal!(s, copy(b))
    axpy!(s, A', copy(A)), axpby!(s, view(b, [3, 1, 2]), 1 + s, A[:, 1]), BLAS.ger!(s, b, b, copy(A))
    mul!(copy(A), A, A, s, s), mul!(copy(b), A, b, s, 1 - s), mul!(copy(A), A', A, 1.0, s)
    mul!(copy(A), Diagonal(b), A, s, s), mul!(copy(A), A, s, s, s)
    mul!(copy(b), tridiagonal(A), b, s, s), mul!(copy(A), A, s * I, s, s)
    view(A, [3, 1, 2], :) * b, view(A, [3, 1, 2], :) * A, A' * view(A, [3, 1, 2], :), copy(A'), copytrito!(2A, A, 'U')
    mul!(copy(A), WHOLE, A, s, s), mul!(copy(A), WHOLE', A, s, s), mul!(copy(b), WHOLE, b, s, s), WHOLE' * b
    mul!(copy(A), WHOLE', A', s, s), mul!(complex.(A), A, A, s, s), (WHOLE .> 0) * A
    UpperTriangular(A) * b, LowerTriangular(A) * A, triu(A), tril(A), Symmetric(A) * A
end

# Solves and determinants, which look for structure.
@cases Matrices begin
    A \ b, inv(A)
    logabsdet(A)[1], logdet(Symmetric(definite(A)))
    det(A)
    det(complex.(A, s .* A')), det(A[1:2, 1:2]), det(Symmetric(A))
    det(tridiagonal(A)), det(UpperTriangular(A)), det(Diagonal(b))
    tridiagonal(A) \ b
    SymTridiagonal(diag(A), diag(A, 1)) \ b, Bidiagonal(diag(A), diag(A, 1), :U) \ b, Diagonal(A) \ b
    view(A, [1, 2, 3], :) \ b
    UpperTriangular(A) \ b, A / LowerTriangular(A), inv(UpperTriangular(A)), BLAS.trsv('U', 'N', 'N', A, b)
    LAPACK.trtri!('U', 'N', copy(A))
    lu(A) \ complex.(b, s), inv(lu(A))
    (F = cholesky(definite(A)); (F.L, F \ b, inv(F)))
    cholesky(A + A' + 9I; check = false).U
    lowrankupdate(cholesky(Symmetric(definite(A))), b).U
    ldlt(SymTridiagonal(diag(A) .+ 4, diag(A, 1))) \ b
    abs.(diag(qr(A).R)), qr(A) \ b
    A[:, 1:2] \ b
    (F = qr(A + 4I, ColumnNorm()); (F.Q * F.R)[:, invperm(F.p)])
    pinv(A)
    pinv(A[:, 1:2]), pinv(b), pinv(Diagonal(b))
end

@cases Matrices nan_from = 1 begin
    det(lu(A; check = false))
    pinv(A; rtol = 1e-9)
    (F = eigen(symmetric(A)); F.vectors[:, 3] * F.vectors[:, 3]')
    eigen(SymTridiagonal(diag(A), diag(A, 1))).vectors .^ 2
    (F = svd(A[:, 1:2]); (F.U * F.Vt, svd(A) \ b))
end

# Functions of a matrix, which look for a diagonal or symmetric one.
@cases Matrices begin
    exp(A)
end

# Each of these would take XLA minutes at the second order.
@cases Matrices order = 1 begin
    exp(symmetric(A) / 4), exp(hermitian(A) / 4)
    sin(A)
    cos(A / 2), cis(A / 2)
    cosh(A / 2)
    sinh(A / 2), tanh(A / 2)
    tan(A / 8)
    map(f -> f(Symmetric(definite(A))), (cbrt, log, acosh))
    map(f -> f(symmetric(A) / 16), (sin, cos, tan, sinh, cosh, tanh))
    map(f -> f(symmetric(A) / 16), (asin, acos, atan, asinh, atanh))
    sin(hermitian(A)), sqrt(symmetric(A) - 20I)
end

@cases Matrices nan_from = 2 begin
    sum(abs2, eigvals(symmetric(A))), sum(abs2, svdvals(A)), sum(abs2, eigvals(SymTridiagonal(b, diag(A, 1))))
    sum(abs2, svd(A[:, 1:2]; alg = LinearAlgebra.QRIteration()).S)
    LAPACK.syevd!('N', 'U', A + A'), LAPACK.stev!('N', diag(A), diag(A, 1))[1]
    eigvals(symmetric(A), Symmetric(definite(A))), opnorm(A)
    sqrt(Symmetric(definite(A)))
end
