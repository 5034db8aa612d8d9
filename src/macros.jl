# The macros that take a call.

"The parts of a macro's arguments: its options, and the function, keywords and arguments of the call that follows them."
function parse_call(name::String, scope::Module, line::LineNumberNode, expressions::Tuple)::NamedTuple
    usage = "$name takes a function call, after any options, as in `$name kernels=false f(x; k = 1)`"
    isempty(expressions) && throw(ArgumentError(usage))
    options..., call = expressions
    all(option -> Meta.isexpr(option, :(=)), options) || throw(ArgumentError(usage))
    if Meta.isexpr(call, :macrocall) && call.args[1] === Symbol("@__dot__")
        call = macroexpand(scope, call; recursive = false)
    end
    if Meta.isexpr(call, :do)
        call, block = copy(call.args[1]), call.args[2]
        insert!(call.args, Meta.isexpr(get(call.args, 2, nothing), :parameters) ? 3 : 2, block)
    end
    is_dotted(call) && (call = fuse(call, line))
    Meta.isexpr(call, :call) || throw(ArgumentError(usage))
    keywords, later_keywords, arguments = Any[], Any[], Any[]
    for argument in call.args[2:end]
        if Meta.isexpr(argument, :parameters)
            append!(later_keywords, argument.args)
        else
            push!(Meta.isexpr(argument, :kw) ? keywords : arguments, argument)
        end
    end
    append!(keywords, later_keywords)
    return (; options = [Expr(:kw, option.args...) for option in options], f = call.args[1], keywords, arguments)
end

is_dotted_operator(name::Any)::Bool = name isa Symbol && name ∉ (:., :.., :...) && startswith(string(name), ".")

function is_dotted(expression::Any)::Bool
    expression isa Expr || return false
    (; head, args) = expression
    head === :. && return Meta.isexpr(last(args), :tuple)
    head === :call && return is_dotted_operator(args[1])
    head === :comparison && return all(is_dotted_operator, args[2:2:end])
    return is_dotted_operator(head)  # .=, .+=, .&& and so on
end

"A dotted expression as one call of an anonymous function, whose arguments are the parts that have no dots."
function fuse(expression::Expr, line::LineNumberNode)::Expr
    parameters, arguments = Symbol[], Any[]
    function extract(part::Any)
        part isa Number && return part  # `x .^ 2` is not `x .^ n`
        (is_dotted_operator(part) || Meta.isexpr(part, (:kw, :parameters))) && return part
        Meta.isexpr(part, :...) && return Expr(:..., extract(part.args[1]))
        if !is_dotted(part)
            push!(arguments, part)
            return last(push!(parameters, gensym()))
        end
        (; head, args) = part
        head === :. && return Expr(:., extract(args[1]), Expr(:tuple, map(extract, args[2].args)...))
        if endswith(string(head), "=") && Meta.isexpr(args[1], :ref)  # `x[i]` is then a place, and not a copy
            return Expr(head, Expr(:ref, extract(args[1].args[1]), args[1].args[2:end]...), extract(args[2]))
        end
        return Expr(head, map(extract, args)...)
    end
    body = Expr(:block, line, extract(expression))
    return Expr(:call, Expr(:->, Expr(:tuple, parameters...), body), arguments...)
end

"""
    @offload f(args...; kwargs...)
    @offload kernels=false f(args...)

Run a call, or a dotted expression, on the device. It is `offload(f; options...)(args...; kwargs...)`, so the arguments
are evaluated on the host, and the executable is cached. The arguments of a dotted expression are its parts without
dots: in `@offload y .= tanh.(W * x)`, the host computes `W * x`.
"""
macro offload(expressions::Any...)
    (; options, f, keywords, arguments) = parse_call("@offload", __module__, __source__, expressions)
    return esc(:($offload($f; $(options...))($(arguments...); $(keywords...))))
end

"""
    @code_stablehlo f(args...; kwargs...)

[`Offload.code_stablehlo`](@ref) for a call, with options as for [`@offload`](@ref).
"""
macro code_stablehlo(expressions::Any...)
    (; options, f, keywords, arguments) = parse_call("@code_stablehlo", __module__, __source__, expressions)
    return esc(:($code_stablehlo($f, $(arguments...); kwargs = (; $(keywords...)), $(options...))))
end
