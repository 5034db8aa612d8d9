# Calls that Julia makes while the program waits, in order with what the program prints.

using ..Offload: Answerer

"The `T` that `f(args...)` gives on the host. If the program has to run again, the question is asked again."
function ask(::Type{T}, f::Any, args::Any...)::T where {T}
    log = Primitives.per_call(new_log, example_log)
    log[], answer = Primitives.ask(log, T, Answerer{T}(), (f, args...))
    log[] < 0 && throw(EffectFailed())
    return answer
end

"The same for a call that has an effect, and so is made just once."
function perform(::Type{T}, f::Any, args::Any...)::T where {T}
    Primitives.never_give_up()
    return ask(T, f, args...)
end

has_floats(T::Type)::Bool = T <: AbstractFloat || any(has_floats, fieldtypes(T))

@rule function Offload.call_returning(::Type{T}, f::Any, args::Any...) where {T}
    isbitstype(T) || refuse("`Offload.in_julia` for a result that is not plain data",
                            "Return numbers, or a tuple or an immutable struct of them.")
    if Primitives.order() > 0 && has_floats(T)
        refuse("the derivative of a call back to Julia", "Make the call outside the function that is differentiated.")
    end
    return perform(T, f, args...)
end

@rule Base.GC.gc(full::Bool) = perform(Nothing, GC.gc, full)

# What progress bars are made of.

@rule Base.write(stream::Console, x::Union{Text,UInt8}) = perform(Int, write, stream, x)
@rule Base.displaysize(stream::Console) = ask(Tuple{Int,Int}, displaysize, stream)

print_styled(stream::IO, style::NamedTuple, parts::Any...)::Nothing = printstyled(stream, parts...; style...)

@rule Base.printstyled(stream::Console, parts::Any...) = later(printstyled, stream, parts...)

@rule Base function (::typeof(Core.kwcall))(style::NamedTuple, ::typeof(printstyled), stream::Console, parts::Any...)
    return later(print_styled, stream, style, parts...)
end
