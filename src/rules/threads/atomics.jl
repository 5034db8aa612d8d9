# Atomic operations. Nothing else runs between the steps of a task, so on the program's own objects they are plain ones.

"""
Set `x` to `update(old, args...)`, and return `old`. Other threads may be using one of the caller's, so for that the
host makes the call `f(x, args...)` itself.
"""
function update_atomic!(update::Any, f::Function, x::Threads.Atomic{T}, args::T...)::T where {T}
    Primitives.synchronize()
    Primitives.is_input(x) && return perform(T, f, x, args...)
    old = x.value
    x.value = update(old, args...)
    return old
end

"A task that looks at the caller's `x` may be waiting for its parent to change that, unless the parent is waiting too."
function check_not_polled(x::Threads.Atomic)::Nothing
    state = Primitives.running_task()
    return state === nothing || state.is_worker || !Primitives.is_input(x) ? nothing : refuse_waiting()
end

function load_atomic(x::Threads.Atomic{T})::T where {T}
    check_not_polled(x)
    Primitives.synchronize()
    return Primitives.is_input(x) ? ask(T, getindex, x) : x.value
end

@rule Base.getindex(x::Threads.Atomic) = load_atomic(x)
@rule Base.setindex!(x::Threads.Atomic{T}, value::T) where {T} = (Threads.atomic_xchg!(x, value); nothing)

@rule function Threads.atomic_cas!(x::Threads.Atomic{T}, expected::T, value::T) where {T}
    check_not_polled(x)
    return update_atomic!((old, _, _) -> ifelse(old === expected, value, old), Threads.atomic_cas!, x, expected, value)
end

for (name, update) in pairs((; xchg = (_, new) -> new, add = +, sub = -, and = &, or = |, xor, nand, max, min))
    f = Symbol(:atomic_, name, :!)
    @eval @rule Threads.$f(x::Threads.Atomic{T}, value::T) where {T} = update_atomic!($update, Threads.$f, x, value)
end

@rule Threads.atomic_fence() = Primitives.synchronize()

# The updates of an `@atomic` field.

"The value of a field that is about to be updated."
function atomic_field(x::Any, name::Symbol)
    Primitives.is_input(x) && refuse("an atomic update of a field that other threads may be using",
                                     "Make the object within the compiled function, or use a `Threads.Atomic`.")
    Primitives.synchronize()
    return getfield(x, name)
end

@rule function Base.modifyproperty!(x::Any, name::Symbol, op::Any, value::Any, order::Symbol)
    old = atomic_field(x, name)
    return Pair{fieldtype(typeof(x), name),fieldtype(typeof(x), name)}(old, setfield!(x, name, op(old, value), order))
end

@rule function Base.swapproperty!(x::Any, name::Symbol, value::Any, order::Symbol)
    old = atomic_field(x, name)
    setproperty!(x, name, value, order)
    return old
end

@rule function Base.replaceproperty!(x::Any, name::Symbol, expected::Any, value::Any, order::Symbol, ::Symbol)
    T = fieldtype(typeof(x), name)
    old, new = atomic_field(x, name), convert(T, value)
    old === expected && setfield!(x, name, new, order)
    return @NamedTuple{old::T, success::Bool}((old, old === expected))
end
