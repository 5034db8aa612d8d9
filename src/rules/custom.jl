# The rules that users define. They are methods of `Rules.rule` too, and come before Offload's own.

"""
    Offload.@rule f(x::T, ...) = ...
    Offload.@rule function f(x::T, ...) ... end

Compile this definition in place of `f`, for the calls that match it. Native Julia is not affected, so the two should
give the same answers. This is how to compile a method that reaches C:

```julia
c_hypot(x, y) = @ccall hypot(x::Cdouble, y::Cdouble)::Cdouble
Offload.@rule c_hypot(x::Float64, y::Float64) = hypot(x, y)
```

`f` may be a function of any package, a constructor, or a callable object, as in `(layer::Dense)(x)`. The signature may
have `where`, optional arguments and keywords. [`Offload.original`](@ref) calls what the rule replaces.

A rule covers every method that `f`'s own package defines. It gives way to another package's method only if that has
a more specific signature than the rule's.
"""
macro rule(definition::Any)
    call = signature_call(definition)
    if call === nothing
        given = Base.remove_linenums!(definition)
        throw(ArgumentError("@rule needs a method definition, as in `@rule f(x) = 2x`, but was given `$given`"))
    end
    callee = popfirst!(call.args)
    self = Meta.isexpr(callee, :(::)) ? callee :
           Meta.isexpr(callee, :curly) ? :(::$Type{$callee}) : :(::$callable_type($callee))
    after_keywords = !isempty(call.args) && Meta.isexpr(call.args[1], :parameters) ? 1 : 0
    splice!(call.args, (after_keywords + 1):after_keywords, (:(::$Custom), self))
    pushfirst!(call.args, :($Rules.rule))
    return esc(:($definition; nothing))
end

"The `f(args...)` at the head of a method's definition, or `nothing` if this is not one."
function signature_call(definition::Any)::Union{Expr,Nothing}
    Meta.isexpr(definition, (:function, :(=)), 2) || return nothing
    signature = definition.args[1]
    while Meta.isexpr(signature, (:where, :(::)))
        signature = signature.args[1]
    end
    return Meta.isexpr(signature, :call) ? signature : nothing
end

function callable_type(@nospecialize(f::Any))::Type
    f isa Core.Builtin && throw(ArgumentError("`$f` is built into Julia and has no methods for a rule to replace"))
    return Core.Typeof(f)
end

"The first argument of a user's rule."
struct Custom end

"The first argument of the rule that hands a call's keywords on to a user's."
struct CustomKeywords end

function Rules.rule(::CustomKeywords, ::typeof(Core.kwcall), keywords::NamedTuple, f::Any, args::Any...)
    return Rules.rule(Custom(), f, args...; keywords...)
end

"The first argument of the user's rule that covers a call, or `nothing`."
function custom_owner(@nospecialize(signature::DataType))::Union{Custom,CustomKeywords,Nothing}
    types = signature.parameters
    if length(types) >= 3 && types[1] === typeof(Core.kwcall)
        with_keywords = Tuple{types[1],types[2],typeof(Rules.rule),Custom,types[3:end]...}
        takes_keywords = find_method(with_keywords, nothing) !== nothing
        return takes_keywords && custom_owner(Tuple{types[3:end]...}) !== nothing ? CustomKeywords() : nothing
    end
    rule = find_method(Tuple{typeof(Rules.rule),Custom,types...}, nothing)
    found = rule === nothing ? nothing : find_method(signature, nothing)
    return found !== nothing && covers(rule[1], found[1], types[1]) ? Custom() : nothing
end

# A package that extends someone else's function to its own types knows better than a rule that never heard of them.
function covers(rule::Method, method::Method, @nospecialize(callee::Type))::Bool
    named = Base.unwrap_unionall(Base.isType(callee) ? callee.parameters[1] : callee)
    named isa DataType && owner_of(method.module) === owner_of(parentmodule(named)) && return true
    declared = Base.rewrap_unionall(Tuple{Base.unwrap_unionall(rule.sig).parameters[3:end]...}, rule.sig)
    return declared <: method.sig || !Base.morespecific(method.sig, declared)
end

"""
    Offload.original(f, args...; kwargs...)

Call `f` as if no [`@rule`](@ref) covered this call. Calls that `f` makes in turn are still covered.

```julia
Offload.@rule fast_sum(x::AbstractVector) = x isa Vector ? sum(x) : Offload.original(fast_sum, x)
```
"""
original(f::Any, args::Any...; kwargs...) = f(args...; kwargs...)

Rules.@rule Offload.original(f::Any, args::Any...) = without_custom_rule(f, args...)

Rules.@rule Offload function (::typeof(Core.kwcall))(keywords::NamedTuple, ::typeof(original), f::Any, args::Any...)
    return isempty(keywords) ? without_custom_rule(f, args...) : without_custom_rule(Core.kwcall, keywords, f, args...)
end

# Offload's own rules still apply: without them, the method may reach C or give a wrong derivative.
without_custom_rule(call::Any...) = by_first_of((Rules.rule,), call...)

Derivatives.@derivative function Offload.without_custom_rule(call::Any...)
    return by_first_of((Rules.derivative_rule, Rules.rule), call...)
end

"Make a call by the first of these `kinds` of rule that covers it, or else by its method."
by_first_of(::Tuple{}, call::Any...) = Primitives.original(call...)

function by_first_of(kinds::Tuple, call::Any...)
    owner = builtin_owner(kinds[1], Tuple{map(Core.Typeof, call)...})
    return owner === nothing ? by_first_of(Base.tail(kinds), call...) : kinds[1](owner, call...)
end

"The first argument of Offload's own rule of that `kind` for a call, or `nothing`."
function builtin_owner(@nospecialize(kind::Function), @nospecialize(signature::DataType))::Union{Val,Nothing}
    found = find_method(signature, nothing)
    found === nothing && return nothing
    owner = Core.apply_type(Val, owner_of(found[1].module))
    rule = find_method(Tuple{typeof(kind),owner,signature.parameters...}, nothing)
    return rule === nothing ? nothing : owner.instance
end

Rules.@folds Offload builtin_owner
