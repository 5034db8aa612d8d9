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

"The one type of `f` of the elements of `x`, or `nothing`."
function term_type(f::Any, x::AbstractArray)
    shape = is_static(size(x)) ? axes(x) : bounded_axes(axes(x))
    (shape === nothing || 0 in lengths(shape)) && return nothing
    types = result_types(I -> f(@inbounds x[I]), shape)
    return length(types) == 1 && is_multipliable(types[1]) ? types[1] : nothing
end

"The type in which `op` accumulates terms of type `E`, if the IR can reduce in that; otherwise `nothing`."
accumulator(::Any, ::Nothing, ::Type...) = nothing

function accumulator(op::Any, E::Type)
    reducer(op, Float64) === reducer(op, Int) === nothing && return nothing
    T = typeof(Base.reduce_first(op, zero(E)))
    return reducer(op, T) === nothing ? nothing : T
end

"The same after a first value of type `Init`."
function accumulator(op::Any, E::Type, Init::Type)
    (accumulator(op, E) !== nothing || accumulator(op, Int) !== nothing) && is_multipliable(Init) || return nothing
    T = Base.promote_op(op, Init, E)
    is_multipliable(T) && Base.promote_op(op, T, E) === T && all_fit(T, Init, E) || return nothing
    # `false` hides a NaN that it multiplies, and so is not the float that it converts to.
    is_strong = reducer(op, T) === :mul && T <: AbstractFloat && Bool in (Init, E)
    return is_strong || reducer(op, T) === nothing ? nothing : T
end

"Static axes that hold `axes`, or `nothing`."
bounded_axes(::Tuple) = nothing

function bounded_axes(axes::Tuple{Vararg{Base.OneTo{Int}}})
    bounds = size_bounds(lengths(axes))
    return bounds === nothing ? nothing : map(Base.OneTo, bounds)
end

"The `T` that the IR function `name` leaves any other unchanged by."
function neutral(name::Symbol, ::Type{T}) where {T}
    name === :add && return T === Bool ? false : -zero(T)
    name === :mul && return one(T)
    name === :and && return ~zero(T)
    name === :max && return typemin(T)
    return name === :min || name === :umin ? typemax(T) : zero(T)
end

"`x` as a `T` to be reduced by `op`. Adding `false` keeps the sign of a zero."
as_term(op::Any, ::Type{T}, x::Number) where {T} = convert(T, x)
as_term(op::Any, ::Type{T}, x::Bool) where {T<:IEEEFloat} = reducer(op, T) === :add ? x + -zero(T) : T(x)

"`op` on two `T`s, without the widening that `sum` and `prod` begin with."
combine(op::Any, x::T, y::T) where {T} = op === Base.add_sum ? x + y : op === Base.mul_prod ? x * y : op(x, y)

"`f` of the elements of `x`, as `T`s. Where the size of `x` is only bounded, the rest of the room is neutral to `op`."
function terms(f::Any, op::Any, x::AbstractArray, ::Type{T}) where {T}
    if is_static(size(x))
        element = in_order(x, map(Base.OneTo, size(x)))
        return tabulate(I -> as_term(op, T, f(element(I))), T, size(x))
    end
    return tabulate(T, size_bounds(size(x))) do I
        is_within(Tuple(I), size(x)) ? as_term(op, T, f(@inbounds x[I])) : neutral(reducer(op, T), T)
    end
end

"An array of size `dims`: `f` of the elements of `x`, as `T`s, reduced over the dimensions that `dims` lacks."
function reduce_to(dims::Dims, f::Any, op::Any, x::AbstractArray, ::Type{T}) where {T}
    return Primitives.reduce!(Array{T}(undef, dims), reducer(op, T), terms(f, op, x, T))
end

"A few static values are left to Base, so that their sum or product is static too, and can be a size."
is_few_static(x::AbstractArray) = is_static(size(x)) && length(x) <= 8 && eltype(x) <: Integer

"Whether to reduce all of `x` at once. A view of run-time length may be a sliver of its bound, and so stays a loop."
suits_whole(x::AbstractArray)::Bool =
    is_static(size(x)) ? !is_few_static(x) : x isa Array || view_bounds(size(x)) !== nothing

@rule function Base._mapreduce(f::Any, op::Any, style::IndexStyle, x::AbstractArray)
    T = suits_whole(x) ? accumulator(op, term_type(f, x)) : nothing
    T === nothing && return original(Base._mapreduce, f, op, style, x)
    return isempty(x) ? Base.mapreduce_empty_iter(f, op, x, Base.HasEltype()) : reduce_to((), f, op, x, T)[]
end

@rule function Base._mapreduce_dim(f::Any, op::Any, init::Number, x::AbstractArray, ::Colon)
    T = suits_whole(x) ? accumulator(op, term_type(f, x), typeof(init)) : nothing
    T === nothing && return original(Base._mapreduce_dim, f, op, init, x, :)
    return isempty(x) ? init : combine(op, as_term(op, T, init), reduce_to((), f, op, x, T)[])
