# The loops by which LinearAlgebra multiplies the types that BLAS lacks. Each has its own type for the terms and for
# their sum, and its own zeros that hide a NaN. Only the order of the sum is changed here.

"Whether `T` is a concrete type that the device multiplies."
is_multipliable(T::Type)::Bool = isconcretetype(T) && T <: Union{Bool,Multipliable}

"Whether converting each of `types` to `T` cannot fail."
function all_fit(T::Type, types::Type...)::Bool
    return all(U -> promote_type(T, U) === T && !(real(T) <: Unsigned && real(U) <: Signed), types)
end

"`T`, or its real part if all of `types` are real. An imaginary part of zero would make an Inf a NaN."
as_real_as(T::Type, types::Type...)::Type = all(U -> U <: Real, types) ? real(T) : T

"The type in which to sum, for a destination of `C`s, terms that promote these `types`; `nothing` if a loop has to."
function sum_type(C::Type, types::Type...)
    all(is_multipliable, (C, types...)) || return nothing
    T = promote_type(C, types...)
    # A destination of a narrower type checks each partial sum, unless it only rounds it.
    only_rounds = real(C) <: AbstractFloat && (C <: Complex || T <: Real)
    T !== Bool && all_fit(T, C, types...) && (T === C || only_rounds) || return nothing
    return as_real_as(T, types...)
end

"Whether `a * b` of these types is what it is after converting both to `T`."
function multiplies_as(T::Type, A::Type, B::Type)::Bool
    has_bool = A === Bool || B === Bool
    return has_bool ? A <: Integer && B <: Integer && all_fit(T, A, B) : promote_type(A, B) === T && all_fit(T, A, B)
end

"Whether nothing shows that writing `c` changes `a` or `b`."
are_apart(c::AbstractArray, a::AbstractArray, b::AbstractArray)::Bool =
    !is_certain(Base.mightalias(c, a)) && !is_certain(Base.mightalias(c, b))

"The types that `x * α` can have for an `x` of type `T`. LinearAlgebra leaves out an `α` of one."
scaled_types(T::Type, α::Number) = is_certain(isone(α)) ? (T,) : (T, Base.promote_op(*, T, typeof(α)))

"`x * α` as a `T`, for each element of `x`."
function scaled_as(::Type{T}, x::AbstractArray, α::Number) where {T}
    is_one = Primitives.shortcut(isone(α), α)
    return tabulate(I -> is_one ? convert(T, @inbounds x[I]) : convert(T, @inbounds(x[I]) * α), T, size(x))
end

"As `product`, but a zero in `b` hides the Inf or NaN that it multiplies."
function skipping_product(::Type{T}, a::AbstractArray, b::AbstractArray) where {T}
    real(eltype(a)) <: Integer && return product(T, a, b)
    tame = product(T, ifelse.(isfinite.(a), a, zero(eltype(a))), b)
    constant(x::AbstractArray) = Primitives.stop_gradient(as_matrices(dense(as_real_as(T, eltype(x)), x)))
    wild = wild_terms(constant(a), constant(b), tame)
    return ifelse.(isfinite.(wild), tame, wild)
end

"For each element of `like`, the sum of its terms that are not finite. If `a` has none, the loop takes no time."
function wild_terms(a::Array, b::Array, like::Array{T}) where {T}
    totals = zeros(T, size(like))
    for k in 1:(mapreduce(isfinite, &, a; init = true) ? 0 : size(a, 2))
        update!(totals) do total, i, j, batch...
            left, right = @inbounds (a[i, k, batch...], b[k, j, batch...])
            ifelse(iszero(right) | isfinite(left) & isfinite(right), total, total + left * right)
        end
    end
    return totals
end

