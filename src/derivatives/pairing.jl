# From a derivative that the user gives to the floats that it belongs to. Their inner product with it is a number whose
# gradient is that derivative, float by float, so no value has to be built around it.

"""
The real inner product of `x` and a derivative `d` of it, which is from `side`. A tangent uses up the copy `x`, so that
one which is given for an object in each of its places counts once.
"""
function pair(x::Any, d::Any, side::Side)
    (d === nothing || is_constant(x) && !(x isa Inexact)) && return false
    x isa Inexact && return d isa Number ? real(x) * real(d) + imag(x) * imag(d) : mismatch(x, d)
    x isa AbstractArray && d isa AbstractArray && return pair_arrays(x, d, side)
    x isa AbstractDict && d isa AbstractDict && return sum(k -> pair(x[k], d[k], side), keys(d); init = false)
    x isa Union{Array,Memory} && mismatch(x, d)
    fits = x isa Tuple ? d isa Tuple && length(d) == length(x) : d isa Union{NamedTuple,typeof(x)}
    fits || mismatch(x, d)
    total = +(false, map(name -> pair(getfield(x, name), getfield(d, name), side), fieldnames(typeof(d)))...)
    ismutable(x) && side isa Tangent && Primitives.clear!(x)
    return total
end

function pair_arrays(x::AbstractArray{T}, d::AbstractArray, side::Side) where {T}
    size(x) == size(d) || throw(DimensionMismatch(lazy"a derivative has size $(size(d)), but its array $(size(x))"))
    isbitstype(T) || return foldl((total, i) -> total + pair(x[i], d[i], side), eachindex(x, d); init = false)
    (has_floats(T) && !isempty(x)) || return false
    values = side isa Tangent ? counted_once(x) : x
    return sum(map(I -> pair(@inbounds(values[I]), @inbounds(d[I]), side), CartesianIndices(x)))
end

counted_once(x::AbstractArray) = x
counted_once(x::Union{Array,Memory,Rearranged}) = elements(x, Cotangent())
counted_once(x::Union{Structured,Mirrored}) = rewrap(x, stored -> elements(stored, Cotangent()), 2)

mismatch(x::Any, d::Any) = throw(ArgumentError(lazy"a $(typeof(d)) cannot be the derivative of a $(typeof(x))"))

"`pair` as a float. It is a `Bool` if `x` has no floats."
inner(x::Any, d::Any, side::Side) = float(pair(x, d, side))
