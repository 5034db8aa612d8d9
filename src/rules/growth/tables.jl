# A Dict or a Set whose keys are run-time values. Each key goes where Base would put it, so the order is Julia's. Where
# Base would make a larger table, this one is refilled in place.

@rule function Base.rehash!(dict::Dict{K,V}, wanted::Any) where {K,V}
    if !Primitives.has_room(dict.slots)
        cause = dict.count + Int(wanted)
        is_open = !is_static(cause) && isbitstype(K) && can_have_room(V)
        is_open || return original(Base.rehash!, dict, wanted)
        Primitives.ask_room(cause, "the size of a Dict or a Set", dict.slots)
    end
    slots, keys, vals = dict.slots, dict.keys, dict.vals
    size, count = Base._tablesz(Int(wanted)), dict.count
    old_keys, old_vals = roomy_memory(K, count), roomy_memory(V, count)
    taken = 0
    @inbounds for i in 1:length(slots)
        Base.isslotfilled(dict, i) || continue
        taken += 1
        old_keys[taken], old_vals[taken] = keys[i], vals[i]
    end
    foreach(memory -> resize_memory!(memory, size), (slots, keys, vals))
    fill!(slots, 0x00)
    longest = 0
    @inbounds for i in 1:count
        first, tag = Base.hashindex(old_keys[i], size)
        probes = 0
        while slots[(first - 1 + probes) & (size - 1) + 1] != 0
            probes += 1
        end
        slot = (first - 1 + probes) & (size - 1) + 1
        slots[slot], keys[slot], vals[slot] = tag, old_keys[i], old_vals[i]
        longest = max(longest, probes)
    end
    dict.age += 1 + (count > 0)
    dict.idxfloor, dict.ndel, dict.maxprobe = 1, 0, longest
    return dict
end

# Base's own has the code for refilling twice, and calls itself.
@rule function Base.ht_keyindex2_shorthash!(dict::Dict, key::Any)
    Primitives.has_room(dict.slots) || return original(Base.ht_keyindex2_shorthash!, dict, key)
    slot, tag = 0, last(Base.hashindex(key, 1))
    while true
        size = length(dict.slots)
        slot = find_slot!(dict, key, tag)
        slot == 0 || break
        Base.rehash!(dict, ifelse(dict.count > 64_000, 2size, 4size))
    end
    return slot, tag
end

"The slot that has `key`, or minus the one that it should get, or 0 if the table is too crowded."
function find_slot!(dict::Dict, key::Any, tag::UInt8)::Int
    size, longest = length(dict.slots), dict.maxprobe
    most = max(Base.maxallowedprobe, size >> Base.maxprobeshift, longest + 1)
    slot, probes, found, is_over = first(Base.hashindex(key, size)), 0, 0, size == 0
    @inbounds while !is_over
        state = dict.slots[slot]
        is_match = state == tag && isequal(key, dict.keys[slot])
        is_first_free = (state < 0x80) & (found == 0)
        found = ifelse(is_match, slot, ifelse(is_first_free, -slot, found))
        longest = ifelse(is_first_free, max(longest, probes), longest)
        slot, probes = slot & (size - 1) + 1, probes + 1
        is_over = is_match | (state == 0x00) | (found < 0) & (probes > longest) | (probes >= most)
    end
    dict.maxprobe = longest
    return found
end
