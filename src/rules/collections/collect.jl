# `map` and comprehensions, over iterators whose items can be had in any order.

"A function from a `CartesianIndex` to that item of the iterator, or `nothing`."
indexer(::Any) = nothing
indexer(array::AbstractArray) = I -> @inbounds array[I]
indexer(::Base.LogicalIndex) = nothing

function indexer(generator::Generator)
    inner = indexer(generator.iter)
    return inner === nothing ? nothing : generator.f ∘ inner
end

function indexer(zipped::Iterators.Zip)
    inner = map(indexer, zipped.is)
    (any(isnothing, inner) || !(Base.IteratorSize(zipped) isa HasShape)) && return nothing
    return I -> map(item -> item(I), inner)
end

function indexer(product::Iterators.ProductIterator)
    all(factor -> factor isa AbstractVector && indexer(factor) !== nothing, product.iterators) || return nothing
    return I -> map((factor, i) -> @inbounds(factor[i]), product.iterators, Tuple(I))
end

"What collecting `itr` into `allocate(T)` gives, or `nothing` if its items have to be taken one by one."
function collect_at_once(allocate::Any, itr::Generator)
    item = indexer(itr)
    (item === nothing || is_certain(length(itr) == 0)) && return nothing
    types = result_types(item, axes(itr))
    # With no items, the element type is the inferred one.
    is_sure = can_widen(types, axes(itr)) && (is_certain(length(itr) > 0) || types === (Base.@default_eltype(itr),))
    return is_sure ? tabulate_widening(item, allocate, axes(itr), types) : nothing
end

@rule function Base.collect(itr::Generator)
    collected = collect_at_once(T -> similar(Array{T}, axes(itr)), itr)
    return collected === nothing ? original(collect, itr) : collected
end

@rule function Base._collect(like::AbstractArray, itr::Generator, eltype::EltypeUnknown, size::HasShape)
    collected = collect_at_once(T -> similar(like, T, axes(itr)), itr)
    return collected === nothing ? original(Base._collect, like, itr, eltype, size) : collected
end

@rule function Base.map!(f::Any, dest::AbstractArray, first::AbstractArray, rest::AbstractArray...)
    sources = (first, rest...)
    all(source -> axes(source) == axes(dest), sources) || return original(map!, f, dest, sources...)
    inputs = map(source -> detached(source, dest), sources)
    element(I::CartesianIndex) = f(map(source -> @inbounds(source[I]), inputs)...)
    dest isa BitArray && is_static(size(dest)) || return tabulate!(element, dest)
    may_read(element, dest) && return invoke(tabulate!, Tuple{Any,AbstractArray}, element, dest)
    # The bits before an exception are written too.
    bits = Array(dest)
    try
        tabulate!(element, bits)
    finally
        Primitives.pack_bits!(dest.chunks, bits)
    end
    return dest
end

@rule Base function (::Type{Array{T,1}})(range::AbstractRange{T}) where {T}
    return tabulate(I -> @inbounds(range[I]), T, (Int(length(range)),))
end
