# Arrays whose sizes are known only at run time, but have static bounds. An operation on them covers the bounds under a
# mask, or takes copies that are padded to the bounds.

"The most elements that an array of such a size gets room for. With varying inputs, the user has asked for more."
most_room()::Int = Primitives.has_varying_inputs() ? 16 * MAX_CAPACITY : MAX_CAPACITY

upper_bounds(dims::Dims)::Dims = map(n -> max(Primitives.upper_bound(n), 0), dims)

"Static lengths that `dims` never exceed, or `nothing` if an array of those would be too large."
function size_bounds(dims::Dims)
    is_static(dims) && return dims
    bounds = upper_bounds(dims)
    return *(1.0, bounds...) <= most_room() ? bounds : nothing
end

"`size_bounds`, unless a loop changes `dims`. They may then be a sliver of their bounds in most iterations."
invariant_bounds(dims::Dims) = is_static(dims) ? dims : Primitives.is_invariant(dims) ? size_bounds(dims) : nothing

"The same for a size that may be a view's, and so a sliver in any case. Only varying inputs make it worth the risk."
view_bounds(dims::Dims) = is_static(dims) || Primitives.has_varying_inputs() ? invariant_bounds(dims) : nothing

"`dims` with bounds. Those that have none are specialised on, as a stride or a number of heads can be."
function with_bounds(dims::Dims)::Dims
    fixed(n::Int) = Primitives.upper_bound(n) > most_room() ? static(n, "the size of an array") : n
    some = Primitives.has_varying_inputs() ? map(fixed, dims) : dims
    return size_bounds(some) === nothing ? static(dims, "the size of an array") : some
end

is_within(position::Dims{N}, dims::Dims{N}) where {N} = (&)(true, map(<=, position, dims)...)

"As `Primitives.in_lanes`, for `dims` that are within static `bounds`. It fails if those are `nothing`."
function in_masked_lanes(f::Any, dims::Dims, bounds::Union{Dims,Nothing})::Bool
    is_static(dims) && return Primitives.in_lanes(f, dims)
    return bounds !== nothing && Primitives.in_lanes((ks::Int...) -> (is_within(ks, dims) && f(ks...); nothing), bounds)
end

"`x` as an `Array{T}` of the static size `dims`, with `filler` where `x` has no elements. It may be `x` itself."
function padded(::Type{T}, x::AbstractArray{<:Any,N}, dims::Dims{N}, filler::T = zero(T)) where {T,N}
    is_certain(size(x) == dims) && return dense(T, x)
    return tabulate(I -> is_within(Tuple(I), size(x)) ? convert(T, @inbounds x[I]) : filler, T, dims)
end

"The same at the bounds of its size, with zeros."
padded(::Type{T}, x::AbstractArray) where {T} = padded(T, x, upper_bounds(with_bounds(size(x))))

"The corner of `x` that has the size `dims`. It may be `x` itself."
function cropped(x::Array{T,N}, dims::Dims{N}) where {T,N}
    return is_certain(size(x) == dims) ? x : tabulate(I -> @inbounds(x[I]), T, dims)
end

"The bounds of the size of a batch of images. Only their number is left open."
function batch_bounds(images::AbstractArray)::Dims
    return upper_bounds(with_bounds((static(Base.front(size(images)), "the size of an image")..., last(size(images)))))
end

padded_batch(::Type{T}, images::AbstractArray) where {T} = padded(T, images, batch_bounds(images))

# Dividing would lose the bound, and hide that the length is one that other arrays have too.
@rule function Base._reshape_uncolon_computesize(len::Int, dims::Any, before::Dims, after::Dims)
    rest = is_static(len) ? nothing : Primitives.exact_quotient(len, *(1, before..., after...))
    is_sure = rest !== nothing && is_certain(all(>=(0), (before..., after...)))
    is_sure || return original(Base._reshape_uncolon_computesize, len, dims, before, after)
    return (before..., is_certain(*(1, before..., after...) > 0) || len > 0 ? rest : 0, after...)
end

# Base copies in the order of memory, which is not that of a padded form.
@rule function Base.copyto!(dest::Array{T,N}, src::Array{T,N}) where {T,N}
    is_whole = !is_static(size(src)) && isbitstype(T) && is_certain(size(dest) == size(src))
    return is_whole ? tabulate!(I -> @inbounds(src[I]), dest) : original(copyto!, dest, src)
end
