# The square root of a general matrix, from its complex Schur form.

"The upper triangular matrix with that `diagonal` whose square is `t`, found one superdiagonal after another."
function triangular_root(t::Matrix{T}, diagonal::Vector{T}) where {T}
    r = build((i, j) -> ifelse(i == j, @inbounds(diagonal[i]), zero(T)), T, size(t)...)
    for offset in 1:(size(t, 1) - 1)
        rest = t - r * r
        update!(r) do v, i, j
            @inbounds ifelse((j - i == offset) & !iszero(rest[i, j]), rest[i, j] / (diagonal[i] + diagonal[j]), v)
        end
    end
    return r
end

function general_root(a::Matrix{T}) where {T}
    check_finite(a)
    n, order, scale = size(a, 1), block_order(a), scale_of(a)
    t, z = complex_schur(permuted(a, order) ./ scale, true)
    values, vectors = diagonal_of(t), scatter_rows(z, order)
    # Rounding must not move a real eigenvalue to the other side of the branch cut.
    is_real = isreal(a) .& (conjugate_partners(values, n * eps(real(T))) .== 1:n)
    values = ifelse.(is_real, complex.(real.(values)), values)
    x = vectors * triangular_root(t, root.(values)) * vectors' .* root(scale)
    return T <: Real && !any(is_real .& (real.(values) .< 0)) ? real.(x) : x
end

@rule function LinearAlgebra.sqrt(
    a::Union{StridedMatrix{<:BlasFloat},LinearAlgebra.Symmetric{<:LinearAlgebra.BlasComplex}},
)
    checksquare(a) == 0 && return copy(a)
    if LinearAlgebra.isdiag(a) && (eltype(a) <: Complex || all(diagonal_of(a) .>= 0))
        return LinearAlgebra.applydiagonal(sqrt, a)
    end
    return LinearAlgebra.ishermitian(a) ? workspace(sqrt(LinearAlgebra.Hermitian(a))) : general_root(workspace(a))
end
