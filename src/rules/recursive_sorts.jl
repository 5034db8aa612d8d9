# Base's recursive sorts as loops that make the same comparisons, and so have the same result under any order.

using Base.Sort: SMALL_THRESHOLD, ScratchQuickSort

"""
What one position holds while `ScratchQuickSort` runs: an `item`, and the part `lo:hi` that it is in. A part may be
stored backwards, and it is not wanted if a partial sort leaves it as it is.
"""
struct Slot
    item::Int
    lo::Int
    hi::Int
    is_backwards::Bool
    is_wanted::Bool
end

is_large(slot::Slot)::Bool = slot.is_wanted & (slot.hi - slot.lo > SMALL_THRESHOLD)

"Sort `v[lo:hi]`. All the parts of one level of the recursion are partitioned at once."
function scratch_quicksort!(v::AbstractVector, lo::Integer, hi::Integer, by::ScratchQuickSort, order::Base.Ordering)
    n, before = Int(hi - lo + 1), Int(lo) - 1
    room = is_static(n) ? max(n, 0) : static(Primitives.upper_bound(length(v)), "the length of a vector to sort")
    items = tabulate(I -> @inbounds(v[before + min(I[1], max(n, 1))]), eltype(v), (room,))
    precedes(i::Int, j::Int)::Bool = @inbounds Base.lt(order, items[i], items[j])
    slots = build(i -> i <= n ? Slot(i, 1, n, false, true) : Slot(i, i, i, false, false), Slot, room)
    # The levels alternate between `v` and a scratch vector, whose indices start from 1. Pivots depend on the index.
    shift = before
    while room > SMALL_THRESHOLD + 1 && any(map(is_large, slots))
        slots = partitioned(precedes, slots, shift, by.lo - before, by.hi - before)
        shift = before - shift
    end
    sorted = insertion_sorted(precedes, slots)
    return each_index(I -> (I[1] <= n && (@inbounds v[before + I[1]] = items[sorted[I]]); nothing), (1:room,))
end

"How far into the part of `n` items from the index `lo` Base finds its pivot."
pivot_offset(lo::Int, n::Int)::Int = (hash(lo) - lo % UInt) % (max(n, 1) % UInt) % Int

"`slots` with each large part split about its pivot. A partial sort needs only the positions from `first` to `last`."
function partitioned(precedes::Any, slots::Vector{Slot}, shift::Int, first::Any, last::Any)::Vector{Slot}
    n = length(slots)
    pivots = map(slot -> slot.lo + pivot_offset(slot.lo + shift, slot.hi - slot.lo + 1), slots)
    goes_up = build(Int, n) do i
        @inbounds slot, at = slots[i], pivots[i]
        (is_large(slot) & (i != at)) || return 0
        # An item that ties with the pivot stays on its side of it.
        came_first, pivot = (i < at) != slot.is_backwards, @inbounds slots[at].item
        Int(came_first == precedes(ifelse(came_first, pivot, slot.item), ifelse(came_first, slot.item, pivot)))
    end
    totals = running_totals(+, 0, goes_up)
    middles = map(slot -> @inbounds(slot.hi - (totals[slot.hi + 1] - totals[slot.lo])), slots)
    # The lower part fills from its start, and the upper one from its end.
    places = build(Int, n) do i
        @inbounds slot, at = slots[i], pivots[i]
        ups = @inbounds totals[i] - totals[slot.lo]
        !is_large(slot) ? i : i == at ? @inbounds(middles[i]) : @inbounds(goes_up[i]) == 1 ? slot.hi - ups :
        i - ups - (i > at)
    end
    moved = Primitives.scatter_reduce!(zeros(Int, n), :add, places, map(slot -> slot.item, slots))
    return build(i -> @inbounds(part_of(slots[i], moved[i], i, middles[i], first, last)), Slot, n)
end

"The slot at position `i` once its part has been split at `middle`."
function part_of(slot::Slot, item::Int, i::Int, middle::Int, first::Any, last::Any)::Slot
    is_large(slot) || return slot
    skips_lower = !ismissing(first) && middle <= first
    skips_upper = !skips_lower && !ismissing(last) && last <= middle
    i < middle && return Slot(item, slot.lo, middle - 1, slot.is_backwards, !skips_lower)
    i > middle && return Slot(item, middle + 1, slot.hi, !slot.is_backwards, !skips_upper)
    return Slot(item, i, i, false, false)
