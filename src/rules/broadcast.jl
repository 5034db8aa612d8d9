# Base fuses a dotted expression and works out its axes; only the loop at the end is replaced.

@rule function Base.copyto!(dest::AbstractArray, bc::Broadcasted{Nothing})
    axes(dest) == axes(bc) || Broadcast.throwdm(axes(dest), axes(bc))
    extruded = Broadcast.preprocess(dest, dest isa BitArray ? detached(bc, dest) : bc)
    prepared = is_static(axes(dest)) ? extruded : aligned(extruded, dest)
    element(I::CartesianIndex) = @inbounds prepared[I]
    return dest isa BitArray && may_read(element, dest) ? original(copyto!, dest, bc) : tabulate!(element, dest)
end

"An operand, with a copy in place of a `BitArray` that is also the destination. Its bit is read before it is written."
detached(x::Any, dest::AbstractArray) = dest isa BitArray && is_certain(x === dest) ? copy(x) : x

function detached(bc::Broadcasted, dest::AbstractArray)
    return Broadcasted(bc.style, bc.f, map(x -> detached(x, dest), bc.args), bc.axes)
end

# Base returns `b` if `a` has length 1 too, which would hide that a run-time length is the same as before.
@rule function Broadcast._bcs1(a::Base.OneTo{Int}, b::Base.OneTo{Int})
    return is_certain(length(b) == 1) ? a : original(Broadcast._bcs1, a, b)
end

# Base asks whether each operand's length is 1, and an index that depends on that has no static stride. Along an axis
# that is `dest`'s own, the answer makes no difference.
aligned(x::Any, ::AbstractArray) = x

function aligned(x::Broadcast.Extruded, dest::AbstractArray)
    keeps = ntuple(d -> is_certain(axes(x.x, d) == axes(dest, d)) || x.keeps[d], length(x.keeps))
    return Broadcast.Extruded(x.x, keeps, x.defaults)
end

function aligned(bc::Broadcasted, dest::AbstractArray)
    return Broadcasted(bc.style, bc.f, map(x -> aligned(x, dest), bc.args), bc.axes)
end

@rule function Base.copy(bc::Broadcasted{<:Broadcast.DefaultArrayStyle})
    is_plain = ndims(bc) == 0 || length(bc) == 0 || isconcretetype(Broadcast.combine_eltypes(bc.f, bc.args))
    is_plain && return original(copy, bc)
    prepared = Broadcast.preprocess(nothing, bc)
    element(I::CartesianIndex) = @inbounds prepared[I]
    types = result_types(element, axes(bc))
    return isempty(types) ? original(copy, bc) : tabulate_widening(element, T -> similar(bc, T), axes(bc), types)
end
