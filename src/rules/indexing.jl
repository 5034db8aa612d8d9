# Moving elements about. Base's own scalar indexing gives each position, and the compiler finds the strides in it.

# Nearly every element access comes through these two. Base's general code gives the same in ten times the steps.
@rule Base.to_indices(::Union{Array,SubArray}, indices::Tuple{CartesianIndex}) = getfield(getfield(indices, 1), :I)

@rule function Base._to_linear_index(x::Array{<:Any,N}, index::Vararg{Int,N}) where {N}
    N < 2 && return original(Base._to_linear_index, x, index...)
    dims = getfield(x, :size)
    offset = is_static(dims) ? nothing : Primitives.offset_in_lane(dims, index)
    return (offset === nothing ? linear_offset(dims, index...) : offset) + 1
end

linear_offset(::Dims{1}, i::Int) = i - 1
linear_offset(dims::Dims, i::Int, rest::Int...) = i - 1 + getfield(dims, 1) * linear_offset(Base.tail(dims), rest...)

"Whether an index is a number, or an array that can be read in any order."
is_random_access(index::Any) = index isa Integer || (index isa AbstractArray && !(index isa Base.LogicalIndex))

# `index_shape`, with a bound where the length is known only at run time. The indices are within `axes`.
bounded_shape(::Tuple, ::Tuple{}) = ()
function bounded_shape(axes::Tuple, indices::Tuple)
    index = indices[1]
    is_open = index isa OrdinalRange && !is_static(length(index))
    own = is_open ? (Base.OneTo(min(length(index), length(axes[1]))),) : Base.index_shape(index)
    return (own..., bounded_shape(Base.tail(axes), Base.tail(indices))...)
end

function is_one_for_each(x::AbstractArray, indices::Tuple)::Bool
    return length(indices) == ndims(x) && all(index -> eltype(index) <: Integer, indices)
end

@rule function Base.axes(view::SubArray)
    own = original(axes, view)
    is_open = !is_static(own) && own isa Tuple{Vararg{Base.OneTo}} && is_one_for_each(view.parent, view.indices)
    return is_open ? bounded_shape(axes(view.parent), view.indices) : own
end

@rule function Base._unsafe_getindex(style::IndexStyle, x::AbstractArray, indices::Union{Real,AbstractArray}...)
    is_one_for_each(x, indices) || return original(Base._unsafe_getindex, style, x, indices...)
    return Base._unsafe_getindex!(similar(x, bounded_shape(axes(x), indices)), x, indices...)
end

@rule function Base._unsafe_getindex!(dest::AbstractArray, x::AbstractArray, indices::Union{Real,AbstractArray}...)
    all(is_random_access, indices) || return original(Base._unsafe_getindex!, dest, x, indices...)
    return tabulate!(I -> @inbounds(x[Base.reindex(indices, Tuple(I))...]), dest)
end

@rule function Base.getindex(x::Array, range::OrdinalRange{Int})
    @boundscheck checkbounds(x, range)
    n = is_static(length(range)) ? length(range) : min(length(range), length(x))
    start, stride = first(range), step(range)
    axes(range, 1) isa Base.OneTo || return original(getindex, x, range)
    return tabulate!(I -> @inbounds(x[start + (I[1] - 1) * stride]), similar(x, n))
end

@rule function Base._unsafe_setindex!(
    style::IndexStyle, dest::AbstractArray, x::AbstractArray, indices::Union{Real,AbstractArray}...,
)
    all(is_random_access, indices) || return original(Base._unsafe_setindex!, style, dest, x, indices...)
    source = Base.unalias(dest, x)
    positions = map(index -> Base.unalias(dest, index), indices)
    Base.setindex_shape_check(source, Base.index_lengths(positions...)...)
    shape = Base.index_shape(positions...)
    item = in_order(source, shape)
    each_index(I -> (@inbounds dest[Base.reindex(positions, Tuple(I))...] = item(I)), shape)
    return dest
end

"A function from an index within `shape` to the element of `x` that comes at the same place in column-major order."
function in_order(x::AbstractArray, shape::Tuple)
    is_certain(shape == axes(x)) && return I -> @inbounds x[I]
    linear = IndexStyle(x) isa IndexLinear || !is_static(size(x)) ? x : copyto!(similar(x), x)
    places = LinearIndices(shape)
    return I -> @inbounds linear[firstindex(linear) + places[I] - first(places)]
end

@rule function Base.copyto_unaliased!(to::IndexStyle, dest::AbstractArray, from::IndexStyle, src::AbstractArray)
    is_whole = is_random_access(src) && length(dest) == length(src)
    is_whole || return original(Base.copyto_unaliased!, to, dest, from, src)
    axes(dest) == axes(src) && return tabulate!(I -> @inbounds(src[I]), dest)
    to isa IndexLinear || return tabulate!(in_order(src, axes(dest)), dest)
    places = LinearIndices(src)
    each_index(I -> (@inbounds dest[firstindex(dest) + places[I] - first(places)] = src[I]), axes(src))
    return dest
end

"Whether storing an element of `src` in `dest` cannot throw, which would show the order of the stores."
function always_converts(dest::AbstractArray{T}, src::AbstractArray{S})::Bool where {T,S}
    return S <: T || !(is_multipliable(T) && is_multipliable(S)) || sum_type(T, S) !== nothing
end

@rule function Base.permutedims!(dest::AbstractArray, src::AbstractArray, permutation::Any)
    always_converts(dest, src) || return original(permutedims!, dest, src, permutation)
    order = static(ntuple(d -> Int(permutation[d]), length(permutation)), "a permutation of dimensions")
    Base.checkdims_perm(axes(dest), axes(src), order)
    inverse = invperm(order)
    return tabulate!(I -> @inbounds(src[map(d -> I[d], inverse)...]), dest)
end

@rule function LinearAlgebra.transpose_f!(f::Any, dest::AbstractMatrix, src::AbstractMatrix)
    is_whole = axes(dest) == reverse(axes(src)) && always_converts(dest, src)
    is_whole || return original(LinearAlgebra.transpose_f!, f, dest, src)
    return tabulate!(I -> f(@inbounds src[I[2], I[1]]), dest)
end

# Base divides by multiplying 128-bit integers.
@rule Base.div(n::Int, by::Base.MultiplicativeInverses.SignedMultiplicativeInverse{Int}) = div(n, by.divisor)

const WRAPPED_RANGE = Primitives.GaveUp("the end of a range such as i:i+3 wraps around")

# `i:i+3` has a static length for every `i` but those at which `i + 3` wraps around. A run that meets one gives up.
@rule function Base.unitrange_last(start::Int, stop::Int)
    extent = stop - start
    is_fixed = !is_static(start) && is_static(extent) && extent >= 0 && Primitives.may_give_up()
    is_fixed || return original(Base.unitrange_last, start, stop)
    start <= stop || throw(WRAPPED_RANGE)
    return stop
end