"Add each of `sums`, which have `α` in them, to its element of `c` times `β`. A zero `α` or `β` hides NaNs."
function add_scaled!(c::AbstractVecOrMat{C}, sums::Array{T}, α::Number, β::Number) where {C,T}
    skips_sums, skips_c = Primitives.shortcut(iszero(α), α), Primitives.shortcut(iszero(β), β)
    return tabulate!(c) do I
        term = ifelse(skips_sums, zero(T), @inbounds sums[Tuple(I)...])
        skips_c ? convert(C, term) : convert(C, convert(C, @inbounds(c[I]) * β) + term)
    end
end

@rule function LinearAlgebra._generic_matmatmul_nonadjtrans!(
    c::AbstractVecOrMat, a::AbstractVecOrMat, b::AbstractVecOrMat, α::Number, β::Number,
)
    types = scaled_types(eltype(b), α)
    T = are_apart(c, a, b) ? sum_type(eltype(c), eltype(a), types...) : nothing
    T === nothing && return original(LinearAlgebra._generic_matmatmul_nonadjtrans!, c, a, b, α, β)
    return add_scaled!(c, bounded_product(skipping_product, T, a, scaled_as(as_real_as(T, types...), b, α)), α, β)
end

@rule function LinearAlgebra._generic_matmatmul_generic!(
    c::AbstractVecOrMat, a::AbstractVecOrMat, b::AbstractVecOrMat, α::Number, β::Number,
)
    C, A, B = eltype(c), eltype(a), eltype(b)
    T = are_apart(c, a, b) ? sum_type(C, A, B, term_sum_type(A, B)) : nothing
    T === nothing && return original(LinearAlgebra._generic_matmatmul_generic!, c, a, b, α, β)
    return blend_product!(c, bounded_product(product, T, a, b), α, β)
end

term_sum_type(A::Type, B::Type)::Type = Base.promote_op(LinearAlgebra.matprod, A, B)

@rule function LinearAlgebra._generic_matmatmul_adjtrans!(
    c::AbstractVecOrMat, a::AbstractVecOrMat, b::AbstractVecOrMat, α::Number, β::Number,
)
    C, A, B = eltype(c), eltype(a), eltype(b)
    is_plain = are_apart(c, a, b) && sum_type(C, A, B) === C && multiplies_as(C, A, B)
    is_plain || return original(LinearAlgebra._generic_matmatmul_adjtrans!, c, a, b, α, β)
    return add_scaled!(c, α .* bounded_product(product, C, a, b), α, β)
end

"`a * x` as an array of `T`s, whose terms have the type that Julia's `*` gives them."
function termwise_product(::Type{T}, a::AbstractVecOrMat, x::AbstractVector) where {T}
    multiplies_as(T, eltype(a), eltype(x)) && return bounded_product(product, T, a, x)
    terms = tabulate(I -> @inbounds(a[I] * x[I[2]]), T, (size(a, 1), length(x)))
    return reduce(+, terms; dims = 2, init = zero(T))
end

@rule function LinearAlgebra.__generic_matvecmul!(
    f::Any, y::AbstractVector, a::AbstractVecOrMat, x::AbstractVector, α::Number, β::Number,
)
    C, A, X = eltype(y), eltype(a), eltype(x)
    is_whole = are_apart(y, a, x) && all(is_multipliable, (C, A, X)) && !is_certain(isempty(x))
    if is_whole && f !== identity
        sums = termwise_product(term_sum_type(A, X), f(a), x)
        return tabulate!(y) do I
            term = @inbounds sums[I[1]]
            iszero(β) ? convert(C, term * α) : convert(C, term * α + @inbounds(y[I]) * β)
        end
    end
    T = is_whole ? sum_type(C, A, scaled_types(X, α)...) : nothing
    T === nothing && return original(LinearAlgebra.__generic_matvecmul!, f, y, a, x, α, β)
    is_one = Primitives.shortcut(isone(α), α)
    sums = is_one ? termwise_product(T, a, x) : termwise_product(T, a, map(v -> v * α, x))
    return add_scaled!(y, sums, α, β)
end
