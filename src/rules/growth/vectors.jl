# Vectors that grow and shrink by run-time amounts. Base's own code serves for as long as all is static.

function is_settled(v::Vector, numbers::Integer...)::Bool
    is_static((length(v), numbers...)) && !is_elastic(v.ref.mem) || return false
    return is_static((length(v.ref.mem), Core.memoryrefoffset(v.ref)))
end

@rule function Base._growend!(v::Vector, extra::Integer)
    is_settled(v, extra) && return original(Base._growend!, v, extra)
    extra >= 0 || throw(ArgumentError("grow requires delta >= 0"))
    make_way!(v, 0, Int(extra))
    setfield!(v, :size, (length(v) + Int(extra),))
    return nothing
end

@rule function Base._growbeg!(v::Vector, extra::Integer)
    is_settled(v, extra) && return original(Base._growbeg!, v, extra)
    is_elastic(v.ref.mem) || return open_gap!(v, 1, Int(extra))
    extra >= 0 || throw(ArgumentError("grow requires delta >= 0"))
    make_way!(v, Int(extra), 0)
    setfield!(v, :ref, shifted(v.ref, -Int(extra)))
    setfield!(v, :size, (length(v) + Int(extra),))
    return nothing
end

@rule function Base._growat!(v::Vector, i::Integer, extra::Integer)
    is_settled(v, i, extra) && return original(Base._growat!, v, i, extra)
    1 <= i <= length(v) + 1 || throw(BoundsError(Primitives.outline(v), i))
    return open_gap!(v, Int(i), Int(extra))
end

function open_gap!(v::Vector, i::Int, extra::Int)::Nothing
    later = length(v) - i + 1
    Base._growend!(v, extra)
    unsafe_copyto!(shifted(v.ref, i - 1 + extra), shifted(v.ref, i - 1), later)
    return nothing
end

@rule function Base._deleteend!(v::Vector, count::Integer)
    0 <= count <= length(v) || throw(ArgumentError("_deleteend! requires delta in 0:length(a)"))
    setfield!(v, :size, (length(v) - Int(count),))
    return nothing
end

@rule function Base._deletebeg!(v::Vector, count::Integer)
    is_settled(v, count) && return original(Base._deletebeg!, v, count)
    0 <= count <= length(v) || throw(ArgumentError("_deletebeg! requires delta in 0:length(a)"))
    setfield!(v, :ref, shifted(v.ref, Int(count)))
    setfield!(v, :size, (length(v) - Int(count),))
    is_movable = is_elastic(v.ref.mem) && is_certain(Primitives.home(v) === nothing)
    is_movable && Core.memoryrefoffset(v.ref) > 2 * length(v) + MOST_LEFT_BEHIND && move_within!(v, 0)
    return nothing
end

"A queue moves back to the start of its memory once it has left behind this many places, and twice its length."
const MOST_LEFT_BEHIND = 4096

function move_within!(v::Vector, before::Int)::Nothing
    moved = shifted(memoryref(v.ref.mem), before)
    unsafe_copyto!(moved, v.ref, length(v))
    setfield!(v, :ref, moved)
    return nothing
end

"Have free places in the memory of `v`: `front` before its elements, and `back` after them."
function make_way!(v::Vector{T}, front::Int, back::Int)::Nothing where {T}
    home = Primitives.home(v)
    home === nothing || return make_way_in_pool!(home, front, back)
    memory, before, n = v.ref.mem, Core.memoryrefoffset(v.ref) - 1, length(v)
    needed = before + n + back
    if !is_elastic(memory)
        most = Primitives.upper_bound(needed)
        is_static(before) && most <= MAX_CAPACITY && return reserve!(v, memory, before, most)
        if !can_have_room(T) || Primitives.can_specialize(needed)
            role = "the length of a growing vector of $T"
            return reserve!(v, memory, static(before, role), static(needed, role))
        end
    end
    must_move = !is_certain(front == 0) && before < front
    start = ifelse(must_move, front + n >> 1, before)
    resize_memory!(memory, max(length(memory), start + n + back), needed)
    must_move && move_within!(v, start)
    return nothing
end

"Have `most` places in the memory, counting those `before` the elements."
function reserve!(v::Vector{T}, memory::Memory{T}, before::Int, most::Int)::Nothing where {T}
    most <= length(memory) && return nothing
    larger = Memory{T}(undef, nextpow(2, max(most - before, 16)))
    unsafe_copyto!(larger, 1, memory, before + 1, length(memory) - before)
    setfield!(v, :ref, memoryref(larger))
    return nothing
end

# Base's own has an assertion that is made of an `Expr`.
@rule function Base.vcat(first::Vector{T}, others::Vector{T}...) where {T}
    vectors = (first, others...)
    is_static(map(length, vectors)) && return original(vcat, vectors...)
    joined = Vector{T}(undef, sum(length, vectors))
    foldl(vectors; init = 0) do done, v
        unsafe_copyto!(shifted(joined.ref, done), v.ref, length(v))
        return done + length(v)
    end
    return joined
end
