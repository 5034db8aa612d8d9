# A program's text is made when the program has ended, by methods of `show` that may read global state. This finds that
# state, and puts it back for the while. core/eval/primitives/shown_state.h says when.

"A global that may hold mutable objects; or, with no `scope`, such an object that a method has captured."
struct ShownState
    scope::Union{Module,Nothing}
    name::Any  # or the object
    is_written::Bool
end

current(state::ShownState) = state.scope === nothing ? state.name : getglobal(state.scope, state.name)

"Julia's own functions through which printing reaches a user's methods."
const SHOWING = (show, print, string, summary, showerror, getindex, size, iterate)

"""
A search through the methods outside Julia's own code that printing a value may run. It follows a script's calls into
any package, but a package's only within itself and into scripts. Otherwise it would read every package that is loaded.
"""
Base.@kwdef struct ShowSearch
    types::IdSet{Any} = IdSet{Any}()  # of the user's, whose values may be printed
    callees::IdSet{Any} = IdSet{Any}()
    extensions::Vector{Pair{Any,Method}} = []  # of Julia's functions, each with a type of the user's that it takes
    methods::IdSet{Method} = IdSet{Method}()
    states::Vector{ShownState} = ShownState[]
end

"The state that printing a `T` may read, as far as the text of the methods tells."
function shown_state(@nospecialize(T::Any))::Tuple
    search = ShowSearch()
    add_type!(search, T)
    isempty(search.types) && return ()
    for f in SHOWING
        add_callee!(search, typeof(f), Main)
    end
    while true
        before = length(search.methods)
        for (declared, method) in copy(search.extensions), S in collect(search.types)
            method ∉ search.methods && (S <: declared || declared <: S) && add_method!(search, method)
        end
        length(search.methods) == before && return (search.states...,)
    end
end

is_script(root::Module)::Bool = Base.PkgId(root).uuid === nothing && root !== Base && root !== Core

function is_followed(from::Module, to::Module)::Bool
    origin, root = Base.moduleroot(from), Base.moduleroot(to)
    return root === origin || is_script(root) || (is_script(origin) && !is_library(root))
end

function has_users_type(@nospecialize(T::Any))::Bool
    T isa Union && return has_users_type(T.a) || has_users_type(T.b)
    T isa UnionAll && return has_users_type(T.body)
    T isa TypeVar && return has_users_type(T.ub)
    T isa Core.TypeofVararg && return has_users_type(Base.unwrapva(T))
    return T isa DataType && (!is_library(T.name.module) || any(has_users_type, T.parameters))
end

function add_type!(search::ShowSearch, @nospecialize(T::Any))::Nothing
    T isa Type && has_users_type(T) && !Base.has_free_typevars(T) && !in!(T, search.types) || return nothing
    parts = T isa Union ? Any[T.a, T.b] : T isa DataType ? Any[T.parameters...] : Any[]
    for part in (isbitstype(T) ? append!(parts, T.types) : parts)
        add_type!(search, part)
    end
    return nothing
end

"`F` is the type of something that code in the module `from` calls."
function add_callee!(search::ShowSearch, @nospecialize(F::Type), from::Module)::Nothing
    in!(Core.svec(F, Base.moduleroot(from)), search.callees) && return nothing
    is_users = has_users_type(F)
    for match in something(Base._methods_by_ftype(Tuple{F,Vararg{Any}}, -1, Base.get_world_counter()), ())
        method = match.method::Method
        is_followed(from, method.module) || continue
        is_users ? add_method!(search, method) : add_extension!(search, method)
    end
    return nothing
end

function add_extension!(search::ShowSearch, method::Method)::Nothing
    for parameter in Base.unwrap_unionall(method.sig).parameters
        for member in Base.uniontypes(Base.unwrapva(parameter))
            has_users_type(member) || continue
            push!(search.extensions, Pair{Any,Method}(Base.rewrap_unionall(member, method.sig), method))
        end
    end
    return nothing
end

function add_method!(search::ShowSearch, method::Method)::Nothing
    (in!(method, search.methods) || !isdefined(method, :source)) && return nothing
    code = Base.uncompressed_ir(method).code
    for statement in code
        add_mentions!(search, statement, method.module)
        target = changed_by(statement, code)
        target === nothing || add_state!(search, target, true)
    end
    return nothing
end

function add_mentions!(search::ShowSearch, @nospecialize(node::Any), from::Module)::Nothing
    parts = node isa Expr ? node.args : node isa Core.GotoIfNot ? Any[node.cond] :
            node isa Core.ReturnNode && isdefined(node, :val) ? Any[node.val] : Any[]
    for part in parts
        add_mentions!(search, part, from)
    end
    add_state!(search, node, false)
    value = mentioned(node)
    if value isa Function && !(value isa Core.Builtin)
        add_callee!(search, typeof(value), from)
    elseif value isa Type && Base.unwrap_unionall(value) isa DataType && is_followed(from, parentmodule(value))
        add_type!(search, value)
        add_callee!(search, value <: Function ? value : Type{value}, from)  # A closure is mentioned by its type.
    end
    return nothing
end

"The object that a global or a literal in lowered code stands for."
function mentioned(@nospecialize(node::Any))
    node isa GlobalRef && return isdefinedglobal(node.mod, node.name) ? getglobal(node.mod, node.name) : nothing
    node isa QuoteNode && return node.value
    return node isa Union{Expr,Core.EnterNode,Core.GotoIfNot,Core.ReturnNode} ? nothing : node
end

function add_state!(search::ShowSearch, @nospecialize(node::Any), is_written::Bool)::Nothing
    value = mentioned(node)
    is_variable = node isa GlobalRef && !isconst(node) && isdefinedglobal(node.mod, node.name)
    is_variable || !is_inert(value) || return nothing
    # The logging macros put that limit in their callers.
    (node isa GlobalRef ? is_library(node) : value === CoreLogging._min_enabled_level) && return nothing
    state = node isa GlobalRef ? ShownState(node.mod, node.name, is_written) : ShownState(nothing, value, is_written)
    state in search.states || push!(search.states, state)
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
