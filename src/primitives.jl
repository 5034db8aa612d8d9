"""
The operations that the evaluator itself implements, in `core/eval/primitives`. Rules are written with them.
They have a meaning only in code that is being compiled.
"""
module Primitives

# Inference must not see that it throws: `map` asks for the type of its results, and would leave out a primitive's.
uncompiled() = Base.inferencebarrier(error)("Offload's primitives can be called only by code that is being compiled")

"""
Call `f(i...)` for each index within `dims`, all at once, and return true. If the calls may depend on each other, or
`dims` is not static, do nothing and return false.
"""
in_lanes(f::Any, dims::Dims) = uncompiled()

"The types that those calls can return, if they are independent and return plain data; otherwise `()`. Has no effect."
lane_types(f::Any, dims::Dims) = uncompiled()

"The IR's scalar function of that name."
apply(name::Symbol, operands::Number...) = uncompiled()

"Whether `x` is known in full at compile time."
is_static(x::Any) = uncompiled()

"`x`, made static by specialising on the inputs that it depends on. If that fails, the refusal calls it `role`."
static(x::Any, role::String) = uncompiled()

"Whether `x` is a mutable object that was there before the compiled function ran."
is_input(x::Any) = uncompiled()

"How many run-time Bools decide whether this code runs: in all, or `since` a mutable object was made."
branches(since::Any...) = uncompiled()

"Make those of them that are inputs part of the signature."
fix_flags(since::Any...) = uncompiled()

"`f()` on every path, even those that do not come here. It is for bookkeeping that they cannot see, and must not throw."
unconditionally(f::Any) = uncompiled()

"""
`f()`, which stores more than the method that it stands for, by putting back what it has read. Of the caller's arrays
that it stores to, only the bytes that change are then written, since the others may be another thread's.
"""
rewriting(f::Any) = uncompiled()

"""
`use(i)`, where `i` is the position in `table` of the entry whose key is `=== key`, or else of one that is not in use,
or else 0. An entry has `width` slots: the first holds its key, and the last is assigned if it is in use.
"""
with_entry(use::Any, table::Memory{Any}, width::Int, key::Any) = uncompiled()

"A static number that `n` never exceeds."
upper_bound(n::Int) = uncompiled()

"Whether the size of some input is left open; see `Offload.varying`."
has_varying_inputs() = uncompiled()

"Whether `dims` are the same in every iteration of the loops and maps around this code."
is_invariant(dims::Dims) = uncompiled()

"""
The offset from the first element of an Array of size `dims` to the one at `index`, which must be within it; or
`nothing` outside `in_lanes`. An access at just that offset has static strides; see core/eval/values/padding.h.
"""
offset_in_lane(dims::Dims{N}, index::Dims{N}) where {N} = uncompiled()

"`n ÷ by` if `n` is evidently a product of `by` and other lengths, and otherwise `nothing`. `by` may be 0."
exact_quotient(n::Int, by::Int) = uncompiled()

"Call the method that a rule replaces."
original(f::Any, args::Any...) = uncompiled()

"Call `f(args...)` as one iteration of a tail recursion. In place of calling itself it gives a `Rules.NextIteration`."
iteration(f::Any, args::Any...) = uncompiled()

"The low and the high 64 bits of `x`, as `Int64`s."
halves(x::Union{Int128,UInt128}) = uncompiled()
from_halves(T::Type{<:Union{Int128,UInt128}}, low::Int64, high::Int64) = uncompiled()

"""
What `make()` returns on the host before each run, as an input. `example()`, which has no effects, stands for it now.
The host passes it to `finish`, if that is given, once the run has updated it.
"""
per_call(make::Function, example::Function, finish::Function...) = uncompiled()

"The `T` that `f(args...)` returns: now if `args` are static, and otherwise on the host after the program has run."
deferred(T::Type, f::Any, args::Any...) = uncompiled()

"""
Have the host call `f(stream, args)`, with `args` as they are now, in the order of the log. Returns the log's next
token, which the caller stores in it. That is negative if the call has thrown.
"""
record(log::Base.RefValue{Int}, f::Function, stream::Any, args::Tuple) = uncompiled()

"""
As `record`, for `f(args, lent)`. Returns the next token and the answer, which is plain data of type `T`. `lent` has the
caller's objects within `args` that are not copies; see core/eval/primitives/host_calls.h.
"""
ask(log::Base.RefValue{Int}, T::Type, f::Function, args::Tuple) = uncompiled()

