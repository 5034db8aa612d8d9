# A Dict or a Set whose keys are run-time values. Base's own code probes the table, so the order is Julia's. Where Base
# would make a larger table, this one is refilled in place.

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
