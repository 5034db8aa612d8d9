"""
    rule(::Val{owner}, f, args...)

The replacement for `f(args...)`. Julia's ordinary lookup comes first, and this applies only if the method that it finds
belongs to the package `owner`, so a rule never hides a method of the user's.
"""
function rule end

"""
    folds(::Val{owner}, typeof(f))

Whether `owner`'s methods of `f` run natively when all their arguments are static. They must have no effects.
"""
folds(::Val, ::Any) = false

"""
    @rule Owner.f(args...) = ...
    @rule Owner function (T::Type{...})(args...) ... end

Define a [`rule`](@ref) for the methods of the package that holds `Owner`. It covers each of them for arguments that
match, even one that is more specific; `original(f, args...)` calls the method that was replaced.
"""
macro rule(definition::Expr)
    callee = call_of(definition).args[1]::Expr
    return esc(as_rule(callee.args[1], :(::typeof($callee)), definition))
end

macro rule(owner::Symbol, definition::Expr)
    return esc(as_rule(owner, call_of(definition).args[1], definition))
end

function call_of(definition::Expr)::Expr
    signature = definition.args[1]::Expr
    return signature.head === :call ? signature : call_of(signature)
end

function as_rule(owner::Union{Symbol,Expr}, callee::Expr, definition::Expr)::Expr
    call = call_of(definition)
    call.args = Any[:($(@__MODULE__).rule), :(::Val{Base.moduleroot($owner)}), callee, call.args[2:end]...]
    return definition
end

"""
    @folds Owner f g...

Declare that [`folds`](@ref) holds for these functions or constructors.
"""
macro folds(owner::Symbol, functions::Union{Symbol,Expr}...)
    definitions = [:($(@__MODULE__).folds(::Val{$owner}, ::Type{Core.Typeof($f)}) = true) for f in functions]
    return esc(Expr(:block, definitions...))
end
