# For `map`, `sum` or a broadcast of a function that has no rule, Zygote keeps an array of pullbacks. Those refer to its
# context, so the array would be unrolled. A pullback that calls the function again can be plain data.

"A context under which a call's pullback holds only the function and its arguments."
struct Recomputing <: Zygote.AContext end

@rule function Zygote._pullback(::Recomputing, call::Any...)
    again(dy::Any) = last(Zygote._pullback(Zygote.Context(), call...))(dy)
    return first(Zygote._pullback(Zygote.Context(), call...)), again
end

function is_dense(calls::Any)::Bool
    return calls isa Broadcast.Broadcasted{<:Broadcast.DefaultArrayStyle} && ndims(calls) > 0 && length(calls) > 0
end

"`Recomputing()` if `f.(args...)` is a pure function of plain data, and otherwise `context`."
function context_for(context::Zygote.Context{false}, f::Any, args::Any...)
    isbits(f) && all(x -> x isa Union{Number,AbstractArray} && isbitstype(eltype(x)), args) || return context
    calls = Broadcast.instantiate(Broadcast.Broadcasted(f, args))
    is_dense(calls) || return context
    return isempty(Rules.result_types(I -> @inbounds(calls[I]), axes(calls))) ? context : Recomputing()
end

@rule function Zygote.∇map(context::Zygote.Context{false}, f::Any, arrays::AbstractArray...)
    chosen = allequal(axes, arrays) ? context_for(context, f, arrays...) : context
    return original(Zygote.∇map, chosen, f, arrays...)
end

@rule function Zygote._broadcast_generic(context::Zygote.Context{false}, f::Any, args::Any...)
    return original(Zygote._broadcast_generic, context_for(context, f, args...), f, args...)
end

# Inference, which would give the element type, knows nothing of the rule for `_pullback`.
@rule function Zygote._broadcast(f::Any, args::Any...)
    calls = Broadcast.instantiate(Broadcast.broadcasted(f, args...))
    call(I::CartesianIndex) = @inbounds calls[I]
    types = is_dense(calls) ? Rules.result_types(call, axes(calls)) : ()
    Rules.can_widen(types, axes(calls)) || return Broadcast.materialize(calls)
    return Rules.tabulate_widening(call, T -> similar(calls, T), axes(calls), types)
end

Offload.@rule function Zygote.rrule(
    config::ZygoteRuleConfig{Zygote.Context{false}}, ::typeof(sum), f::Any, x::Array; keywords...,
)
    chosen = ZygoteRuleConfig(context_for(config.context, f, x))
    return Offload.original(Zygote.rrule, chosen, sum, f, x; keywords...)
end
