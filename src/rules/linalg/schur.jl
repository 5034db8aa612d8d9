# Schur and Hessenberg forms, and Sylvester's equation. The eigenvalues of a real matrix are *packed*: a column of real
# parts and one of imaginary parts, in which conjugates are neighbours and the positive one comes first.

new_eigenvalues(a::Matrix{T}) where {T} = Matrix{T}(undef, size(a, 1), T <: Real ? 2 : 1)
unpacked(w::Matrix) = eltype(w) <: Real ? complex.(w[:, 1], w[:, 2]) : vec(w)

"Real if they all are, as LAPACK's wrappers give them."
narrowed_eigenvalues(w::Matrix) = eltype(w) <: Real && all(iszero, w[:, 2]) ? w[:, 1] : unpacked(w)

"For each row of a Schur form, the other row of its 2×2 block, or else itself."
function block_partners(t::Matrix)::Vector{Int}
    n = size(t, 1)
    is_joined(k::Int) = (k > 1) & (k <= n) & !iszero(@inbounds t[clamp(k, 1, n), clamp(k - 1, 1, n)])
    return build(k -> ifelse(is_joined(k), k - 1, ifelse(is_joined(k + 1), k + 1, k)), Int, n)
end

packed_eigenvalues(t::Matrix{<:Complex}) = workspace(diagonal_of(t))

function packed_eigenvalues(t::Matrix{R}) where {R<:Real}
    partners = block_partners(t)
    imaginary = build(R, size(t, 1)) do k
        p = @inbounds partners[k]
        ifelse(p == k, zero(R), @inbounds flipsign(root(abs(t[k, p])) * root(abs(t[p, k])), p - k))
    end
    return hcat(diagonal_of(t), imaginary)
end

function portable(::Val{:gees}, job::Char, a::Matrix)
    order = block_order(a)
    t, z, info = iterate_to_schur(permuted(a, order), job == 'V')
    return t, packed_eigenvalues(t), scatter_rows(z, order), info
end

"The Schur form of `a`, its packed eigenvalues, and its vectors if `job` is 'V'."
function schur_factors(job::Char, a::Matrix{T}) where {T}
    results = (similar(a), new_eigenvalues(a), Matrix{T}(undef, size(a, 1), job == 'V' ? size(a, 1) : 0))
    isempty(a) || LAPACK.chklapackerror(last(routine(:gees, (job,), results, a)))
    return results
end

"`z * g` and the triangular `g' * t * g`, where `g` splits each 2×2 block of the Schur form `t`."
triangularized(z::Matrix, t::Matrix{<:Complex}) = z, t

