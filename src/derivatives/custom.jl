# Derivatives that are stated, not derived.

"""
`y`, which was computed from constants, as a function of `args` with the given `pullback(dy, y, args...)`.

The pullback is differentiated once less than its function is, so rules may refer to each other, and to `y`.
"""
function with_pullback(pullback::Any, y::Any, args::Tuple)
    order = Primitives.order()
    order == 0 && return y
    return Primitives.at_order(order - 1) do
        known = with_pullback(pullback, y, args)
        Primitives.attach(y, args, shadow -> pullback(derivative(shadow, Cotangent()), known, args...), pair_arguments)
    end
end

pair_arguments(args::Tuple, given::Any) = inner(args, given, Cotangent())

function custom_gradient(f::Any, pullback::Any, args::Tuple)
    Primitives.order() == 0 && return f(args...)
    return with_pullback(Rules.unforked(pullback), Primitives.call_on_constants(Rules.unforked(f), args), args)
end

"`f(args...)`, as it is when nothing is being differentiated, and with no derivative."
constant(f::Any, args::Any...) = Primitives.at_order(() -> f(Primitives.stop_gradient(args)...), 0)

"`f(args...)` with a pullback of Offload's own. `f` captures no floats."
stated(pullback::Any, f::Any, args::Any...) = with_pullback(pullback, constant(f, args...), args)

"`value`, with the derivatives of `model`, which equals it but for rounding."
function differentiated_as(value::Any, model::Any)
    Primitives.order() == 0 && return value
    return with_pullback((dy, _, _) -> (dy,), Primitives.stop_gradient(value), (model,))
end
