# Zygote pushes a closure on a Vector each time a block of code runs, so under a run-time branch the closure's position
# would be a run-time value too. Here each push has a position of its own on every path, which stays empty on the paths
# that skip it.

struct Empty end

"No code is under more run-time branches than this, unless each iteration of a loop adds one."
const MOST_BRANCHES = 32

# Within a rolled loop, this makes the evaluator unroll it, which is all that a loop with a static count needs.
function refuse_loop()
    return refuse("Zygote's gradient of a loop whose number of iterations is known only at run time",
                  "Zygote keeps a closure for each iteration. Use `Offload.gradient`, which differentiates any loop.")
end

@rule function Zygote._push!(tape::Vector{Any}, item::Any)
    # The type of a gradient depends on the branches taken, so each flag in a model would double the types to allow for.
    Primitives.fix_flags(tape)
    is_static(length(tape)) && Primitives.branches(tape) <= MOST_BRANCHES || refuse_loop()
    unconditionally(() -> push!(tape, Empty()))
    @inbounds tape[end] = item
    return nothing
end

@rule Zygote (::Type{Zygote.Stack})(tape::Vector{Any}) = original(Zygote.Stack, copy(tape))

"The last position up to `i` that is not empty on all the paths that come here."
function last_filled(tape::Vector{Any}, i::Int)::Int
    while i > 0 && is_static(@inbounds tape[i] isa Empty) && @inbounds tape[i] isa Empty
        i -= 1
    end
    return i
end

@rule Zygote function (::typeof(pop!))(stack::Zygote.Stack{Any})
    is_static(stack.idx) || refuse_loop()
    tape = stack.data
    i = last_filled(tape, stack.idx)
    item = tape[i]
    is_static(item isa Empty) || last_filled(tape, i - 1) == 0 || refuse_loop()
    item isa Empty && throw(ArgumentError("Zygote's tape is empty"))
    tape[i] = Empty()
    unconditionally(() -> stack.idx = last_filled(tape, stack.idx))
    return item
end
