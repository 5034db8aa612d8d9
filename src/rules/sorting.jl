# Base picks among sorting algorithms by looking at the data, and most of them recurse. A stable sort has one answer,
# so a merge sort whose every pass is one array operation stands for them all.

"Up to this length, Base's insertion sort is used, which keeps static values static."
const INSERTION_SORT_LENGTH = 4

@rule function Base.Sort._sort!(v::AbstractVector, ::Base.Sort.Algorithm, order::Base.Ordering, options::NamedTuple)
    lo, hi = get(options, :lo, firstindex(v)), get(options, :hi, lastindex(v))
    n = hi - lo + 1
    if is_static(n) && n > INSERTION_SORT_LENGTH && isbitstype(eltype(v))
        sorted = merge_sort(tabulate(I -> @inbounds(v[lo + I[1] - 1]), eltype(v), (n,)), order)
        each_index(I -> (@inbounds v[lo + I[1] - 1] = sorted[I]), axes(sorted))
    else
        original(Base.Sort._sort!, v, InsertionSort, order, (; lo, hi))
    end
    return get(options, :scratch, nothing)
end

# Base counts integers that lie close together, in a table whose size depends on them.
@rule Base function (::typeof(Core.kwcall))(
    (; alg, order, scratch)::NamedTuple{(:alg, :order, :scratch)}, ::typeof(Base.Sort._sortperm), x::Vector{<:Integer},
)
    return sort!(collect(eachindex(x)); alg, scratch, order = Base.Order.Perm(order, x))
end

const RecursiveSort = Union{typeof(QuickSort),typeof(MergeSort),PartialQuickSort}

@rule function Base.sort!(v::AbstractVector, lo::Integer, hi::Integer, by::RecursiveSort, order::Base.Ordering)
    Base.Sort._sort!(v, by, order, (; lo, hi))
    return v
end

function merge_sort(items::Vector, order::Base.Ordering)::Vector
    passes = Base.top_set_bit(length(items) - 1)
    for pass in 0:(passes - 1)
        items = merge_runs(items, 1 << pass, order)
    end
    return items
end

"Merge each pair of sorted runs of `width` items. Each output finds its own item, by bisection."
function merge_runs(items::Vector{T}, width::Int, order::Base.Ordering)::Vector{T} where {T}
    n = length(items)
    return tabulate(T, (n,)) do I
        # Before this output come `taken` items from the left run, and the rest of `rank` from the right one.
        rank = (I[1] - 1) & (2 * width - 1)
        left = I[1] - 1 - rank
        right = min(left + width, n)
        left_length, right_length = right - left, min(right + width, n) - right
        taken, most = max(0, rank - right_length), min(rank, left_length)
        while taken < most
            middle = (taken + most) >> 1
            is_past = @inbounds Base.lt(order, items[right + rank - middle], items[left + middle + 1])
            taken, most = is_past ? (taken, middle) : (middle + 1, most)
        end
        i, j = left + taken + 1, right + rank - taken + 1
        has_right = rank - taken < right_length
        is_right = taken == left_length || (has_right && @inbounds Base.lt(order, items[j], items[i]))
        @inbounds items[is_right ? j : i]
    end
end
