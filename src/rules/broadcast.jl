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
    is_certain(length(b) == 1) && return a
    longer = original(Broadcast._bcs1, a, b)
    # A length that cannot be 1 is the result's, unless that has thrown.
    return is_static(longer) ? longer : is_certain(length(a) != 1) ? a : is_certain(length(b) != 1) ? b : longer
end

# Base asks whether each operand's length is 1, and an index that depends on that has no static stride. Along an axis
# that is `dest`'s own, the answer makes no difference.
aligned(x::Any, ::AbstractArray) = x

function aligned(x::Broadcast.Extruded, dest::AbstractArray)
    keeps = ntuple(d -> is_certain(axes(x.x, d) == axes(dest, d)) || x.keeps[d], length(x.keeps))
    is_open = !is_static(keeps) && ndims(x.x) <= ndims(dest) && view_bounds(size(dest)) !== nothing
    return (is_open ? Stretchable : Broadcast.Extruded)(x.x, keeps, x.defaults)
end

"An operand of which only the data tell whether a length is 1. Each answer has a read of its own, with static strides."
struct Stretchable{A,N}
    x::A
    keeps::NTuple{N,Bool}
    defaults::Dims{N}
end

Broadcast._broadcast_getindex(operand::Stretchable, I::Union{Int,CartesianIndex}) = stretched(operand, Tuple(I), ())

function stretched(operand::Stretchable{<:Any,N}, index::Dims, chosen::Dims{D}) where {N,D}
    D == N && return @inbounds operand.x[CartesianIndex(chosen)]
    operand.keeps[D + 1] && return stretched(operand, index, (chosen..., index[D + 1]))
    return stretched(operand, index, (chosen..., operand.defaults[D + 1]))
end

function aligned(bc::Broadcasted, dest::AbstractArray)
    return Broadcasted(bc.style, bc.f, map(x -> aligned(x, dest), bc.args), bc.axes)
end

@rule function Base.copy(bc::Broadcasted{<:Broadcast.DefaultArrayStyle})
    is_plain = ndims(bc) == 0 || isconcretetype(Broadcast.combine_eltypes(bc.f, bc.args)) || length(bc) == 0
    is_plain && return original(copy, bc)
    prepared = Broadcast.preprocess(nothing, bc)
    element(I::CartesianIndex) = @inbounds prepared[I]
    types = result_types(element, axes(bc))
    can_widen(types, axes(bc)) || return original(copy, bc)
    return tabulate_widening(element, T -> similar(bc, T), axes(bc), types)
end