"The log's next token, and the nanoseconds on the wall clock or on the steady one. It may be read again for a gradient."
read_clock(log::Base.RefValue{Int}, is_wall::Bool) = uncompiled()

"`x` with only the types and sizes of the arrays that the program made, for an exception to hold cheaply."
outline(x::Any) = uncompiled()

"Throw the exception of the innermost `catch` again."
rethrow_handled() = uncompiled()

"""
Thrown to end a run that meets a rare case for which the program has no code, or that outgrows its room. No compiled
`catch` takes it. The host drops the run's results, and makes the call again with a program that has what was missing.
The user sees it only where that cannot be done: in a saved program, or when the run has used up arrays on the device.
"""
struct GaveUp <: Exception
    reason::String
end

const OUTGROWN = GaveUp("an array or a recursion has outgrown the room that the program has for it")

function Base.showerror(io::IO, exception::GaveUp)
    remedy = exception === OUTGROWN ? "Call the program with its largest inputs before you save it." :
             "That needs a program that is not a saved one, and that changes no array on the device."
    return print(io, "Offload cannot finish this call, since ", exception.reason, ". ", remedy)
end

"Whether a rule may throw `GaveUp`, which it may not within `thoroughly`."
may_give_up() = uncompiled()
thoroughly(f::Any) = uncompiled()

"Whether the device has Float64 in hardware. The evaluation is repeated for one that has not, if any rule has asked."
has_float64() = uncompiled()

"Evaluate the whole program `thoroughly`, since it has an effect that can be neither repeated nor put off."
never_give_up() = uncompiled()

# Memory whose length has no static bound; see core/eval/heap/room.h.

"Whether `static(n, role)` would succeed, and is better than room."
can_specialize(n::Int) = uncompiled()

"Say that only room will do, because `n` is not static. It returns only if that is for a new array."
ask_room(n::Int, role::String, growing::Memory...) = uncompiled()

"A new `M` of plain data that has room, and `n` elements for now. Its capacity is for the caller to check."
roomy_memory(M::Type{<:Memory}, n::Int) = uncompiled()

has_room(memory::Memory) = uncompiled()
capacity(memory::Memory) = uncompiled()
set_length!(memory::Memory, n::Int) = uncompiled()

"Whether no program can have more room than this one."
is_last_room() = uncompiled()

# Objects that move into pools; see core/eval/heap/homes.h.

"The `Rules.Pool` that objects of type `T` move into."
pool(T::Type) = uncompiled()

"Whether an array of run-time size is to be made in its pool."
pools_arrays() = uncompiled()

"The `Rules.Home` of a mutable object or the `Rules.Column` of a Memory, or `nothing` if it has not moved."
home(object::Any) = uncompiled()
set_home!(object::Any, home::Any) = uncompiled()

"The `T` that is at a home."
stand_for(T::Type, home::Any) = uncompiled()

"""
An object of the mutable type `T` whose every field is `state`, whatever the fields' types. It stands for one that wraps
a C library's memory. Rules must keep all of `T`'s own code from its fields, and `state` must hold an `unavailable`.
"""
disguise(T::Type, state::Any) = uncompiled()

"Stop the compilation with a `CompileError`."
refuse(construct::String, hint::String) = uncompiled()

"An `Int` that stands for one which cannot be had. It is refused only if an outcome of the call depends on it."
unavailable(construct::String, hint::String) = uncompiled()

"As `refuse`, at the end of the method that `f(args...)` calls."
refuse_call(construct::String, hint::String, f::Any, args::Any...) = uncompiled()

"Copy `n` elements, which may overlap their destination."
copy_elements!(destination::MemoryRef{T}, source::MemoryRef{T}, n::Int) where {T} = uncompiled()

"A new `M` of `n` elements, which can only be of the plain data types `members`."
mixed_memory(M::Type{<:Memory}, n::Int, members::Tuple) = uncompiled()

"A number that two mutable objects share only if they are the same one. It does not outlast an iteration of a loop."
storage_id(object::Any) = uncompiled()

"Fill `y` with `x` reduced, by the IR function `name`, over the dimensions in which their sizes differ."
reduce!(y::Array{T}, name::Symbol, x::Array{T}) where {T} = uncompiled()

"Fold each of `values` into `y` at its position, by the IR function `name`. Positions outside `y` are skipped."
scatter_reduce!(y::Vector{T}, name::Symbol, positions::Array{Int}, values::Array{T}) where {T} = uncompiled()

