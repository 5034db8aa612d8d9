# Sorting by the IR's op, which takes signed integers. An item's *keys* are a tuple of those, the most significant
# first, that are in the order of the items.

const Keyed = Union{Bool,Char,Machine}
const Composite = Union{Tuple,NamedTuple,Pair,CartesianIndex}

"Whether `order` on `T`, which is strict, is that of some keys."
has_keys(order::Base.Ordering, T::Type)::Bool =
    T <: Keyed || T <: Composite && all(F -> has_keys(order, F), fieldtypes(T))
has_keys(order::Base.Order.ReverseOrdering, T::Type)::Bool = has_keys(order.fwd, T)
has_keys(order::Base.Order.By, T::Type)::Bool = has_keys(order.order, Base.promote_op(order.by, T))
has_keys(order::Base.Order.Perm, T::Type)::Bool = T <: Keyed && has_keys(order.order, eltype(order.data))

keys_in(::Base.Ordering, x::Any) = keys_of(x)
keys_in(::Base.Order.Lt{typeof(>)}, x::Any) = map(~, keys_of(x))
keys_in(order::Base.Order.ReverseOrdering, x::Any) = map(~, keys_in(order.fwd, x))
keys_in(order::Base.Order.By, x::Any) = keys_in(order.order, order.by(x))
keys_in(order::Base.Order.Perm, i::Integer) = (keys_in(order.order, @inbounds order.data[i])..., key_of(i))

keys_of(x::Keyed) = (key_of(x),)
keys_of(x::Union{Tuple,NamedTuple,Pair}) = foldl((keys, part) -> (keys..., keys_of(part)...), Tuple(x); init = ())
keys_of(x::CartesianIndex) = keys_of(reverse(Tuple(x)))

# All NaNs tie.
function keys_of(x::IEEEFloat)
    key = key_of(Primitives.order() == 0 ? x : Primitives.stop_gradient(x))
    return (ifelse(isnan(x), typemax(key), key),)
end

"A key from which `from_key` gives `x` back, with all its bits."
key_of(x::Union{Bool,Int8,UInt8,Int16,UInt16,Int32}) = Int32(x)
key_of(x::Int64) = x
key_of(x::Union{UInt32,UInt64}) = xor(signed(x), typemin(signed(typeof(x))))
key_of(x::Char) = key_of(reinterpret(UInt32, x))

from_key(::Type{T}, key::Signed) where {T<:Integer} = (T <: Union{UInt32,UInt64} ? xor(key, typemin(key)) : key) % T
from_key(::Type{Char}, key::Int32) = reinterpret(Char, from_key(UInt32, key))

# Flipping the bits of the negative floats puts all in order. Those that are NaN then wrap around to the end.
flip_negative(bits::Signed) = ifelse(bits < 0, xor(bits, typemax(bits)), bits)
key_of(x::T) where {T<:IEEEFloat} = key_of(flip_negative(reinterpret(Signed, x)) - signed(Base.significand_mask(T)))

function from_key(::Type{T}, key::Signed) where {T<:IEEEFloat}
    return reinterpret(T, flip_negative(key % Base.inttype(T) + signed(Base.significand_mask(T))))
end

"Each column of `keys` in order, or the positions that put it so, at least in these `places`."
function sorted_keys(keys::Matrix{K}, gives_positions::Bool, places::UnitRange{Int}) where {K}
    output = similar(keys, gives_positions ? Int : K)
    Primitives.op!(output, :sort, (gives_positions, first(places) - 1, length(places)), keys)
    return gives_positions ? output .+ 1 : output
end

in_column_order(x::Matrix{T}, rows::Matrix{Int}) where {T} = tabulate(I -> @inbounds(x[rows[I], I[2]]), T, size(rows))

"The positions that put each column in the order of `keys`, a matrix for each. The least significant is sorted first."
function stable_order(keys::Tuple, places::UnitRange{Int})::Matrix{Int}
    leading = first(keys)
    length(keys) == 1 && return sorted_keys(leading, true, places)
    rest = Base.tail(keys)
    # The last key of `sortperm` is the position itself.
    is_rising(I::CartesianIndex) = @inbounds rest[1][I] <= rest[1][I[1] + 1, I[2]]
    if length(rest) == 1 && all(tabulate(is_rising, Bool, size(leading) .- (1, 0)))
        return sorted_keys(leading, true, places)
    end
    rows = stable_order(rest, 1:size(leading, 1))
    return in_column_order(rows, sorted_keys(in_column_order(leading, rows), true, places))
end

"Each column of `items` sorted stably, at least in these `places`. Only its first `used` rows count."
function sort_by_keys(
    items::Matrix{T}, order::Base.Ordering, places::UnitRange{Int}, used::Int = size(items, 1),
) where {T}
    function key_matrix(key::Any)
        K = typeof(key(@inbounds items[1]))
        return tabulate(I -> I[1] <= used ? key(@inbounds items[I]) : typemax(K), K, size(items))
    end
    if T <: Keyed && order isa Base.Order.DirectOrdering && (Primitives.order() == 0 || !(T <: IEEEFloat))
        directed = order === Base.Order.Forward ? identity : (~)
        return map(key -> from_key(T, directed(key)), sorted_keys(key_matrix(directed ∘ key_of), false, places))
    end
    count = length(keys_in(order, @inbounds items[1]))
    count == 0 && return items
    keys = ntuple(k -> key_matrix(x -> keys_in(order, x)[k]), Val(count))
    return in_column_order(items, stable_order(keys, places))
end
