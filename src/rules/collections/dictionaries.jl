# A small Dict with constant keys, looked into with a run-time key. Comparing the key with each of them, where Base
# probes a table, shows that `d[key] += 1` cannot add an entry.

"Up to this many keys are compared one by one."
const MOST_COMPARED = 32

"The slots that `dict` has filled, if its keys are few and constant and `key` is neither; otherwise `nothing`."
function slots_to_compare(dict::Dict, key::Any)
    (!is_static(key) && is_static(dict.count) && 0 < dict.count <= MOST_COMPARED && isbits(key)) || return nothing
    all(is_static, dict.slots) || return nothing
    filled = foldl((found, i) -> Base.isslotfilled(dict, i) ? (found..., i) : found, eachindex(dict.slots); init = ())
    return all(i -> is_static(dict.keys[i]), filled) ? filled : nothing
end

"`found(slot)` for the one of `slots` that holds `key`, or else `absent()`."
function with_slot(found::Any, absent::Any, dict::Dict, key::Any, slots::Tuple)
    isempty(slots) && return absent()
    return isequal(key, dict.keys[slots[1]]) ? found(slots[1]) : with_slot(found, absent, dict, key, Base.tail(slots))
end

@rule function Base.getindex(dict::Dict, key::Any)
    slots = slots_to_compare(dict, key)
    slots === nothing && return original(getindex, dict, key)
    return with_slot(slot -> dict.vals[slot], () -> throw(KeyError(key)), dict, key, slots)
end

@rule function Base.setindex!(dict::Dict{K}, value::Any, key::K) where {K}
    slots = slots_to_compare(dict, key)
    slots === nothing && return original(setindex!, dict, value, key)
    with_slot(slot -> (dict.vals[slot] = value), () -> original(setindex!, dict, value, key), dict, key, slots)
    return dict
end

# Base finds repeated names with an IdDict. This is what `f(; dict...)` calls.
@rule function Base.merge(named::NamedTuple, pairs::Union{AbstractDict,AbstractArray,Tuple,Generator})
    pairs isa Base.Pairs{Symbol,<:Any,<:Any,<:NamedTuple} && return original(merge, named, pairs)
    return foldl((all, (name, value)) -> merge(all, NamedTuple{(name::Symbol,)}((value,))), pairs; init = named)
end