end

"""
The items, after an insertion sort of each wanted part. The item at offset `k` of its part starts to move at step
`k`, so that it stays two places behind the one before it and meets what it would meet in turn.
"""
function insertion_sorted(precedes::Any, slots::Vector{Slot})::Vector{Int}
    n = length(slots)
    items = build(Int, n) do i
        slot = @inbounds slots[i]
        @inbounds slots[ifelse(slot.is_backwards, slot.lo + slot.hi - i, i)].item
    end
    offsets = build(i -> @inbounds(ifelse(slots[i].is_wanted, i - slots[i].lo, 0)), Int, n)
    is_moving = fill(false, n)
    for step in 1:(2 * maximum(offsets; init = 0) - 1)
        # An item that started at offset `k` reaches offset `2k - step` at this step.
        left = circshift(items, 1)
        swaps = build(Bool, n) do i
            offset = @inbounds offsets[i]
            (offset > 0) & ((offset == step) | @inbounds(is_moving[i])) && @inbounds precedes(items[i], left[i])
        end
        is_moving = circshift(swaps, -1)
        items = ifelse.(swaps, left, ifelse.(is_moving, circshift(items, -1), items))
    end
    return items
end

"A vector that checks its bounds even under `@inbounds`. Under a faulty order, Base's quicksort runs past them."
struct Checked{T,V<:AbstractVector{T}} <: AbstractVector{T}
    items::V
end

Base.size(v::Checked) = size(v.items)
Base.axes(v::Checked) = axes(v.items)
Base.getindex(v::Checked, i::Int) = (checkbounds(v.items, i); v.items[i])
Base.setindex!(v::Checked, item::Any, i::Int) = (v.items[i] = item)

"The shorter part is taken first, so fewer parts than this ever wait."
const MOST_WAITING = 64

function sort_without_recursion!(
    v::AbstractVector, lo::Int, hi::Int, by::Union{typeof(QuickSort),PartialQuickSort}, order::Base.Ordering,
)::Nothing
    waiting, count = fill((lo, hi), MOST_WAITING), 1
    while count > 0
        from, to = @inbounds waiting[count]
        count -= 1
        if to - from <= SMALL_THRESHOLD
            original(Base.Sort._sort!, v, InsertionSort, order, (; lo = from, hi = to))
            continue
        end
        middle = Base.Sort.partition!(Checked(v), from, to, order)
        skips_lower = by isa PartialQuickSort && middle <= first(by.k)
        skips_upper = by isa PartialQuickSort && !skips_lower && middle >= last(by.k)
        lower, upper = (from, ifelse(skips_lower, from, middle - 1)), (ifelse(skips_upper, to, middle + 1), to)
        @inbounds waiting[count + 1], waiting[count + 2] = middle - from < to - middle ? (upper, lower) : (lower, upper)
        count += 2
    end
    return nothing
end

# A range waits twice: to be halved, and under its halves to be merged.
function sort_without_recursion!(
    v::AbstractVector, lo::Int, hi::Int, ::typeof(MergeSort), order::Base.Ordering,
)::Nothing
    waiting, count = fill((lo, hi, false), 2 * MOST_WAITING), 1
    spare = similar(v)
    while count > 0
        from, to, is_halved = @inbounds waiting[count]
        middle = Base.midpoint(from, to)
        if is_halved
            merge_halves!(v, spare, from, middle, to, order)
            count -= 1
        elseif to - from <= SMALL_THRESHOLD
            original(Base.Sort._sort!, v, InsertionSort, order, (; lo = from, hi = to))
            count -= 1
        else
            @inbounds waiting[count] = (from, to, true)
            @inbounds waiting[count + 1], waiting[count + 2] = (middle + 1, to, false), (from, middle, false)
            count += 2
        end
    end
    return nothing
end

function merge_halves!(
    v::AbstractVector, spare::AbstractVector, lo::Int, middle::Int, hi::Int, order::Base.Ordering,
)::Nothing
    for i in lo:middle
        @inbounds spare[i] = v[i]
    end
    left, right = lo, middle + 1
    @inbounds while left <= middle
        takes_right = right <= hi && Base.lt(order, v[right], spare[left])
        v[left + right - middle - 1] = takes_right ? v[right] : spare[left]
        left, right = left + !takes_right, right + takes_right
    end
    return nothing
end
