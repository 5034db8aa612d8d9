# Calls from a running program back to Julia, on the host. rules/effects/calls.jl has the other side.

"""
    Offload.in_julia(f, args...; returns = Nothing)

Call `f(args...)` in Julia, even from within a compiled function, which waits for it. So a callback or a progress bar
that cannot be compiled need not split a solver. It takes one CPU device.

The result is converted to the type `returns`, which must be plain data. With `Nothing` it is dropped.

`f` may change an object from outside the compiled function, if the compiled code does not use that object. All other
objects reach it as copies, and changing one is an error. `f` must not use a global that the compiled code changes, or
change one that it uses.

```julia
function relax(x, callback)
    for step in 1:100
        x = cos.(x)
        Offload.in_julia(callback, step, x; returns = Bool) && break
    end
    return x
end
```
"""
in_julia(f::Any, args::Any...; returns::Type = Nothing) = call_returning(returns, f, args...)

function call_returning(::Type{T}, f::Any, args::Any...)::T where {T}
    result = f(args...)
    return T === Nothing ? nothing : result
end

"Makes a program's call, given as a function and its arguments. The objects in that are copies, but for those `lent`."
struct Answerer{T} <: Function end

function (::Answerer{T})(@nospecialize(call::Tuple), @nospecialize(lent::Tuple))::T where {T}
    copies = Pair{Any,Any}[]
    each_object(call, IdSet{Any}(lent)) do @nospecialize(x)
        ismutable(x) && !(x isa Opaque) && push!(copies, Pair{Any,Any}(x, contents_of(x)))
        return true
    end
    answer = call_returning(T, call...)
    for (object, before) in copies
        is_unchanged(contents_of(object), before) && continue
        throw(ArgumentError("a function that `Offload.in_julia` called has changed a $(typeof(object)) that the " *
                            "compiled code uses, but it had only a copy. Return the new value from it instead."))
    end
    return answer
end

function is_unchanged(now::AbstractVector, before::AbstractVector)::Bool
    return all(i -> isassigned(now, i) ? isassigned(before, i) && now[i] === before[i] : true, eachindex(now))
end
