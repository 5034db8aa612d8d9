"""
    rule(::Val{owner}, f, args...)

The replacement for `f(args...)`. Julia's ordinary lookup comes first, and this applies only if the method that it finds
belongs to the package `owner`, so a rule never hides a method of the user's.
"""
function rule end

"As [`rule`](@ref), while something is being differentiated. See `Derivatives.@derivative`."
function derivative_rule end

"""
    derivative_owner(signature, owner)

The first argument of the `derivative_rule` to look for in a call of that `signature`, whose `rule` would get `owner`.
It runs natively. A package extension adds a method, to take over the calls that it has a derivative for.
"""
derivative_owner(@nospecialize(signature::Any), @nospecialize(owner::Any)) = owner

"""
    fixes_options(::Val{package})

Has a method for each package in whose structs the integer and `Bool` fields are part of the signature.
"""
function fixes_options end

"""
    options_of(::Type)

The names of the fields that are part of the signature, for a type whose package does not fix all its options.
"""
function options_of end

"""
    folds(::Val{owner}, f, args...)

Has a method for each call that runs natively if its arguments are static and Julia finds a method of `owner`'s for it.
Such a call must have no effects.
"""
function folds end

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
    @folds Owner f g(::T, ::Any...)

Declare that these functions or constructors [`folds`](@ref): for any arguments, or for those given.
"""
macro folds(owner::Symbol, calls::Union{Symbol,Expr}...)
    definitions = map(calls) do call
        f, arguments... = Meta.isexpr(call, :call) ? call.args : (call, :(::Any...))
        :($(@__MODULE__).folds(::Val{$owner}, ::Core.Typeof($f), $(arguments...)) = true)
    end
    return esc(Expr(:block, definitions...))
end
