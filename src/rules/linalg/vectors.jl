# The BLAS routines on vectors. They take arrays of any shape, in column-major order.

"`x`'s elements as a function of the indices of `y`, which is as long."
function paired(x::AbstractArray, y::AbstractArray)
    length(x) == length(y) || throw(DimensionMismatch(lazy"x has length $(length(x)), but y has length $(length(y))"))
    return in_order(x, axes(y))
end

"`α * x`, where a zero `α` hides a NaN as it does in BLAS. Any other product is kept, for the sake of its derivative."
scaled(α::T, x::T) where {T<:BlasFloat} = ifelse(iszero(α) & !isfinite(x), zero(T), α * x)

@rule function BLAS.axpy!(α::Number, x::AbstractArray{T}, y::AbstractArray{T}) where {T<:BlasFloat}
    partner, factor = paired(x, y), T(α)
    return tabulate!(I -> scaled(factor, partner(I)) + @inbounds(y[I]), y)
end

@rule function BLAS.axpby!(α::Number, x::AbstractArray{T}, β::Number, y::AbstractArray{T}) where {T<:BlasFloat}
    partner, of_x, of_y = paired(x, y), T(α), T(β)
    return tabulate!(I -> scaled(of_x, partner(I)) + scaled(of_y, @inbounds(y[I])), y)
end

@rule BLAS.scal!(α::T, x::AbstractArray{T}) where {T<:BlasFloat} = tabulate!(I -> α * @inbounds(x[I]), x)

@rule BLAS.nrm2(x::StridedArray{<:BlasFloat}) = LinearAlgebra.norm2(x)
@rule BLAS.asum(x::AbstractArray{T}) where {T<:BlasFloat} = sum(magnitude, x; init = zero(real(T)))

@rule function BLAS.dotu(x::AbstractArray{T}, y::AbstractArray{T}) where {T<:LinearAlgebra.BlasComplex}
    partner = paired(x, y)
    return sum(tabulate(I -> partner(I) * @inbounds(y[I]), T, size(y)); init = zero(T))
end

@rule function BLAS.ger!(α::T, x::AbstractVector{T}, y::AbstractVector{T}, a::AbstractMatrix{T}) where {T<:BlasFloat}
    size(a) == (length(x), length(y)) || throw(DimensionMismatch("the matrix must have x's rows and y's columns"))
    return update!((v, i, j) -> v + scaled(α, @inbounds(x[i] * conj(y[j]))), a)
end
