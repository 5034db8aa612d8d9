# Gather and scatter, which NNlib does one slice after another.

const Indices = AbstractArray{<:Ops.SliceIndex}

"""
Call `update(is_reached)`, and throw a `BoundsError` unless each of `indices` names a slice of `x`. NNlib stops at the
first that does not, so if the caller can see `dest`, `is_reached` marks those before it. Otherwise it is `nothing`.
"""
function up_to_bad_slice(update::Any, dest::AbstractArray, x::AbstractArray, indices::Indices)
    isempty(indices) && return dest
    _, indexed = Ops.slice_layout(x, indices)
    is_inside = map(index -> checkbounds(Bool, LinearIndices(indexed), Ops.coordinates(index)...), indices)
    if Primitives.is_input(parent(dest))
        places = LinearIndices(indices)
        stop = minimum(ifelse.(is_inside, length(places) + 1, places))
        update(map(<(stop), places))
    else
        all(is_inside) || Base.throw_boundserror(x, indices)
        update(nothing)
    end
    return all(is_inside) ? dest : Base.throw_boundserror(x, indices)
end

@rule function NNlib.gather!(dest::AbstractArray, src::AbstractArray, indices::Indices)
    Rules.are_apart(dest, src, indices) || return Offload.original(NNlib.gather!, dest, src, indices)
    rank = NNlib.scatter_dims(src, dest, indices)
    return up_to_bad_slice(dest, src, indices) do is_reached
        slices = Ops.gather(src, indices)
        is_reached === nothing && return dest .= slices
        tabulate!(dest) do I
            @inbounds is_reached[Tuple(I)[(rank + 1):end]...] ? convert(eltype(dest), slices[I]) : dest[I]
        end
    end
end

const Folding = Union{typeof(+),typeof(*),typeof(max),typeof(min)}

@rule function NNlib.scatter!(op::Union{Folding,typeof(-)}, dest::AbstractArray, src::AbstractArray, indices::Indices)
    Rules.are_apart(dest, src, indices) || return Offload.original(NNlib.scatter!, op, dest, src, indices)
    NNlib.scatter_dims(dest, src, indices)
    return up_to_bad_slice(dest, dest, indices) do is_reached
        fold_slices!(op, dest, src, is_reached === nothing ? indices : map(unless_skipped, indices, is_reached))
    end
end

"The coordinates of `index`, or zeros, which `Ops.scatter!` skips."
unless_skipped(index::Ops.SliceIndex, is_reached::Bool) = map(i -> i * is_reached, Ops.coordinates(index))

function fold_slices!(op::Any, dest::AbstractArray{T}, src::AbstractArray{S}, indices::Indices) where {T,S}
    # `op` converts such elements to `T` itself. With one type, all the slices can be folded at once.
    converts = all(U -> isconcretetype(U) && U <: Machine, (T, S)) && Rules.all_fit(T, S)
    converts || return Ops.scatter!(op, dest, src, indices)
    values = Ops.with_eltype(T, src)
    return op isa Folding ? Ops.scatter!(op, dest, values, indices) : Ops.scatter!(+, dest, -values, indices)
end
