# Reductions whose order Julia leaves open, by operators that commute. Any other is Base's own loop.

"The IR function that `op` is on two values of type `T`, or `nothing`."
reducer(::Any, ::Type) = nothing
reducer(::Union{typeof(+),typeof(Base.add_sum)}, ::Type{<:Union{Machine,Complex{<:Machine}}}) = :add
reducer(::Union{typeof(*),typeof(Base.mul_prod)}, ::Type{<:Machine}) = :mul
reducer(::typeof(max), T::Type{<:Machine}) = T <: Unsigned ? :umax : :max
reducer(::typeof(min), T::Type{<:Machine}) = T <: Unsigned ? :umin : :min
reducer(::Union{typeof(*),typeof(Base.mul_prod),typeof(min)}, ::Type{Bool}) = :and
reducer(::typeof(FastMath.add_fast), T::Type{<:IEEEFloat}) = reducer(+, T)
reducer(::typeof(FastMath.max_fast), T::Type{<:IEEEFloat}) = reducer(max, T)
reducer(::typeof(FastMath.min_fast), T::Type{<:IEEEFloat}) = reducer(min, T)
reducer(::typeof(max), ::Type{Bool}) = :or
reducer(::typeof(&), ::Type{<:Union{Bool,BitInteger64}}) = :and
reducer(::typeof(|), ::Type{<:Union{Bool,BitInteger64}}) = :or
reducer(::typeof(xor), ::Type{<:Union{Bool,BitInteger64}}) = :xor

"The type in which `op` accumulates `f` of the elements, after a first value of type `Init`; `nothing` if not one type."
function accumulator(f::Any, op::Any, x::AbstractArray, Init::Union{Type,Nothing})
    (is_static(size(x)) && !isempty(x)) || return nothing
    types = result_types(I -> Base.mapreduce_first(f, op, @inbounds x[I]), axes(x))
    (length(types) == 1 && reducer(op, types[1]) !== nothing) || return nothing
    Init === nothing && return types[1]
    (Init <: Union{Bool,Machine,Complex{<:Machine}} && isconcretetype(Init)) || return nothing
    T = promote_type(Init, types[1])
    is_exact = Init === types[1] || !(T <: Unsigned) || !(Init <: Signed || types[1] <: Signed)
    return is_exact && reducer(op, T) !== nothing ? T : nothing
end

"An array of size `dims`: `f` of the elements of `x`, as `T`s, reduced over the dimensions that `dims` lacks."
function reduce_to(dims::Dims, f::Any, op::Any, x::AbstractArray, ::Type{T}) where {T}
    element = in_order(x, map(Base.OneTo, size(x)))
    terms = tabulate(I -> Base.mapreduce_first(f, op, element(I)), T, size(x))
    return Primitives.reduce!(Array{T}(undef, dims), reducer(op, T), terms)
end

"A few static values are left to Base, so that their sum or product is static too, and can be a size."
is_few_static(x::AbstractArray) = is_static(size(x)) && length(x) <= 8 && eltype(x) <: Integer

@rule function Base._mapreduce(f::Any, op::Any, style::IndexStyle, x::AbstractArray)
    T = is_few_static(x) ? nothing : accumulator(f, op, x, nothing)
    return T === nothing ? original(Base._mapreduce, f, op, style, x) : reduce_to((), f, op, x, T)[]
end

@rule function Base._mapreduce_dim(f::Any, op::Any, init::Number, x::AbstractArray, ::Colon)
    T = is_few_static(x) ? nothing : accumulator(f, op, x, typeof(init))
    return T === nothing ? original(Base._mapreduce_dim, f, op, init, x, :) : op(init, reduce_to((), f, op, x, T)[])
end

@rule function Base._mapreducedim!(f::Any, op::Any, dest::AbstractArray, x::AbstractArray)
    Base.check_reducedims(dest, x)
    T = accumulator(f, op, x, eltype(dest))
    T === eltype(dest) || return original(Base._mapreducedim!, f, op, dest, x)
    reduced = in_order(reduce_to(size(dest), f, op, x, T), axes(dest))
    return tabulate!(I -> op(@inbounds(dest[I]), reduced(I)), dest)
end

