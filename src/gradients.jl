# Differentiation and batching, as users call them. On the host each compiles and caches; in compiled code it is
# part of that code.

compiled(f::Function, @nospecialize(args::Any...)) = run_cached(call_vector(f, (;), args), Options())
Rules.@rule Offload.compiled(f::Function, args::Any...) = f(args...)

# A vector's elements would be data, not part of the signature.
as_positions(wrt::Any) = wrt isa AbstractVector ? Tuple(wrt) : wrt

"""
    Offload.gradient(f, args...; wrt)

The gradient of the real number `f(args...)`, as a tuple with an entry for each argument. `wrt` is a position or
several; the other arguments get `nothing`.

An array's gradient is an array and a struct's a `NamedTuple`, and what holds no floats gets `nothing`. It is taken at
the arguments' values on entry, and whatever `f` changes is changed once.

```julia
Offload.gradient((w, x) -> sum(abs2, w .* x), [1.0, 2.0], 3.0)  # ([18.0, 36.0], 30.0)
```
"""
gradient(f::Any, args::Any...; wrt::Any = nothing) = compiled(Derivatives.gradient, f, args, as_positions(wrt))

"""
    Offload.value_and_gradient(f, args...; wrt)

`(f(args...), gradients)`, with the gradients of [`Offload.gradient`](@ref). If `f` returns a tuple, its first item is
what is differentiated.
"""
function value_and_gradient(f::Any, args::Any...; wrt::Any = nothing)
    return compiled(Derivatives.value_and_gradient, f, args, as_positions(wrt))
end

"""
    Offload.vjp(f, args::Tuple, cotangent)

`(f(args...), gradients)`: the gradients of the inner product of the result with `cotangent`, which has the form of a
gradient with respect to that result.
"""
vjp(f::Any, args::Tuple, cotangent::Any) = compiled(Derivatives.vjp, f, args, cotangent)

"""
    Offload.jvp(f, args::Tuple, tangents::Tuple)

`(f(args...), tangent)`: the derivative of the result as the arguments move along `tangents`, which have the form of
gradients. `nothing` stands for zero.
"""
jvp(f::Any, args::Tuple, tangents::Tuple) = compiled(Derivatives.jvp, f, args, tangents)

"""
    Offload.jacobian(f, x)

The `length(f(x))` by `length(x)` matrix of the derivatives of one array of reals with respect to another.
"""
jacobian(f::Any, x::Any) = compiled(Derivatives.jacobian, f, x)

"""
    Offload.hessian(f, x)

The `length(x)` by `length(x)` matrix of the second derivatives of the real number `f(x)`.
"""
hessian(f::Any, x::Any) = compiled(Derivatives.hessian, f, x)

"""
    Offload.batch(f, args...; dims)

`stack(map(f, slices...))` as whole-array operations. The slices are along `dims`, by default each argument's last
dimension; those of a vector are its elements. `dims` may be a tuple with an entry for each argument, where `nothing`
gives that argument whole to every call.

```julia
Offload.batch(x -> x ./ sum(x), [1.0 2.0; 3.0 2.0])  # [0.25 0.5; 0.75 0.5]
```
"""
batch(f::Any, args::Any...; dims::Any = nothing) = compiled(Derivatives.batch, f, args, dims)

"""
    Offload.stop_gradient(x)

A deep copy of `x` whose derivative is zero.
"""
stop_gradient(x::Any) = deepcopy(x)
Rules.@rule Offload.stop_gradient(x::Any) = Primitives.stop_gradient(x)

"""
    Offload.checkpoint(f, args...)

`f(args...)`. In reverse mode, what it computes on the way is not kept for the backward pass, but computed again there.
"""
checkpoint(f::Any, args::Any...) = f(args...)

Rules.@rule function Offload.checkpoint(f::Any, args::Any...)
    return Primitives.order() == 0 ? f(args...) : Primitives.checkpoint(() -> f(args...))
end

"""
    Offload.custom_gradient(f, pullback, args...)

`y = f(args...)`, with the derivative that `pullback(dy, y, args...)` states: it gets the gradient with respect to `y`,
and returns a tuple of those with respect to `args`. Forward mode and higher derivatives are derived from that. Neither
function may change an object that it did not make.

```julia
softplus(x) = Offload.custom_gradient(x -> log1p(exp(x)), (dy, y, x) -> (dy / (1 + exp(-x)),), x)
```
"""
custom_gradient(f::Any, pullback::Any, args::Any...) = f(args...)

Rules.@rule function Offload.custom_gradient(f::Any, pullback::Any, args::Any...)
    return Derivatives.custom_gradient(f, pullback, args)
end
