# Base picks among sorting algorithms by looking at the data, and most of them recurse. Under a strict weak order a
# stable sort has one answer, so one sort stands for them all: by keys if the items have those, and otherwise a merge
# sort whose every pass is one array operation. Under any other order the answer is the algorithm's own, and Base's code
# runs down to the rules in recursive_sorts.jl.

"Up to this length, Base's insertion sort is used, which keeps static values static."
const INSERTION_SORT_LENGTH = 4

"Whether `isless` is known to be a total order on `T`."
is_ordered(::Type)::Bool = false
is_ordered(T::Type{<:Union{Bool,Char,Machine,Wide,Rational{<:BitInteger64}}})::Bool = isconcretetype(T)
is_ordered(T::Type{<:Union{Tuple,NamedTuple,Pair,CartesianIndex}})::Bool =
    isconcretetype(T) && all(is_ordered, fieldtypes(T))
is_ordered(::Type{Union{}})::Bool = false

"Whether `order` is known to be a strict weak order on `T`. `<` is none on floats, which may be NaN."
is_strict(::Base.Ordering, ::Type)::Bool = false
is_strict(::Union{Base.Order.ForwardOrdering,Base.Order.Lt{typeof(isless)}}, T::Type)::Bool = is_ordered(T)
is_strict(::Base.Order.Lt{<:Union{typeof(<),typeof(>)}}, T::Type)::Bool = T <: Union{Integer,Char} && is_ordered(T)
is_strict(order::Base.Order.ReverseOrdering, T::Type)::Bool = is_strict(order.fwd, T)
is_strict(order::Base.Order.By, T::Type)::Bool = is_strict(order.order, Base.promote_op(order.by, T))
is_strict(order::Base.Order.Perm, ::Type)::Bool = is_strict(order.order, eltype(order.data))

const StableSort = Union{Base.Sort.DefaultStable,Base.Sort.DefaultUnstable,typeof(InsertionSort),typeof(MergeSort)}

is_stable(algorithm::Base.Sort.Algorithm)::Bool = algorithm isa StableSort

"Whether sorting all of an array of `T`s, stably, is one of the results that `algorithm` stands for."
function is_like_merge_sort(algorithm::Base.Sort.Algorithm, order::Base.Ordering, T::Type)::Bool
    has_no_ties = order isa Union{Base.Order.DirectOrdering,Base.Order.Perm}
    return is_strict(order, T) && (has_no_ties || is_stable(algorithm))
end

@rule function Base.Sort._sort!(v::AbstractVector, by::Base.Sort.Algorithm, order::Base.Ordering, options::NamedTuple)
    lo, hi = get(options, :lo, firstindex(v)), get(options, :hi, lastindex(v))
    n, is_plain = hi - lo + 1, isbitstype(eltype(v))
    if is_plain && !is_like_merge_sort(by, order, eltype(v))
        by isa Base.Sort.ScratchQuickSort || return original(Base.Sort._sort!, v, by, order, options)
        scratch_quicksort!(v, lo, hi, by, order)
    elseif is_plain && is_static(n) && n > INSERTION_SORT_LENGTH
        items = tabulate(I -> @inbounds(v[lo + I[1] - 1]), eltype(v), (n, 1))
        places = wanted_places(target_of(by), lo, n)
        sorted = has_keys(order, eltype(v)) ? sort_by_keys(items, order, places) : merge_sort(vec(items), order)
        store_range!(v, lo, sorted, n)
    elseif is_plain && has_keys(order, eltype(v)) && pays_to_pad(n)
        bound = Primitives.upper_bound(n)
        items = tabulate(I -> @inbounds(v[lo + min(I[1], n) - 1]), eltype(v), (bound, 1))
        store_range!(v, lo, sort_by_keys(items, order, 1:bound, n), n)
    elseif is_plain && Primitives.upper_bound(Int(length(v))) > MAX_CAPACITY
        sort_any_length!(v, Int(lo), Int(n), order)
    else
        original(Base.Sort._sort!, v, InsertionSort, order, (; lo, hi))
    end
    return get(options, :scratch, nothing)
