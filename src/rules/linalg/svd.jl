# The singular value decomposition. The portable method is one-sided Jacobi rotations.

"Rotate the columns of `a`, whose largest element is near one, until they are orthogonal. `v` is rotated with it."
function orthogonalize!(a::Matrix{T}, v::Union{Matrix{T},Nothing})::Nothing where {T}
    m, n = size(a)
    R = real(T)
    # The rounding of an inner product, and the squared length below which that would underflow.
    tolerance, negligible = 2 * eps(R) * sqrt(R(m)), floatmin(R) / eps(R)
    for _ in 1:MAX_SWEEPS
        is_settled = true
        for round in 1:round_count(n)
            partners = partners_in(round, n)
            squares = vec(sum(abs2, a; dims = 1))
            couplings = vec(sum(conj.(a) .* columns_of(a, partners); dims = 1))
            is_oblique = build(Bool, n) do j
                p = @inbounds partners[j]
                own, other, coupling = @inbounds (squares[j], squares[p], couplings[j])
                (p != j) & (min(own, other) > negligible) & (magnitude(coupling) > tolerance * root(own) * root(other))
            end
            is_settled &= !any(is_oblique)
            rotations = clearing(partners, squares, couplings)
            rotate_columns!(a, rotations)
            v === nothing || rotate_columns!(v, rotations)
        end
        is_settled && break
    end
    return nothing
end

"`(U, S, V)` for an `a` that is not wide. `U` is square if `job` is 'A', and there are no vectors if it is 'N'."
function tall_svd(job::AbstractChar, a::Matrix{T}) where {T}
    m, n = size(a)
    scale = scale_of(a)
    rotated, v = a ./ scale, job == 'N' ? nothing : identity_matrix(T, n, n)
    orthogonalize!(rotated, v)
    lengths = column_norms(rotated)
    order = ascending_order(-lengths)
    values = build(j -> @inbounds(lengths[order[j]]) * scale, real(T), n)
    v === nothing && return zeros(T, m, 0), values, zeros(T, n, 0)
    phases = lapack_phases(v, 1)
    # Dividing the columns by their lengths would not give an orthonormal `U` where those are zero, or only rounding.
    factors, τ = qr_factors(columns_of(rotated .* phases, order))
    signs = phase_of.(diagonal_of(factors))
    u = build((i, j) -> (i == j) * ifelse(j <= n, @inbounds(signs[min(j, n)]), one(T)), T, m, job == 'A' ? m : n)
    return apply_q('L', 'N', factors, τ, u), values, columns_of(v .* phases, order)
end

function portable(::Val{:gesvd}, job::Char, ::Char, a::Matrix)
    is_tall = size(a, 1) >= size(a, 2)
    left, values, right = tall_svd(job, oriented(a, is_tall ? 'N' : 'C'))
    return a, values, is_tall ? left : right, oriented(is_tall ? right : left, 'C'), 0
end

"`(U, S, Vt)`, by 'D'ivide and conquer or by 'Q'R iteration."
function singular_factors(job::Char, method::Char, a::Matrix{T}) where {T}
    m, n = size(a)
    count(all::Int) = job == 'N' ? 0 : job == 'S' ? min(m, n) : all
    isempty(a) && return identity_matrix(T, m, count(m)), real(T)[], identity_matrix(T, count(n), n)
    results =
        (similar(a), Vector{real(T)}(undef, min(m, n)), Matrix{T}(undef, m, count(m)), Matrix{T}(undef, count(n), n))
    _, values, u, vt, info = routine(:gesvd, (job, method), results, a)
    LAPACK.chklapackerror(info)
    return u, values, vt
end

function checked_svd(job::AbstractChar, method::Char, a::AbstractMatrix)
    job = static(job, "whether singular vectors are wanted")
    job in ('A', 'S', 'N') || refuse("an SVD that overwrites its matrix with singular vectors", "Use `svd` or `svd!`.")
    any(isnan.(a)) && LAPACK.chklapackerror(-4)
    return singular_factors(job, method, workspace(a))
end

@rule LAPACK.gesdd!(job::AbstractChar, a::AbstractMatrix{<:BlasFloat}) = checked_svd(job, 'D', a)

@rule function LAPACK.gesvd!(left::AbstractChar, right::AbstractChar, a::AbstractMatrix{<:BlasFloat})
    left == right || refuse("an SVD with different jobs for its two sides", "Use `svd` or `svdvals`.")
    return checked_svd(left, 'Q', a)
end

# LinearAlgebra's own takes views as wide as the rank, which is known only at run time.
@rule function LinearAlgebra.ldiv!(svd::LinearAlgebra.SVD{T}, b::AbstractVecOrMat{T}) where {T<:BlasFloat}
    m, n = size(svd)
    r = length(svd.S)
    is_kept = svd.S .>= eps(real(T)) * svd.S[1]
    coordinates = ifelse.(is_kept, (svd.U[:, 1:r]' * b[1:m, :]) ./ ifelse.(is_kept, svd.S, one(real(T))), zero(T))
    b[1:n, :] = svd.Vt[1:r, :]' * coordinates
    return b
end