function triangularized(z::Matrix, t::Matrix{R}) where {R<:Real}
    partners, values = block_partners(t), unpacked(packed_eigenvalues(t))
    turns = build(Complex{R}, length(values)) do k
        p = @inbounds partners[k]
        p == k ? one(Complex{R}) : @inbounds sign(complex(t[min(k, p), max(k, p)], abs(imag(values[k]))))
    end
    g = Rotations(partners, real.(turns), complex.(zero(R), imag.(turns)))
    rotated = rotate_columns!(oriented(rotate_columns!(complex.(t), g), 'C'), g)
    form = build((i, j) -> @inbounds(ifelse(i < j, rotated[j, i]', (i == j) * values[i])), Complex{R}, size(t)...)
    return rotate_columns!(complex.(z), g), form
end

@rule function LAPACK.gees!(job::AbstractChar, a::AbstractMatrix{T}) where {T<:BlasFloat}
    checksquare(a)
    is_finite(a) || LAPACK.chklapackerror(size(a, 1))
    t, w, z = schur_factors(static_job(job), workspace(a))
    return store!(a, t), job == 'V' ? z : zeros(T, T <: Real ? 0 : 1, size(a, 1)), narrowed_eigenvalues(w)
end

@rule function LAPACK.hseqr!(h::AbstractMatrix{<:BlasFloat})
    t, z, values = LAPACK.gees!('V', LinearAlgebra.triu!(h, -1))
    return t, z, complex.(values)
end

# Only the factors and the eigenvalues are filled in, which is all that LinearAlgebra reads.
@rule function LAPACK.trsen!(
    chosen::AbstractVector{Int}, t::AbstractMatrix{T}, q::AbstractMatrix{T},
) where {T<:BlasFloat}
    form = workspace(t)
    check_rows(chosen, checksquare(t))
    results = (similar(form), similar(form), new_eigenvalues(form))
    isempty(t) || LAPACK.chklapackerror(last(routine(:trsen, (), results, form, workspace(q), workspace(chosen))))
    return store!(t, results[1]), store!(q, results[2]), narrowed_eigenvalues(results[3])
end

@rule function LAPACK.gges3!(
    left::AbstractChar, right::AbstractChar, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    s, t, w, β, u, v = pencil_factors(:gges3, static_job(left), static_job(right), a, b)
    return store!(a, s), store!(b, t), unpacked(w), β, u, v
end

"The packed numerators of the generalized eigenvalues, their denominators, and the right eigenvectors if `job` is 'V'."
function pencil_spectrum(job::Char, a::Matrix, b::Matrix)
    _, _, w, β, _, vectors = pencil_factors(:ggev3, 'N', job, a, b)
    return w, β, vectors
end

@rule function LAPACK.ggev3!(
    left::AbstractChar, right::AbstractChar, a::AbstractMatrix{T}, b::AbstractMatrix{T},
) where {T<:BlasFloat}
    left == 'N' || refuse("left generalized eigenvectors", "Use `eigen` of the adjoints.")
    w, β, vectors = pencil_spectrum(static_job(right), workspace(a), workspace(b))
    return T <: Real ? (w[:, 1], w[:, 2], β, nothing, vectors) : (vec(w), β, nothing, vectors)
end

function pencil_factors(name::Symbol, left::Char, right::Char, a::AbstractMatrix{T}, b::AbstractMatrix{T}) where {T}
    n = checksquare(a)
    n == checksquare(b) || throw(DimensionMismatch(lazy"the matrices have sizes $(size(a)) and $(size(b))"))
    s, t = workspace(a), workspace(b)
    vectors(job::Char) = Matrix{T}(undef, n, job == 'V' ? n : 0)
    results = (similar(s), similar(t), new_eigenvalues(s), Vector{T}(undef, n), vectors(left), vectors(right))
    n == 0 || LAPACK.chklapackerror(last(routine(name, (left, right), results, s, t)))
    return results
end

"""
The `x` for which `a * x + x * b` is `c`, where `a` and `b` are Schur forms, or their adjoints if their letters say so.
"""
function solve_sylvester(hows::NTuple{2,Char}, a::Matrix{T}, b::Matrix{T}, c::Matrix{T}) where {T}
    size(c) == (size(a, 1), size(b, 1)) ||
        throw(DimensionMismatch(lazy"C has size $(size(c)), which fits neither A nor B"))
    isempty(c) && return c
    x, info = routine(:trsyl, hows, (similar(c),), c, a, b; adjoint = map(how -> how == 'N' ? 'C' : 'N', hows))
    LAPACK.chklapackerror(info)
    return x
end

function portable(::Val{:trsyl}, of_a::Char, of_b::Char, c::Matrix{T}, a::Matrix{T}, b::Matrix{T}) where {T}
    m, n = size(c)
    (p, s), (q, t) = triangularized(identity_matrix(T, m, m), a), triangularized(identity_matrix(T, n, n), b)
    s, t = oriented(masked(<=, s), of_a), oriented(masked(<=, t), of_b)
    y, x = p' * c * q, zeros(complex(T), m, n)
    for step in 1:n
        j = of_b == 'N' ? step : n + 1 - step
        shifted = Triangle(s + @inbounds(t[j, j]) * LinearAlgebra.I, of_a == 'N' ? 'U' : 'L')
        set_column!(x, j, vec(substitute!(shifted, workspace(column_of(y, j) - times_vector(x, column_of(t, j))))))
    end
    rounding = eps(real(T)) * max(maximum(magnitude, s), maximum(magnitude, t))
    is_singular = any(magnitude.(diagonal_of(s) .+ transpose(diagonal_of(t))) .<= rounding)
    solution = p * x * q'
    return T <: Real ? real.(solution) : solution, Int(is_singular)
end

@rule function LAPACK.trsyl!(
    of_a::AbstractChar, of_b::AbstractChar, a::AbstractMatrix{T}, b::AbstractMatrix{T}, c::AbstractMatrix{T}, sign::Int,
) where {T<:BlasFloat}
    checksquare(a, b)
    hows = map(how -> LAPACK.chktrans(how) == 'N' ? 'N' : 'C', static((of_a, of_b), "the form of an equation"))
    form(x::AbstractMatrix) = masked((i, j) -> i <= j + (T <: Real), workspace(x))
    return store!(c, solve_sylvester(hows, form(a), sign .* form(b), workspace(c))), one(real(T))
end

# The reflectors of a Hessenberg form are those of a QR factorization of the matrix's last rows.

@rule function LAPACK.gehrd!(a::AbstractMatrix{T}) where {T<:BlasFloat}
    n = checksquare(a)
    check_finite(a)
    n <= 1 && return a, T[]
    factors, τ, _ = routine(:gehrd, (), (similar(a), Vector{T}(undef, n - 1)), workspace(a))
    return store!(a, factors), τ
end

@rule function LAPACK.ormhr!(
    side::AbstractChar, how::AbstractChar, low::Integer, high::Integer, a::AbstractMatrix{T}, τ::AbstractVector{T},
    c::AbstractVecOrMat{T},
) where {T<:BlasFloat}
    check_rows(side == 'L' ? c : c', checksquare(a))
    rows, columns = (low + 1):high, low:(high - 1)
    apply_q!(side, how, a[rows, columns], τ[columns], side == 'L' ? view(c, rows, :) : view(c, :, rows))
    return c
end

@rule function LAPACK.orghr!(
    low::Integer, high::Integer, a::AbstractMatrix{T}, τ::AbstractVector{T},
) where {T<:BlasFloat}
    return store!(a, LAPACK.ormhr!('L', 'N', low, high, a, τ, identity_matrix(T, size(a)...)))
end
