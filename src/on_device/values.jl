# An `OnDevice` that is not an array of plain data, as the host sees it.

"Containers whose parts Julia's own code finds without reading any array of plain data."
const Container = Union{Tuple,NamedTuple,Array}

Base.propertynames(d::DeviceValue) = unwrap(d) isa Array ? () : fieldnames(typeof(unwrap(d)))

function Base.getproperty(d::DeviceValue, name::Symbol)
    name in propertynames(d) || return eagerly(get_property, d, Val(name))
    return exposed(getfield(unwrap(d), name))
end

get_property(x::Any, ::Val{name}) where {name} = getproperty(x, name)
set_property!(x::Any, ::Val{name}, value::Any) where {name} = (setproperty!(x, name, value); nothing)

Base.setproperty!(d::DeviceValue, name::Symbol, value::Any) = (eagerly(set_property!, d, Val(name), value); value)

Base.getindex(d::DeviceValue{<:Container}, key::Union{Integer,Symbol}) = exposed(unwrap(d)[key])
Base.eltype(::Type{DeviceValue{T}}) where {T} = eltype(T)
Base.ndims(::DeviceValue{<:AbstractArray{<:Any,N}}) where {N} = N

for f in (:length, :size, :axes, :keys, :firstindex, :lastindex, :eachindex, :isempty, :haskey)
    @eval function Base.$f(d::DeviceValue{T}, rest::Any...) where {T}
        return T <: Container ? $f(unwrap(d), rest...) : eagerly($f, d, rest...)
    end
end

function Base.iterate(d::DeviceValue{<:Container}, state::Any...)
    next = iterate(unwrap(d), state...)
    return next === nothing ? nothing : (exposed(next[1]), next[2])
end

Base.IteratorEltype(::Type{<:DeviceValue}) = Base.EltypeUnknown()
Base.pairs(d::DeviceValue{<:NamedTuple}) = pairs(map(exposed, unwrap(d)))
Base.values(d::DeviceValue{<:NamedTuple}) = map(exposed, values(unwrap(d)))

@eager begin
    Base.getindex(d::DeviceValue, keys::Any...)
    Base.setindex!(d::DeviceValue, value::Any, keys::Any...)
    Base.iterate(d::DeviceValue, state::Any...)
end

(d::DeviceValue)(args::Any...; keywords...) = offload(d)(args...; keywords...)

# The fallback would compare identities, and quietly say false. Those are still right for the keys of a dictionary.
const Comparable = Union{Array,Number,Tuple,NamedTuple,AbstractDict}
Base.:(==)(a::DeviceValue, b::Union{DeviceValue,Comparable})::Bool = eagerly(==, a, b)
Base.:(==)(a::Comparable, b::DeviceValue)::Bool = eagerly(==, a, b)
Base.isequal(a::DeviceValue, b::DeviceValue)::Bool = a === b

Base.Broadcast.broadcastable(d::DeviceValue{<:Union{Tuple,Array}}) = map(exposed, unwrap(d))

Base.show(io::IO, ::DeviceValue{T}) where {T} = print(io, "OnDevice(", T, ")")

"Adds to a `MethodError` on an `OnDevice` what to do instead."
function hint_at_to_host(io::IO, error::MethodError, ::Any, ::Any)::Nothing
    any(argument -> argument isa OnDevice, error.args) || return nothing
    print(io, "\nThis function has no method for an OnDevice: run the code with @offload, or use to_host.")
    return nothing
end
