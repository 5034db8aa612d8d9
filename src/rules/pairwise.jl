# Reductions by any operator. Base halves the range until the parts are within a block, and folds each part in order.

"The most blocks that get a loop each."
const MOST_UNROLLED_BLOCKS = 8

@rule function Base.mapreduce_impl(f::Any, op::Any, x::Any, from::Int, to::Int, block::Int)
    is_static((from, to)) || return fold_blocks(f, op, x, from, to, block)
    T = block > 1 && to - from >= MOST_UNROLLED_BLOCKS * block ? partial_type(f, op, x) : nothing
    T === nothing && return original(Base.mapreduce_impl, f, op, x, from, to, block)
    return fold_tree(f, op, x, from:to, block, T)
end

"The type of every partial result, if they are plain data of one type."
function partial_type(f::Any, op::Any, x::Any)::Union{Type,Nothing}
    T = Base.promote_op(fold_range, Core.Typeof(f), Core.Typeof(op), typeof(x), Int, Int)
    return isbitstype(T) && Base.promote_op(op, T, T) === T ? T : nothing
end

function fold_range(f::Any, op::Any, x::Any, from::Int, to::Int)
    total = Base.mapreduce_first(f, op, @inbounds x[from])
    for i in (from + 1):to
        total = op(total, f(@inbounds x[i]))
    end
    return total
end

"For a run-time length, two levels of loops keep most of the accuracy of halving."
function fold_blocks(f::Any, op::Any, x::Any, from::Int, to::Int, block::Int)
    total = fold_block(f, op, x, from, min(from + block - 1, to))
    while (from += block) <= to
        total = op(total, fold_block(f, op, x, from, min(from + block - 1, to)))
    end
    return total
end

function fold_block(f::Any, op::Any, x::Any, from::Int, to::Int)
    reducer(op, Float64) === nothing && return fold_range(f, op, x, from, to)
    total = Base.mapreduce_first(f, op, @inbounds x[from])
    @simd for i in (from + 1):to
        total = op(total, f(@inbounds x[i]))
    end
    return total
end

"Base's calls of `op` in Base's order, by a loop over the parts. `waiting` has a left half's result for each height."
function fold_tree(f::Any, op::Any, x::Any, whole::UnitRange{Int}, block::Int, ::Type{T})::T where {T}
    # The parts at one depth differ in length by one at most, so the longer ones may have to be halved once more.
    depth = ndigits(length(whole) ÷ (block + 1); base = 2)
    has_long_parts = length(whole) > block << depth
    waiting = Vector{T}(undef, depth + 1)
    for part in 0:((1 << depth) - 1)
        from, to = bounds_of_part(whole, depth, part)
        middle = has_long_parts && to - from >= block ? midpoint(from, to) : to
        total = fold_range(f, op, x, from, middle)
        has_long_parts && middle < to && (total = op(total, fold_range(f, op, x, middle + 1, to)))
        heights = trailing_ones(part)
        for height in 1:heights
            total = op(@inbounds(waiting[height]), total)
        end
        @inbounds waiting[heights + 1] = total
    end
    return waiting[end]
end

midpoint(from::Int, to::Int)::Int = from + (to - from) >> 1

"The bits of `part` choose the left or the right half at each level."
function bounds_of_part(whole::UnitRange{Int}, depth::Int, part::Int)::NTuple{2,Int}
    from, to = first(whole), last(whole)
    for level in (depth - 1):-1:0
        middle = midpoint(from, to)
        from, to = isodd(part >> level) ? (middle + 1, to) : (from, middle)
    end
    return from, to
end