end

function store_range!(v::AbstractVector, lo::Integer, items::Array, n::Integer)::Nothing
    return each_index(I -> (I[1] <= n && (@inbounds v[lo + I[1] - 1] = items[I[1]]); nothing), (eachindex(items),))
end

"Whether sorting as many items as `n` could be takes less time than an insertion sort of `n`."
function pays_to_pad(n::Integer)::Bool
    bound = Primitives.upper_bound(Int(n))
    return 8 * INSERTION_SORT_LENGTH < bound <= MAX_CAPACITY && n > isqrt(16 * bound)
end

"The positions that a partial sort has to get right, or `nothing` for all."
target_of(by::Base.Sort.Algorithm) = hasfield(typeof(by), :next) ? target_of(by.next) : nothing
target_of(by::Base.Sort.Small) = target_of(by.big)
target_of(by::Base.Sort.BracketedSort) = by.target
target_of(by::PartialQuickSort) = by.k isa Integer ? (1:by.k) : by.k
target_of(by::Base.Sort.ScratchQuickSort) = by.lo isa Integer && by.hi isa Integer ? minmax(by.lo, by.hi) : nothing

function wanted_places(target::Any, lo::Integer, n::Integer)::UnitRange{Int}
    (target === nothing || !is_static((target, lo)) || isempty(target)) && return 1:n
    return clamp(minimum(target) - lo + 1, 1, n):clamp(maximum(target) - lo + 1, 1, n)
end

@rule function Base.Sort.sort_chunks!(
    v::Vector{T}, n::Int, by::Base.Sort.Algorithm, order::Base.Ordering, scratch::Any,
) where {T}
    is_keyed = isbitstype(T) && is_like_merge_sort(by, order, T) && has_keys(order, T)
    is_keyed && is_static((n, length(v))) && !isempty(v) ||
        return original(Base.Sort.sort_chunks!, v, n, by, order, scratch)
    return copyto!(v, sort_by_keys(reshape(v, n, :), order, 1:n))
end

# Base counts integers that lie close together, in a table whose size depends on them.
@rule Base function (::typeof(Core.kwcall))(
    (; alg, order, scratch)::NamedTuple{(:alg, :order, :scratch)}, ::typeof(Base.Sort._sortperm), x::Vector{<:Integer},
)
    return sort!(collect(eachindex(x)); alg, scratch, order = Base.Order.Perm(order, x))
end

const RecursiveSort = Union{typeof(QuickSort),typeof(MergeSort),PartialQuickSort}

@rule function Base.sort!(v::AbstractVector, lo::Integer, hi::Integer, by::RecursiveSort, order::Base.Ordering)
    if isbitstype(eltype(v)) && !is_like_merge_sort(by, order, eltype(v))
        sort_without_recursion!(v, Int(lo), Int(hi), by, order)
    else
        Base.Sort._sort!(v, by, order, (; lo, hi))
    end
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

"A merge sort in loops, for a length that has no bound."
function sort_any_length!(v::AbstractVector{T}, lo::Int, n::Int, order::Base.Ordering)::Nothing where {T}
    n > 1 || return nothing
    items, from, to, width = roomy_memory(T, 2n), 0, n, 1
    @inbounds for i in 1:n
        items[i] = v[lo + i - 1]
    end
    @inbounds while width < n
        for start in 0:(2 * width):(n - 1)
            middle, stop = from + min(start + width, n), from + min(start + 2 * width, n)
            left, right = from + start + 1, middle + 1
            for place in (to + start + 1):(to + stop - from)
                a, b = items[min(left, middle)], items[min(right, stop)]
                is_right = (left > middle) | (right <= stop) & Base.lt(order, b, a)
                items[place] = ifelse(is_right, b, a)
                left, right = left + !is_right, right + is_right
            end
        end
        from, to, width = to, from, 2 * width
    end
    @inbounds for i in 1:n
        v[lo + i - 1] = items[from + i]
    end
    return nothing
end
