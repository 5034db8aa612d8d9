# Matrix products, where LinearAlgebra calls BLAS.

const Multipliable = Union{Machine,Complex{<:Machine}}

as_matrices(x::Array) = ndims(x) == 1 ? reshape(x, length(x), 1) : x

"The product of two matrices, or of each pair in two stacks of them, as an `Array{T}`. A vector counts as one column."
function product(::Type{T}, a::AbstractArray, b::AbstractArray) where {T<:Machine}
    # The copy costs nothing at run time. If a branch has left `b` one of several arrays, it saves a product for each.
    left, right = as_matrices(dense(T, a)), as_matrices(copy(dense(T, b)))
    # While sizes are being specialised on, a branch that they rule out still comes here.
    (size(left, 2), size(left)[3:end]) == (size(right, 1), size(right)[3:end]) || throw(DimensionMismatch())
    return multiply!(Array{T}(undef, size(left, 1), Base.tail(size(right))...), left, right)
end

function product(::Type{Complex{T}}, a::AbstractArray, b::AbstractArray) where {T<:Machine}
    part(f::Any, g::Any) = product(T, f.(a), g.(b))
    eltype(a) <: Real && return complex.(part(real, real), part(real, imag))
    eltype(b) <: Real && return complex.(part(real, real), part(imag, real))
    return complex.(part(real, real) .- part(imag, imag), part(real, imag) .+ part(imag, real))
end

"From so many multiply-adds on, halving them repays a call of the library."
const LONG_PRODUCT = 2^21

function is_long_product(a::AbstractVecOrMat, b::AbstractVecOrMat)::Bool
    return Primitives.order() == 0 && is_static(size(a)) && size(a, 1) >= 64 && length(a) * size(b, 2) >= LONG_PRODUCT
end

"`a * b` where `b` is `a'`, of which BLAS computes only a triangle."
function gram_product(::Type{T}, a::AbstractMatrix, b::AbstractMatrix) where {T}
    how, factor = a isa StridedMatrix ? ('N', a) : ('C', b)
    upper, _ = routine(:herk, (how,), (Matrix{T}(undef, size(a, 1), size(a, 1)),), workspace(factor))
    return workspace(LinearAlgebra.Hermitian(upper))
end

portable(::Val{:herk}, how::Char, a::Matrix{T}) where {T} = how == 'N' ? product(T, a, a') : product(T, a', a), 0

"From so many elements of the left factor on, BLAS multiplies complex matrices faster than four real products do."
const LARGE_COMPLEX_FACTOR = 2^12

"`product`, by BLAS if the factors are large and complex."
function blas_product(::Type{T}, a::AbstractVecOrMat, b::AbstractVecOrMat) where {T}
    is_large = Primitives.order() == 0 && is_static((size(a), size(b))) && length(a) >= LARGE_COMPLEX_FACTOR
    T <: Complex && eltype(a) == eltype(b) == T && is_large && !isempty(b) || return product(T, a, b)
    (ta, left), (tb, right) = as_stored(a), as_stored(b)
    return first(routine(:gemm, (ta, tb), (Matrix{T}(undef, size(a, 1), size(b, 2)),), left, right))
end

"The letter by which BLAS gets `a` from an array, and that array."
as_stored(a::AbstractVecOrMat) = 'N', workspace(a)
as_stored(a::LinearAlgebra.Adjoint{<:Any,<:StridedMatrix}) = 'C', workspace(parent(a))
as_stored(a::LinearAlgebra.Transpose{<:Any,<:StridedMatrix}) = 'T', workspace(parent(a))

function portable(::Val{:gemm}, ta::Char, tb::Char, a::Matrix{T}, b::Matrix{T}) where {T}
    return product(T, LinearAlgebra.wrap(a, ta), LinearAlgebra.wrap(b, tb)), 0
end

"Whether BLAS multiplies the element types of `a` and `b` into that of `c`."
function is_for_blas(c::AbstractArray, a::AbstractArray, b::AbstractArray)::Bool
    C, A, B = eltype(c), eltype(a), eltype(b)
    return all(T -> isconcretetype(T) && T <: LinearAlgebra.BlasFloat, (C, A, B)) && real(A) === real(B) &&
           promote_type(A, B) === C
end

"`multiply(T, a, b)` in the first corner of an array of a static size. Bounded sizes are filled with zeros."
function bounded_product(multiply::Any, ::Type{T}, a::AbstractArray, b::AbstractArray) where {T}
    is_static((size(a), size(b))) && return multiply(T, a, b)
    left, right = upper_bounds(with_bounds(size(a))), upper_bounds(with_bounds(size(b)))
    m, n = upper_bounds(with_bounds((size(a, 1), size(b, 2))))
    k, batch = min(get(left, 2, 1), right[1]), map(min, left[3:end], right[3:end])
    factor(x::AbstractArray, dims::Dims) = padded(eltype(x), x, dims[1:ndims(x)])
    return multiply(T, factor(a, (min(m, left[1]), k, batch...)), factor(b, (k, min(n, get(right, 2, 1)), batch...)))
end

"The products of two stacks of matrices, whose sizes may be only bounded."
function stacked_product(multiply::Any, ::Type{T}, a::AbstractArray{<:Any,N}, b::AbstractArray{<:Any,N}) where {T,N}
    return cropped(bounded_product(multiply, T, a, b), (size(a, 1), Base.tail(size(b))...))
end