"""
Fill `y` with the IR's op of that name, applied to `operands`. `attributes` are in the order of core/ir/ops.h, with a
Symbol for a function and a type for an element type.
"""
op!(y::Array, name::Symbol, attributes::Tuple, operands::Array...) = uncompiled()

"Fill `y` with the numbers of `x` in their order, where one has complex elements and the other their parts."
recast!(y::Array, x::Array) = uncompiled()

"Fill `results` with those of a library's routine; see Routine in core/ir/ops.h, and `Rules.routine`."
function routine!(results::Tuple, name::Symbol, letters::String, adjoint::String, is_complex::Bool, operands::Array...)
    return uncompiled()
end

"""
Fill `y` with what a movement of core/support/movement.h gives this one of so many `hosts`. `token` holds the next
token, and must be the same in all calls. `to` and `from` are ranks, or -1.
"""
collective!(y::Array, token::Base.RefValue{Int}, movement::Int, hosts::Int, to::Int, from::Int, x::Array) = uncompiled()

"""
`allocate(A, dims)`, filled with `f(k)` for each `k` in `1:n`, which is an Array of plain data of type `A` and size
`dims`. If `in_lanes` could not make those calls, do nothing and return `nothing`.
"""
stack_lanes(f::Any, n::Int, allocate::Any) = uncompiled()

"Fill the `chunks` of a `BitArray`."
pack_bits!(chunks::Vector{UInt64}, bits::Array{Bool}) = uncompiled()

"Bit `i` of the `chunks` of a `BitArray`."
read_bit(chunks::Vector{UInt64}, i::Int) = uncompiled()

# Tasks.

"`f()`, within which `running_task()` is `task`. Outside all such calls that is `nothing`."
as_task(f::Any, task::Any) = uncompiled()
running_task() = uncompiled()

"`f()`, with the promise that the first loop it enters has independent iterations, unless one of them `synchronize`s."
independently(f::Any) = uncompiled()
synchronize() = uncompiled()

"`f()`; or, if any path through that reaches `abandon()`, `g()` in its place."
either(f::Any, g::Any) = uncompiled()
abandon() = uncompiled()

"""
A `T`, which must be an opaque type, that only rules can look into. If the host needs it, it calls `make(state)`.
`state_of` gives `nothing` for a real `T`.
"""
placeholder(T::Type, make::Function, state::Any) = uncompiled()
state_of(x::Any) = uncompiled()

# Differentiation. A *shadow* of a value is a deep copy of it with a derivative in place of each float.

"`(f(args...), inputs, outputs)`: the last two are copies of `args` and of the result, to take derivatives between."
trace(f::Any, args::Tuple) = uncompiled()

"The shadow of `inputs` that holds the gradient of `number`."
pull_back(number::AbstractFloat, inputs::Tuple) = uncompiled()

"The shadow of `outputs` that holds their derivatives along the gradient of `number` with respect to `inputs`."
push_forward(number::AbstractFloat, inputs::Tuple, outputs::Any) = uncompiled()

"A copy of `y` whose gradient, the shadow `dy`, adds to that of `x` the gradient of `pair(x, pullback(dy))`."
attach(y::Any, x::Tuple, pullback::Any, pair::Any) = uncompiled()

"`x`. What follows from it is differentiated as if it were `neighbour`."
nearby(x::T, neighbour::T) where {T<:AbstractFloat} = uncompiled()

"`x` with no derivative. Only the objects that reach floats are copied."
detach(x::Any) = uncompiled()

"`f()`, after which the older objects that it changed have no derivative."
detach_changes(f::Any) = uncompiled()

"`f(stop_gradient(args)...)`, which is refused if it changes an object that it did not make."
call_on_constants(f::Any, args::Tuple) = uncompiled()

"`f()`, whose pullback computes again what it needs."
checkpoint(f::Any) = uncompiled()

"How many differentiations are waiting for the result of this code."
order() = uncompiled()
at_order(f::Any, order::Int) = uncompiled()

"""
`test`, which says that `subjects` are a special case. It is false while the general case of a call into LinearAlgebra
is evaluated for its derivative; see core/eval/control/shortcuts.h.
"""
shortcut(test::Bool, subjects::Any...) = uncompiled()

# Deep copies: as it is, with no derivative, and with each float zero.
copied(x::Any) = uncompiled()
stop_gradient(x::Any) = uncompiled()
zeroed(x::Any) = uncompiled()

"Set the floats in the fields of a mutable object to zero, but not those of the objects that it refers to."
clear!(object::Any) = uncompiled()

end
