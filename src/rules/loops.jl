# The loops that rules are written with. Each means what the sequential loop does, and is one array operation whenever
# its iterations prove to be independent.

"The machine numbers: those that the IR computes with."
const Machine = Union{BitInteger64,IEEEFloat}

"Whether all of `x` has one type. A signature such as `Array{<:Machine}` takes a Union of machine numbers too."
is_uniform(x::AbstractArray)::Bool = isconcretetype(eltype(x))

"`f`, as a function of positions along `axes` that count from 1."
function at_position(f::Any, axes::Tuple)::Function
    return (ks::Int...) -> f(CartesianIndex(map((k, axis) -> k - 1 + Int(first(axis)), ks, axes)))
end

lengths(axes::Tuple) = map(axis -> Int(length(axis)), axes)

"Call `f(I)` for each `I` in `CartesianIndices(axes)`."
function each_index(f::Any, axes::Tuple)::Nothing
    dims = lengths(axes)
    in_masked_lanes(at_position(f, axes), dims, view_bounds(dims)) && return nothing
    for I in CartesianIndices(axes)
        f(I)
    end
    return nothing
end

"Set each `dest[I]` to `f(I)`."
function tabulate!(f::Any, dest::AbstractArray)
    each_index(I -> (@inbounds dest[I] = f(I)), axes(dest))
    return dest
end

# An array whose length is only bounded has room for that bound, so filling all of it under a mask costs about what
# making it did. With only the last dimension open, that is so even if a loop changes it.
function tabulate!(f::Any, dest::Array)
    dims = size(dest)
    if !is_static(dims) && view_bounds(dims) === nothing
        set(ks::Int...) = @inbounds dest[ks...] = f(CartesianIndex(ks))
        bounds = is_static(Base.front(dims)) ? size_bounds(dims) : invariant_bounds(dims)
        in_masked_lanes(set, dims, bounds) && return dest
    end
    each_index(I -> (@inbounds dest[I] = f(I)), axes(dest))
    return dest
end

"Whether `condition` holds whatever the data."
is_certain(condition::Bool)::Bool = is_static(condition) && condition

"Whether `f(I)` may read `dest`, for some `I` within its axes. Lanes cannot read what they have written."
function may_read(f::Any, dest::BitArray)::Bool
    is_certain(isempty(dest)) && return false
    after_write(I::CartesianIndex) = (@inbounds dest.chunks[1] = 0; f(I); nothing)
    return view_bounds(size(dest)) !== nothing && isempty(result_types(after_write, axes(dest)))
end

# Neighbouring bits share a word, so they cannot be written independently. `f` sees the old bits of `dest`.
function tabulate!(f::Any, dest::BitArray)
    bits = Array{Bool}(undef, size(dest))
    set(I::CartesianIndex) = @inbounds bits[I] = f(I)
    in_masked_lanes(at_position(set, axes(dest)), size(dest), view_bounds(size(dest))) ||
        return invoke(tabulate!, Tuple{Any,AbstractArray}, f, dest)
    is_static(size(dest)) && return (Primitives.pack_bits!(dest.chunks, bits); dest)
    words = Vector{UInt64}(undef, cld(Primitives.upper_bound(length(bits)), 64))
    Primitives.pack_bits!(words, padded(Bool, vec(bits)))
    tabulate!(I -> @inbounds(words[I]), dest.chunks)
    return dest
end

"The `Array{T}` of `f(I)`, for each `I` within `dims`."
tabulate(f::Any, ::Type{T}, dims::Dims) where {T} = tabulate!(f, Array{T}(undef, dims))

"The types of `f(I)` over `axes`, or `()` unless they are plain data and the calls are independent."
function result_types(f::Any, axes::Tuple)
    bounds = view_bounds(lengths(axes))
    return bounds === nothing ? () : Primitives.lane_types(at_position(f, axes), bounds)
end

"`x` as an `Array{T}` of a static size, which may be `x` itself."
function dense(::Type{T}, x::AbstractArray) where {T}
    isconcretetype(T) || refuse("this operation on elements of several types", "Convert the array to one element type.")
    dims = static(size(x), "the size of an array")
    return x isa Array{T} ? x : tabulate(I -> @inbounds(x[I]), T, dims)
end

"Whether `tabulate_widening` takes these."
can_widen(types::Tuple, axes::Tuple)::Bool = length(types) == 1 || !isempty(types) && is_static(axes)

"""
The array of `f(I)` over `axes`, with the element type that Base's widening arrives at. `allocate(T)` makes the array,
and `types` are the `result_types`. With several of those, the element type depends on the data.
"""
tabulate_widening(f::Any, allocate::Any, ::Tuple, types::Tuple{Any}) = tabulate!(f, allocate(types[1]))

function tabulate_widening(f::Any, allocate::Any, axes::Tuple, types::Tuple)
    values = tabulate!(f, mixed_array(Any, lengths(axes), types))
    occurs(T::Type) = reduce(|, tabulate(I -> @inbounds(values[I]) isa T, Bool, size(values)))
    widest = foldl((T, U) -> occurs(U) ? Base.promote_typejoin(T, U) : T, types; init = typeof(first(values)))
    return narrowed(widest, values, allocate, types)
end

function narrowed(::Type{T}, values::Array, allocate::Any, types::Tuple) where {T}
    dest = isconcretetype(T) ? allocate(T) : mixed_array(T, size(values), filter(U -> U <: T, types))
    return tabulate!(I -> @inbounds(values[I])::T, dest)
end

function mixed_array(::Type{T}, dims::Dims, members::Tuple) where {T}
    return Base.wrap(Array, Primitives.mixed_memory(Memory{T}, prod(dims), members), dims)
end