# The bound lets a count be the size of an array.
@rule function Base._count(f::Any, x::AbstractArray, ::Colon, init::Int)
    return init + min(mapreduce(Base._bool(f), Base.add_sum, x; init = 0), length(x))
end

@rule Base._any(::typeof(identity), x::AbstractArray{Bool}, ::Colon) = reduce(|, x; init = false)
@rule Base._all(::typeof(identity), x::AbstractArray{Bool}, ::Colon) = reduce(&, x; init = true)

"Tests that neither throw nor have effects, so that nothing shows whether a search by them stops early."
const FloatTest = Union{typeof(isnan),typeof(isinf),typeof(isfinite),typeof(iszero)}

@rule Base._any(test::FloatTest, x::StridedArray{<:IEEEFloat}, ::Colon) = mapreduce(test, |, x; init = false)
@rule Base._all(test::FloatTest, x::StridedArray{<:IEEEFloat}, ::Colon) = mapreduce(test, &, x; init = true)

@rule function Base._mapreduce(f::Any, op::Any, style::IndexStyle, lazy::Broadcasted{<:Broadcast.DefaultArrayStyle})
    is_whole = ndims(lazy) > 0 && reducer(op, Float64) !== nothing && is_static(axes(lazy)) && length(lazy) > 0
    types = is_whole ? result_types(I -> @inbounds(lazy[I]), axes(lazy)) : ()
    return length(types) == 1 ? mapreduce(f, op, copy(lazy)) : original(Base._mapreduce, f, op, style, lazy)
end

@rule function Statistics.centralize_sumabs2!(sums::AbstractArray, x::AbstractArray, means::AbstractArray)
    axes(means) == axes(sums) || return original(Statistics.centralize_sumabs2!, sums, x, means)
    return sum!(sums, abs2.(x .- means))
end

@rule Statistics.sqrt!(x::AbstractArray) = map!(sqrt, x, x)

"`findmax` or `findmin` along some dimensions. `key` orders the values, with the one that is sought on top."
function find_first_top(key::Any, x::Array, region::Any)
    keys, places = key.(x), LinearIndices(x)
    found = minimum(ifelse.(keys .== maximum(keys; dims = region), places, length(x)); dims = region)
    return map(i -> @inbounds(x[i]), found), map(i -> @inbounds(Base.keys(x)[i]), found)
end

@rule function Base._findmax(f::typeof(identity), x::Array{<:Machine}, region::Union{Int,Dims})
    is_static(size(x)) && !isempty(x) || return original(Base._findmax, f, x, region)
    return find_first_top(order_key, x, region)
end

# A NaN is the least, as it is the greatest.
@rule function Base._findmin(f::typeof(identity), x::Array{<:Machine}, region::Union{Int,Dims})
    is_static(size(x)) && !isempty(x) || return original(Base._findmin, f, x, region)
    return find_first_top(v -> isnan(v) ? order_key(v) : ~order_key(v), x, region)
end

# Base halves the range recursively. For a run-time length, two levels of loops keep most of the accuracy of that.
@rule function Base.mapreduce_impl(f::Any, op::Any, x::Any, from::Int, to::Int, block::Int)
    is_static((from, to)) && return original(Base.mapreduce_impl, f, op, x, from, to, block)
    total = fold_range(f, op, x, from, min(from + block - 1, to))
    while (from += block) <= to
        total = op(total, fold_range(f, op, x, from, min(from + block - 1, to)))
    end
    return total
end

function fold_range(f::Any, op::Any, x::Any, from::Int, to::Int)
    total = Base.mapreduce_first(f, op, @inbounds x[from])
    for i in (from + 1):to
        total = op(total, f(@inbounds x[i]))
    end
    return total
end

# `cumsum` halves its range in the same way.
@rule function Base._accumulate_pairwise!(op::Any, dest::AbstractVector, x::AbstractVector, start::Any, i::Int, n::Int)
    is_static(n) && return original(Base._accumulate_pairwise!, op, dest, x, start, i, n)
    total = @inbounds x[i]
    @inbounds dest[i] = op(start, total)
    for k in (i + 1):(i + n - 1)
        total = op(total, @inbounds x[k])
        @inbounds dest[k] = op(start, total)
    end
    return convert(eltype(dest), total)
end