"`product * α + c[I] * β`. As in BLAS, a zero `α` or `β` hides the NaNs that it multiplies."
function blended(product::T, c::AbstractVecOrMat, I::CartesianIndex, α::Number, β::Number) where {T}
    term = iszero(α) ? zero(T) * α : product * α
    return iszero(β) ? convert(eltype(c), term) : convert(eltype(c), term + @inbounds(c[I]) * β)
end

function blend_product!(c::AbstractVecOrMat, products::Matrix, α::Number, β::Number)
    return tabulate!(I -> blended(@inbounds(products[Tuple(I)...]), c, I, α, β), c)
end

function multiply_add!(
    multiply::Any, c::AbstractVecOrMat, a::AbstractVecOrMat, b::AbstractVecOrMat, α::Number, β::Number,
)
    if size(a, 2) != size(b, 1) || size(c, 1) != size(a, 1) || size(c, 2) != size(b, 2)
        throw(DimensionMismatch(lazy"cannot multiply sizes $(size(a)) and $(size(b)) into size $(size(c))"))
    end
    if !isempty(c) && (c === a || c === b)
        throw(ArgumentError("output matrix must not be aliased with input matrix"))
    end
    (has_open_size(size(a)) || has_open_size(size(b))) && return multiply_in_tiles!(c, a, b, α, β)
    return blend_product!(c, bounded_product(multiply, eltype(c), a, b), α, β)
end

@rule function LinearAlgebra.generic_matmatmul_wrapper!(
    c::AbstractVecOrMat, ta::AbstractChar, tb::AbstractChar, a::AbstractVecOrMat, b::AbstractVecOrMat,
    α::Number, β::Number, flag::Any,
)
    # Other arrays may have a `generic_matmatmul!` of their own, as sparse ones do.
    is_strided = all(x -> x isa StridedVecOrMat, (c, a, b))
    is_strided && is_for_blas(c, a, b) ||
        return original(LinearAlgebra.generic_matmatmul_wrapper!, c, ta, tb, a, b, α, β, flag)
    left, right = LinearAlgebra.wrap(a, ta), LinearAlgebra.wrap(b, tb)
    is_adjoint(how::AbstractChar) = how == 'C' || how == 'T' && eltype(a) <: Real
    is_gram = a isa StridedMatrix{eltype(c)} && is_certain(a === b) && is_long_product(left, right) &&
              is_certain(ta == 'N' ? is_adjoint(tb) : tb == 'N' && is_adjoint(ta))
    return multiply_add!(is_gram ? gram_product : blas_product, c, left, right, α, β)
end

@rule function LinearAlgebra.generic_matmatmul!(
    c::AbstractVecOrMat, ta::AbstractChar, tb::AbstractChar, a::AbstractVecOrMat, b::AbstractVecOrMat,
    α::Number, β::Number,
)
    is_for_blas(c, a, b) || return original(LinearAlgebra.generic_matmatmul!, c, ta, tb, a, b, α, β)
    return multiply_add!(blas_product, c, LinearAlgebra.wrap(a, ta), LinearAlgebra.wrap(b, tb), α, β)
end

@rule function LinearAlgebra.generic_matvecmul!(
    y::AbstractVector, ta::AbstractChar, a::AbstractVecOrMat, x::AbstractVector, α::Number, β::Number,
)
    is_for_blas(y, a, x) || return original(LinearAlgebra.generic_matvecmul!, y, ta, a, x, α, β)
    return multiply_add!(blas_product, y, LinearAlgebra.wrap(a, ta), x, α, β)
end

@rule function LinearAlgebra.dot(x::StridedArray{T}, y::StridedArray{T}) where {T<:LinearAlgebra.BlasFloat}
    if length(x) != length(y)
        throw(DimensionMismatch(lazy"dot product of arrays of lengths $(length(x)) and $(length(y))"))
    end
    partner = in_order(y, axes(x))
    return sum(tabulate(I -> conj(@inbounds x[I]) * partner(I), T, size(x)); init = zero(T))
end

@rule function LinearAlgebra.dot(
    x::Vector{T}, xs::AbstractRange{<:Integer}, y::Vector{T}, ys::AbstractRange{<:Integer},
) where {T<:LinearAlgebra.BlasFloat}
    length(xs) == length(ys) || throw(DimensionMismatch(lazy"the ranges have lengths $(length(xs)) and $(length(ys))"))
    return sum(conj.(x[xs]) .* y[ys]; init = zero(T))
end

@rule LinearAlgebra.norm1(x::StridedArray{<:LinearAlgebra.BlasFloat}) = sum(abs, x)

# Scaling by a power of two keeps the squares in range and changes no digit.
@rule function LinearAlgebra.norm2(x::StridedArray{T}) where {T<:LinearAlgebra.BlasFloat}
    R = real(T)
    largest = maximum(v -> max(abs(real(v)), abs(imag(v))), x; init = zero(R))
    step = R(2)^(3 * exponent(floatmax(R)) ÷ 4)
    limit = R(2)^(exponent(floatmax(R)) ÷ 3)
    scale = largest > limit ? inv(step) : largest < inv(limit) ? step : one(R)
    return apply(:sqrt, sum(v -> abs2(v * scale), x; init = zero(R))) / scale
end

@rule LinearAlgebra.rmul!(x::StridedArray, s::Number) = tabulate!(I -> @inbounds(x[I]) * s, x)
@rule LinearAlgebra.lmul!(s::Number, x::StridedArray) = tabulate!(I -> s * @inbounds(x[I]), x)
