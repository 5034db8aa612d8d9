"""
    @derivative Owner.f(args...) = ...

Define a rule that is used only while something is being differentiated, and then before any other. One is needed where
a method gives the right value by steps that would give a wrong derivative, as when it computes with a float's bits.
`Owner` is as in `Rules.@rule`, or `Rules` for a function that rules are written with.
"""
macro derivative(definition::Expr)
    call = Rules.call_of(definition)
    callee = call.args[1]::Expr
    owner = callee.args[1] === :Rules ? Nothing : :(Val{Base.moduleroot($(callee.args[1]))})
    call.args = Any[:($Rules.derivative_rule), :(::$owner), :(::typeof($callee)), call.args[2:end]...]
    return esc(definition)
end