end

@rule function Base._mapreducedim!(f::Any, op::Any, dest::AbstractArray, x::AbstractArray)
    slice_length = Base.check_reducedims(dest, x)
    dims = reduced_bounds(dest, x)
    E = dims === nothing ? nothing : term_type(f, x)
    # Base reduces a long, contiguous slice in its own type, and adds any other to `dest` one element at a time.
    is_sliced = Base.has_fast_linear_indexing(x) && slice_length > 16
    own, running = accumulator(op, E), accumulator(op, E, eltype(dest))
    is_running = running === eltype(dest) && (own === running || is_certain(!is_sliced))
    T = is_running ? running : is_certain(is_sliced) ? own : nothing
    T === nothing && return original(Base._mapreducedim!, f, op, dest, x)
    reduced = reduce_to(dims, f, op, x, T)
    element = is_static(size(x)) ? in_order(reduced, axes(dest)) : I -> @inbounds reduced[I]
    return tabulate!(dest) do I
        is_running ? combine(op, @inbounds(dest[I]), element(I)) : op(@inbounds(dest[I]), element(I))
    end
end

# Base starts from an extremum of the first slice, which costs a further reduction and has a derivative of its own.
@rule function Base.reducedim_init(
    f::typeof(identity), op::Union{typeof(max),typeof(min)}, x::Array{T}, region::Union{Int,Dims},
) where {T<:Machine}
    is_whole = is_uniform(x) && all(d -> d >= 1 && size(x, d) > 0, region)
    is_whole || return original(Base.reducedim_init, f, op, x, region)
    return Base.reducedim_initarray(x, region, neutral(reducer(op, T), T), T)
end

"The size to which `x`'s terms are reduced for `dest`, or `nothing` if only the data tell which dimensions stay."
function reduced_bounds(dest::AbstractArray, x::AbstractArray)
    is_static(size(x)) && return size(dest)
    bounds = size_bounds(size(x))
    (bounds === nothing || bounded_axes(axes(dest)) === nothing) && return nothing
    dims = ntuple(ndims(dest)) do d
        is_certain(size(dest, d) == 1) ? 1 : is_certain(size(dest, d) == size(x, d)) ? bounds[d] : nothing
    end
    return dims isa Dims ? dims : nothing
end

# The bound lets a count be the size of an array.
@rule function Base._count(f::Any, x::AbstractArray, ::Colon, init::Int)
    return init + min(mapreduce(Base._bool(f), Base.add_sum, x; init = 0), length(x))
end

@rule Base._simple_count(::typeof(identity), x::Array{Bool}, init::Integer) = (init + count(x)) % typeof(init)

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

is_searchable(x::Array)::Bool = is_uniform(x) && view_bounds(size(x)) !== nothing && is_certain(!isempty(x))

"`findmax` or `findmin` along some dimensions. `key` orders the values, with the one that is sought on top."
function find_first_top(key::Any, x::Array, region::Any)
    keys, places = key.(x), LinearIndices(x)
    found = minimum(ifelse.(keys .== maximum(keys; dims = region), places, length(x)); dims = region)
    return map(i -> @inbounds(x[i]), found), map(i -> @inbounds(Base.keys(x)[i]), found)
end

@rule function Base._findmax(f::typeof(identity), x::Array{<:Machine}, region::Union{Int,Dims})
    is_searchable(x) || return original(Base._findmax, f, x, region)
    return find_first_top(order_key, x, region)
end

"An integer that `<` orders as `isless` does `x`."
order_key(x::Integer) = x
order_key(x::IEEEFloat) = isnan(x) ? typemax(Base.inttype(typeof(x))) : flip_negative(reinterpret(Signed, x))

# A NaN is the least, as it is the greatest.
reversed_key(x::Machine) = isnan(x) ? order_key(x) : ~order_key(x)

@rule function Base._findmin(f::typeof(identity), x::Array{<:Machine}, region::Union{Int,Dims})
    is_searchable(x) || return original(Base._findmin, f, x, region)
    return find_first_top(reversed_key, x, region)
end

"Whether two passes over all of `x` beat a loop."
is_long(x::Array)::Bool = is_searchable(x) && Primitives.upper_bound(length(x)) > 64

@rule function Base._findmax(f::typeof(identity), x::Array{<:Machine}, ::Colon)
    is_long(x) || return original(Base._findmax, f, x, :)
    return map(only, find_first_top(order_key, x, ntuple(identity, ndims(x))))
end

@rule function Base._findmin(f::typeof(identity), x::Array{<:Machine}, ::Colon)
    is_long(x) || return original(Base._findmin, f, x, :)
    return map(only, find_first_top(reversed_key, x, ntuple(identity, ndims(x))))
end

