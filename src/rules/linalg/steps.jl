# The whole-array steps that the factorizations are made of.

"The `Array{T}` of `f(i...)`."
build(f::Any, ::Type{T}, dims::Int...) where {T} = tabulate(I -> f(Tuple(I)...), T, dims)

"Replace each `a[i...]` by `f(a[i...], i...)`, which must read no other element of `a`."
update!(f::Any, a::AbstractArray) = tabulate!(I -> f(@inbounds(a[I]), Tuple(I)...), a)

"Set `dest` to the elements of `source`, which has the same rows and columns."
store!(dest::AbstractVecOrMat, source::AbstractVecOrMat) = tabulate!(I -> @inbounds(source[Tuple(I)...]), dest)

"A new `Matrix{T}` of a static size, with the elements of `a`."
function workspace(::Type{T}, a::AbstractVecOrMat) where {T}
    return build((i, j) -> @inbounds(a[i, j]), T, static((size(a, 1), size(a, 2)), "the size of a matrix")...)
end
workspace(a::AbstractVecOrMat) = workspace(eltype(a), a)

"A new matrix that is `a`, its transpose or its adjoint, by LAPACK's letter for each."
oriented(a::AbstractVecOrMat, how::AbstractChar) = workspace(how == 'N' ? a : how == 'T' ? transpose(a) : a')

"`a` with zeros in place of the elements for which `keeps(i, j)` is false."
masked(keeps::Any, a::Matrix{T}) where {T} =
    build((i, j) -> ifelse(keeps(i, j), @inbounds(a[i, j]), zero(T)), T, size(a)...)

"The first `m` rows of `a`, and zeros for those that it lacks."
with_rows(a::Matrix, m::Int) = m <= size(a, 1) ? a[1:m, :] : vcat(a, zeros(eltype(a), m - size(a, 1), size(a, 2)))

identity_matrix(::Type{T}, m::Int, n::Int) where {T} = build(==, T, m, n)

row_of(a::Matrix, k::Int) = build(j -> @inbounds(a[k, j]), eltype(a), size(a, 2))
column_of(a::Matrix, k::Int) = build(i -> @inbounds(a[i, k]), eltype(a), size(a, 1))
diagonal_of(a::AbstractMatrix) = build(i -> @inbounds(a[i, i]), eltype(a), min(size(a)...))
rows_of(a::Matrix, is::AbstractVector{Int}) = build((i, j) -> @inbounds(a[is[i], j]), eltype(a), length(is), size(a, 2))
columns_of(a::Matrix, js::Vector{Int}) = build((i, j) -> @inbounds(a[i, js[j]]), eltype(a), size(a, 1), length(js))

set_row!(a::Matrix, k::Int, x::Vector) = each_index(I -> (@inbounds a[k, I[1]] = x[I]), axes(x))
set_column!(a::Matrix, k::Int, x::Vector) = each_index(I -> (@inbounds a[I[1], k] = x[I]), axes(x))

"`a * x`."
times_vector(a::AbstractMatrix{T}, x::Vector{T}) where {T} = vec(product(T, a, x))

"The first `i` in `1:n` for which `f(i)` holds, or 0."
function first_where(f::Any, n::Int)::Int
    n == 0 && return 0
    found = reduce_to((), identity, min, build(i -> ifelse(f(i), i, n + 1), Int, n), Int)[]
    return ifelse(found > n, 0, found)
end

"The first position, from `k` on, of the largest of `weights`, none of which is negative."
function first_largest(weights::Vector{R}, k::Int)::Int where {R<:Real}
    candidates = build(i -> ifelse(i >= k, @inbounds(weights[i]), -one(R)), R, length(weights))
    largest = maximum(candidates)
    return max(k, first_where(i -> @inbounds(candidates[i]) == largest, length(weights)))
end

"The size by which BLAS compares numbers, which needs no square root."
magnitude(x::Real) = abs(x)
magnitude(x::Complex) = abs(real(x)) + abs(imag(x))

"The square root, without the check for a negative number."
root(x::BlasReal) = apply(:sqrt, x)

"The power of two at or below `x`, kept where its inverse is normal too. Scaling by it changes no digit."
function binade(x::R)::R where {R<:BlasReal}
    power = reinterpret(R, reinterpret(Unsigned, x) & Base.exponent_mask(R))
    return clamp(power, floatmin(R), inv(floatmin(R)))
end

"A power of two near the largest element. Dividing by it keeps squares in range."
scale_of(a::Array) = binade(maximum(magnitude, a; init = zero(real(eltype(a)))))

function column_norms(a::Matrix{T})::Vector{real(T)} where {T}
    scales = binade.(maximum(magnitude, a; dims = 1))
    return vec(root.(sum(abs2.(a ./ scales); dims = 1)) .* scales)
end

is_finite(a::AbstractArray)::Bool = all(isfinite.(a))

function check_finite(a::AbstractArray)::Nothing
    is_finite(a) || throw(ArgumentError("matrix contains Infs or NaNs"))
    return nothing
end

function check_rows(b::AbstractVecOrMat, n::Int)::Nothing
    size(b, 1) == n || throw(DimensionMismatch(lazy"an operand has $(size(b, 1)) rows, but needs $n"))
    return nothing
end
