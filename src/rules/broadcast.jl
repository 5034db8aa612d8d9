# Base fuses a dotted expression and works out its axes; only the loop at the end is replaced.

@rule function Base.copyto!(dest::AbstractArray, bc::Broadcasted{Nothing})
    axes(dest) == axes(bc) || Broadcast.throwdm(axes(dest), axes(bc))
    prepared = Broadcast.preprocess(dest, bc)
    return tabulate!(I -> @inbounds(prepared[I]), dest)
end

@rule function Base.copy(bc::Broadcasted{<:Broadcast.DefaultArrayStyle})
    is_plain = ndims(bc) == 0 || length(bc) == 0 || isconcretetype(Broadcast.combine_eltypes(bc.f, bc.args))
    is_plain && return original(copy, bc)
    prepared = Broadcast.preprocess(nothing, bc)
    element(I::CartesianIndex) = @inbounds prepared[I]
    types = result_types(element, axes(bc))
    return isempty(types) ? original(copy, bc) : tabulate_widening(element, T -> similar(bc, T), axes(bc), types)
end
