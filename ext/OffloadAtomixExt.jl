"""
Atomix's operations on the elements of an array. Tasks run one after another, so they are plain loads and stores.
"""
module OffloadAtomixExt

using Atomix: Atomix, IndexableRef
using Offload: Primitives
using Offload.Rules: @rule

is_callers(x::AbstractArray)::Bool = parent(x) === x ? Primitives.is_input(x) : is_callers(parent(x))

# Outside its own tasks and kernels, a function has no use for them but to share an array with its caller's threads.
function load(ref::IndexableRef)
    if Primitives.running_task() === nothing && is_callers(ref.data)
        Primitives.refuse("an atomic operation on an array that other threads may be using",
                          "Compile the whole threaded loop or kernel launch, or do this outside the compiled function.")
    end
    Primitives.synchronize()
    return @inbounds ref.data[ref.indices...]
end

store!(ref::IndexableRef, value::Any)::Nothing = (@inbounds ref.data[ref.indices...] = value; nothing)

@rule Atomix.get(ref::IndexableRef, ::Atomix.Ordering) = load(ref)
@rule Atomix.set!(ref::IndexableRef, value::Any, ::Atomix.Ordering) = (load(ref); store!(ref, value))

@rule function Atomix.modify!(ref::IndexableRef, op::Any, value::Any, ::Atomix.Ordering)
    old = load(ref)
    new = op(old, Atomix.asstorable(ref, value))
    store!(ref, new)
    return old => new
end

@rule function Atomix.replace!(ref::IndexableRef, expected::Any, value::Any, ::Atomix.Ordering, ::Atomix.Ordering)
    old, expected, value = load(ref), Atomix.asstorable(ref, expected), Atomix.asstorable(ref, value)
    old === expected && store!(ref, value)
    return (; old, success = old === expected)
end

end
