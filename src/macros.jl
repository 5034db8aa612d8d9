# The macros that take a call.

"The parts of a macro's arguments: its options, and the function, keywords and arguments of the call that follows them."
function parse_call(name::String, expressions::Tuple)::NamedTuple
    usage = "$name takes a function call, after any options, as in `$name kernels=false f(x; k = 1)`"
    isempty(expressions) && throw(ArgumentError(usage))
    options..., call = expressions
    all(option -> Meta.isexpr(option, :(=)), options) || throw(ArgumentError(usage))
    if Meta.isexpr(call, :do)
        call, block = copy(call.args[1]), call.args[2]
        insert!(call.args, Meta.isexpr(get(call.args, 2, nothing), :parameters) ? 3 : 2, block)
    end
    is_dotted(call) && (call = fuse(call))
    Meta.isexpr(call, :call) || throw(ArgumentError(usage))
    keywords, arguments = Any[], Any[]
    for argument in call.args[2:end]
        if Meta.isexpr(argument, :parameters)
            append!(keywords, argument.args)
        else
            push!(Meta.isexpr(argument, :kw) ? keywords : arguments, argument)
        end
    end
    return (; options = [Expr(:kw, option.args...) for option in options], f = call.args[1], keywords, arguments)
end

function is_dotted(expression::Any)::Bool
    Meta.isexpr(expression, :., 2) && return Meta.isexpr(expression.args[2], :tuple)
    Meta.isexpr(expression, :call) || return false
    callee = expression.args[1]
    return callee isa Symbol && callee !== :.. && startswith(string(callee), ".")
end

"A dotted expression as one call of an anonymous function, whose arguments are the parts that have no dots."
function fuse(expression::Expr)::Expr
    parameters, arguments = Symbol[], Any[]
    function extract(part::Any)
        part isa Number && return part  # `x .^ 2` is not `x .^ n`
        Meta.isexpr(part, :...) && return Expr(:..., extract(part.args[1]))
        Meta.isexpr(part, (:kw, :parameters)) && return part
        if is_dotted(part)
            part.head === :call && return Expr(:call, part.args[1], map(extract, part.args[2:end])...)
            return Expr(:., extract(part.args[1]), Expr(:tuple, map(extract, part.args[2].args)...))
        end
        push!(arguments, part)
        return last(push!(parameters, gensym()))
    end
    body = extract(expression)
    return Expr(:call, Expr(:->, Expr(:tuple, parameters...), body), arguments...)
end

"""
    @offload f(args...; kwargs...)
    @offload kernels=false f(args...)

Run a call, or a dotted expression, on the device. It is `offload(f; options...)(args...; kwargs...)`, so the arguments
are evaluated on the host, and the executable is cached.
"""
macro offload(expressions::Any...)
    (; options, f, keywords, arguments) = parse_call("@offload", expressions)
    return esc(:($offload($f; $(options...))($(arguments...); $(keywords...))))
end

"""
    @code_stablehlo f(args...; kwargs...)

[`Offload.code_stablehlo`](@ref) for a call, with options as for [`@offload`](@ref).
"""
macro code_stablehlo(expressions::Any...)
    (; options, f, keywords, arguments) = parse_call("@code_stablehlo", expressions)
    return esc(:($code_stablehlo($f, $(arguments...); kwargs = (; $(keywords...)), $(options...))))
end