@rule function Base._mapreduce(f::Base.ExtremaMap, op::typeof(Base._extrema_rf), style::IndexStyle, x::AbstractArray)
    T = is_static(size(x)) && length(x) > 64 ? term_type(f.f, x) : nothing
    T !== nothing && T <: Machine || return original(Base._mapreduce, f, op, style, x)
    values = terms(f.f, min, x, T)
    return minimum(values), maximum(values)
end

@rule function Base._extrema(f::typeof(identity), x::Array{<:Machine}, dims::Union{Int,Dims})
    return is_long(x) ? map(tuple, minimum(x; dims), maximum(x; dims)) : original(Base._extrema, f, x, dims)
end

"Whether `dest` is to get long running totals of integers along the first dimension, which may be added in any order."
function is_integer_scan(op::Any, dest::Array{T}, x::AbstractArray, dim::Integer)::Bool where {T}
    T <: BitInteger64 && reducer(op, T) === :add && eltype(x) <: Union{Bool,BitInteger64} || return false
    is_static(axes(x)) && size(x, 1) > 512 && is_certain(dim == 1) && is_certain(axes(dest) == axes(x)) || return false
    return typeof(Base.reduce_first(op, zero(eltype(x)))) === T
end

@rule function Base._accumulate!(op::Any, dest::Array{T}, x::AbstractArray, dim::Any, init::Nothing) where {T}
    along = dim === nothing && ndims(x) == 1 ? 1 : dim
    along isa Integer && is_integer_scan(op, dest, x, along) ||
        return original(Base._accumulate!, op, dest, x, dim, init)
    return cumulative_sum!(dest, tabulate(I -> T(@inbounds x[I]), T, size(x)))
end

"`start`, then its total with each further element of `x`. It sums pairs first, so a level is two array operations."
function running_totals(op::Any, start::T, x::Vector{T}) where {T}
    isempty(x) && return [start]
    pairs = tabulate(I -> op(@inbounds(x[2I[1] - 1]), @inbounds(x[2I[1]])), T, (length(x) ÷ 2,))
    coarse = running_totals(op, start, pairs)
    return tabulate(T, (length(x) + 1,)) do I
        before = @inbounds coarse[(I[1] + 1) >> 1]
        isodd(I[1]) ? before : op(before, @inbounds x[max(I[1] - 1, 1)])
    end
end

@rule function Base.accumulate_pairwise!(op::Any, dest::AbstractVector{T}, x::AbstractVector{T}) where {T<:Machine}
    is_long_sum = reducer(op, T) === :add && is_static(axes(x)) && length(x) > 512
    is_long_sum && is_certain(axes(dest) == axes(x) == (1:length(x),)) ||
        return original(Base.accumulate_pairwise!, op, dest, x)
    totals = cumulative_sum!(Vector{T}(undef, length(x)), dense(T, x))
    return tabulate!(I -> @inbounds(totals[I]), dest)
end

# `cumsum` halves its range in the same way, down to loops of under 128 iterations. Only a few of those are worth
# unrolling.
@rule function Base._accumulate_pairwise!(op::Any, dest::AbstractVector, x::AbstractVector, start::Any, i::Int, n::Int)
    is_static(n) && n < 512 && return original(Base._accumulate_pairwise!, op, dest, x, start, i, n)
    T = eltype(dest)
    if is_static(n) && typeof(start) === eltype(x) === T && reducer(op, T) !== nothing
        items = tabulate(I -> @inbounds(x[i - 1 + I[1]]), T, (n,))
        totals = running_totals(op, start, items)
        each_index(I -> (@inbounds dest[i - 1 + I[1]] = totals[I[1] + 1]), (Base.OneTo(n),))
        return reduce(op, items)
    end
    # Each of those loops sums in the type of `x`, and their totals add up in that of `dest`.
    block(from::Any, at::Int) = original(Base._accumulate_pairwise!, op, dest, x, from, i + at, block_length(n, at))
    total, done = block(start, 0), block_length(n, 0)
    while done < n
        total = convert(T, op(total, block(op(start, total), done)))
        done += block_length(n, done)
    end
    return total
end

# Each step waits for the one before, and on integers it takes a fraction of the time.
@rule function Base._accumulate1!(
    op::Union{typeof(max),typeof(min)}, dest::Vector{T}, start::T, x::Vector{T}, dim::Integer,
) where {T<:IEEEFloat}
    Primitives.order() == 0 && is_certain(dim == 1) && size(dest) == size(x) ||
        return original(Base._accumulate1!, op, dest, start, x, dim)
    directed(value::T) = op === max ? value : -value
    best = key_of(directed(start))
    for i in eachindex(x)
        best = i == 1 ? best : max(best, key_of(directed(@inbounds x[i])))
        @inbounds dest[i] = directed(from_key(T, best))
    end
    return dest
end

"The length of the block at `offset` that halving `n` elements leads to."
function block_length(n::Int, offset::Int)::Int
    while n >= 128
        half = n >> 1
        n, offset = offset < half ? (half, offset) : (n - half, offset - half)
    end
    return min(n, 127)
end
