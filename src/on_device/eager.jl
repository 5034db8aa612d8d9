# Operations that the host hands to the device one at a time.

"What is compiled for an operation. Its cache is apart from that of `offload(f)`, and never warns of many sizes."
function operate(f::Any, args::Any...; keywords...)
    return haskey(keywords, :dims) ? f(args...; keywords..., dims = fixed(keywords[:dims])) : f(args...; keywords...)
end

"`x`, as part of the signature. A result whose size is known only at run time could not stay on the device."
fixed(x::Any) = x
Rules.@rule Offload.fixed(x::Any) = Primitives.static(x, "a size")

const EAGER = Options()

"`f(args...)` on the device, for a function that is given an `OnDevice` on the host."
function eagerly(@nospecialize(f::Any), @nospecialize(args::Any...); keywords...)
    return run_offloaded(call_vector(operate, values(keywords), (f, args...)), EAGER)
end

"""
    @eager f(arguments...)

Define a method, or a block of them, that runs on the device. Each takes any keywords. One argument of each has to be a
kind of `OnDevice`.
"""
macro eager(given::Expr)
    calls = Meta.isexpr(given, :block) ? Base.remove_linenums!(given).args : [given]
    return esc(Expr(:block, (eager_method(call, __source__) for call in calls)...))
end

function eager_method(call::Expr, line::LineNumberNode)::Expr
    call, variables... = Meta.isexpr(call, :where) ? call.args : [call]
    f, declared... = call.args
    body = Expr(:block, line, :($eagerly($f, $(map(argument_of, declared)...); keywords...)))
    return Expr(:(=), Expr(:where, :($f($(declared...); keywords...)), variables...), body)
end

argument_of(declared::Expr) = Meta.isexpr(declared, :...) ? :($(argument_of(declared.args[1]))...) : declared.args[1]

"A range whose length is part of a signature while its start is not, so that one executable takes every batch."
struct Batch
    first::Int
    length::Int
end

"An index in the form that an executable can take many values of."
loosened(index::Any) = index
loosened(range::UnitRange{Int}) = Batch(first(range), length(range))
loosened(index::SubArray{Int,1,<:Array}) = collect(index)

restored(index::Any) = index
restored(batch::Batch) = range(batch.first; length = fixed(batch.length))

with_indices(f::Any, leading::Tuple, indices::Tuple) = f(leading..., map(restored, indices)...)

"`f(leading..., indices...)` on the device."
eagerly_at(f::Any, leading::Tuple, indices::Tuple) = eagerly(with_indices, f, leading, map(loosened, indices))
