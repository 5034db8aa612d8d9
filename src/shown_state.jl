# A program's text is made when the program has ended, by methods of `show` that may read global state. This finds that
# state, and puts it back for the while. core/eval/shown_state.h says when.

"A global that may hold mutable objects; or, with no `scope`, such an object that a method has captured."
struct ShownState
    scope::Union{Module,Nothing}
    name::Any  # or the object
    is_written::Bool
end

current(state::ShownState) = state.scope === nothing ? state.name : getglobal(state.scope, state.name)

"A search through the methods outside Julia's own code that printing a value may run."
struct ShowSearch
    types::IdSet{Any}      # whose values may be printed
    functions::IdSet{Any}  # of Julia's own, which may be called on those
    methods::IdSet{Method}
    states::Vector{ShownState}
end

"The state that printing a `T` may read. It errs on the side of too much."
function shown_state(@nospecialize(T::Any))::Tuple
    search = ShowSearch(IdSet{Any}(), IdSet{Any}(), IdSet{Method}(), ShownState[])
    add_type!(search, T)
    union!(search.functions, Any[show, print, string, summary, showerror, getindex, size, iterate])
    while true
        own = Any[type for type in search.types if has_users_type(type)]
        isempty(own) && return ()
        before = length(search.methods)
        for f in collect(search.functions), method in methods(f)
            is_library(method.module) || !is_for(method, own) || add_method!(search, method)
        end
        length(search.methods) == before && return (search.states...,)
    end
end

function add_type!(search::ShowSearch, @nospecialize(T::Any))::Nothing
    T isa Union && return (add_type!(search, T.a); add_type!(search, T.b))
    T isa UnionAll && return add_type!(search, Base.unwrap_unionall(T))
    T isa DataType && !in!(T, search.types) || return nothing
    for part in (isconcretetype(T) && isbitstype(T) ? Any[T.parameters..., T.types...] : Any[T.parameters...])
        add_type!(search, part)
    end
    return nothing
end

function has_users_type(@nospecialize(T::Any))::Bool
    return T isa DataType && (!is_library(T.name.module) || any(has_users_type, T.parameters))
end

"Whether a method declares an argument that may have one of these types."
function is_for(method::Method, types::Vector{Any})::Bool
    for parameter in Base.unwrap_unionall(method.sig).parameters[2:end]
        declared = Base.rewrap_unionall(Base.unwrapva(parameter), method.sig)
        declared === Any && continue
        for T in types
            typeintersect(Base.has_free_typevars(T) ? T.name.wrapper : T, declared) === Union{} || return true
        end
    end
    return false
end

function add_method!(search::ShowSearch, method::Method)::Nothing
    (is_library(method.module) || !isdefined(method, :source) || in!(method, search.methods)) && return nothing
    code = Base.uncompressed_ir(method).code
    for statement in code
        add_mentions!(search, statement)
        target = changed_by(statement, code)
        target === nothing || add_state!(search, target, true)
    end
    return nothing
end

function add_mentions!(search::ShowSearch, @nospecialize(node::Any))::Nothing
    node isa Expr && return foreach(Base.Fix1(add_mentions!, search), node.args)
    node isa Core.ReturnNode && isdefined(node, :val) && return add_mentions!(search, node.val)
    node isa Core.GotoIfNot && return add_mentions!(search, node.cond)
    add_state!(search, node, false)
    value = mentioned(node)
    value isa Type && add_type!(search, value)
    if !has_users_type(value isa Function ? typeof(value) : Base.unwrap_unionall(value))
        value isa Function && push!(search.functions, value)
        return nothing
    end
    # A closure is mentioned by its type.
    callable = value isa Type && value <: Function ? value : Core.Typeof(value)
    for match in something(Base._methods_by_ftype(Tuple{callable,Vararg{Any}}, -1, Base.get_world_counter()), ())
        add_method!(search, match.method)
    end
    return nothing
end

"The object that a global or a literal in lowered code stands for."
function mentioned(@nospecialize(node::Any))
    node isa GlobalRef && return isdefinedglobal(node.mod, node.name) ? getglobal(node.mod, node.name) : nothing
    return node isa QuoteNode ? node.value : node isa Union{Expr,Core.EnterNode} ? nothing : node
end

function add_state!(search::ShowSearch, @nospecialize(node::Any), is_written::Bool)::Nothing
    value = mentioned(node)
    if node isa GlobalRef
        is_library(node) && return nothing
        isconst(node) && is_inert(value) || push!(search.states, ShownState(node.mod, node.name, is_written))
    elseif !is_inert(value)
        push!(search.states, ShownState(nothing, value, is_written))
    end
    return nothing
end

is_inert(@nospecialize(x::Any))::Bool = x isa Opaque || Base.ismutationfree(typeof(x))

"For a call of a function such as `push!`, the global or literal that its first argument is part of."
function changed_by(@nospecialize(statement::Any), code::Vector{Any})
    definition(node::Any) = node isa Core.SSAValue ? definition(code[node.id]) : node
    has_arguments(node::Any) = Meta.isexpr(node, :call) && length(node.args) > 1
    callee(call::Expr) = mentioned(definition(call.args[1]))
    has_arguments(statement) && callee(statement) isa Function || return nothing
    endswith(String(nameof(callee(statement))), '!') || return nothing
    target = definition(statement.args[2])
    while has_arguments(target) && any(f -> f === callee(target), (getindex, getproperty, getfield))
        target = definition(target.args[2])
    end
    return target
end

"`f(args...)`, while the objects of `state` have the contents of `earlier`, which is a copy of them."
function as_of(state::ShownState, @nospecialize(earlier::Any), @nospecialize(f::Any), @nospecialize(args::Any...))
    latest = Tuple{Any,Int,Any}[]
    try
        overwrite!(current(state), earlier, latest)
        return f(args...)
    finally
        foreach(splat(store), Iterators.reverse(latest))
    end
end

"Give the outermost mutable objects in `x` the contents of those in `y`, and add what they had to `replaced`."
function overwrite!(@nospecialize(x::Any), @nospecialize(y::Any), replaced::Vector{Tuple{Any,Int,Any}})::Nothing
    typeof(x) === typeof(y) && !is_inert(x) || return nothing
    is_set, part, count = x isa GenericMemory ? (isassigned, getindex, length(x)) : (isdefined, getfield, nfields(x))
    for i in 1:count
        is_set(x, i) && is_set(y, i) || continue
        if x isa GenericMemory || !isconst(typeof(x), i)
            push!(replaced, (x, i, part(x, i)))
            store(x, i, part(y, i))
        else
            overwrite!(part(x, i), part(y, i), replaced)
        end
    end
    return nothing
end
