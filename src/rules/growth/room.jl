# Memory whose length has no static bound; see core/eval/heap/room.h.

can_have_room(T::Type)::Bool = isbitstype(T) || has_columns(T)

"Whether only room will do for an array of that size: it has no bound, and specialising would not give it one."
function has_open_size(dims::Dims)::Bool
    is_fixable(n::Int) = is_static(n) || Primitives.can_specialize(n)
    is_bounded(n::Int) = Primitives.has_varying_inputs() && Primitives.upper_bound(n) <= most_room()
    return size_bounds(dims) === nothing && !all(n -> is_fixable(n) || is_bounded(n), dims)
end

is_pooled(memory::Memory{T}) where {T} = !isbitstype(T) && Primitives.home(memory) !== nothing

"Whether a Memory's length can change."
is_elastic(memory::Memory)::Bool = Primitives.has_room(memory) || is_pooled(memory)

require_capacity(fits::Bool) = fits || throw(Primitives.is_last_room() ? OutOfMemoryError() : OUTGROWN)

outgrow_stack(is_last::Bool) = throw(is_last ? StackOverflowError() : OUTGROWN)

"A new Memory that has room."
function roomy_memory(::Type{T}, n::Int)::Memory{T} where {T}
    isbitstype(T) || return Primitives.stand_for(Memory{T}, new_column(T, n))
    memory = Primitives.roomy_memory(Memory{T}, n)
    require_capacity(n <= Primitives.capacity(memory))
    return memory
end

"`M(undef, n)`, where `n` is not static. The evaluator calls it."
function open_memory(M::Type{<:Memory}, n::Int)
    is_open = can_have_room(eltype(M)) && !Primitives.can_specialize(n)
    is_open || return Core.memorynew(M, static(n, "the size of an array"))
    Primitives.ask_room(n, "the size of an array")
    n >= 0 || throw(ArgumentError("invalid GenericMemory size: the number of elements is negative"))
    return roomy_memory(eltype(M), n)
end

function open_array(A::Type{Array{T,N}}, dims::Dims{N})::A where {T,N}
    Primitives.ask_room(prod(dims), "the size of an array")
    N > 1 && require_capacity(prod(Float64, dims) < typemax(Int))
    Primitives.pools_arrays() && return pooled_array(A, dims)
    return instance(A, memoryref(roomy_memory(T, prod(dims))), dims)
end

"Make the length of a Memory `n`, in place. `cause` is the run-time number that calls for it."
function resize_memory!(memory::Memory, n::Int, cause::Int = n)::Nothing
    is_pooled(memory) && return resize_column!(Primitives.home(memory), n)
    Primitives.has_room(memory) || Primitives.ask_room(cause, "the length of a growing collection", memory)
    require_capacity(n <= Primitives.capacity(memory))
    Primitives.set_length!(memory, n)
    return nothing
end
