# Gather and scatter, which NNlib does one slice after another.

const Indices = AbstractArray{<:Ops.SliceIndex}

"Throw a `BoundsError` unless each of `indices` names a slice of `x`."
function check_slices(x::AbstractArray, indices::Indices)::Nothing
    _, indexed = Ops.slice_layout(x, indices)
    is_inside = map(index -> checkbounds(Bool, LinearIndices(indexed), Ops.coordinates(index)...), indices)
    return all(is_inside) ? nothing : Base.throw_boundserror(x, indices)
end

@rule function NNlib.gather!(dest::AbstractArray, src::AbstractArray, indices::Indices)
    NNlib.scatter_dims(src, dest, indices)
    check_slices(src, indices)
    return isempty(indices) ? dest : dest .= Ops.gather(src, indices)
end

const Folding = Union{typeof(+),typeof(*),typeof(max),typeof(min)}

@rule function NNlib.scatter!(op::Union{Folding,typeof(-)}, dest::AbstractArray, src::AbstractArray, indices::Indices)
    NNlib.scatter_dims(dest, src, indices)
    check_slices(dest, indices)
    return op isa Folding ? Ops.scatter!(op, dest, src, indices) : Ops.scatter!(+, dest, -src, indices)
end
