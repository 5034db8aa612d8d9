# Undoing what a function does to global variables, for the tools that run it only to look at it.

"What some global variables and the objects that they reach held at one time, and the default generator's state."
struct GlobalState
    variables::Vector{Pair{GlobalRef,Any}}
    objects::Vector{Pair{Any,Any}}  # each mutable one, with a copy of its elements or a list of its fields
    generator::Random.Xoshiro
    seeded::Random.Xoshiro  # as `seed!` last left it, which `@testset` goes back to
end

"The present state of the globals that `call`, a collection of a function and its arguments, may use."
function GlobalState(@nospecialize(call::Any))
    search = GlobalSearch(users_methods(), Set{GlobalRef}(), Any[], IdSet{Any}())
    follow_value!(search, call)
    follow_methods!(search, nothing)
    variables = Pair{GlobalRef,Any}[name => getglobal(name.mod, name.name) for name in search.names if !isconst(name)]
    objects = Pair{Any,Any}[]
    each_object(search.values) do @nospecialize(x)
        is_outside_julia(x) && return false
        ismutable(x) && push!(objects, Pair{Any,Any}(x, contents_of(x)))
        return true
    end
    return GlobalState(variables, objects, copy(Random.default_rng()), copy(Random.get_tls_seed()))
end

"`f()`, after which the globals are as in `state` again."
function restoring(f::Function, state::GlobalState)
    try
        return f()
    finally
        for (name, value) in state.variables
            getglobal(name.mod, name.name) === value || setglobal!(name.mod, name.name, value)
        end
        foreach(((x, contents),) -> restore!(x, contents), state.objects)
        copy!(Random.default_rng(), state.generator)
        copy!(Random.get_tls_seed(), state.seeded)
    end
end

"Whether an object stands for something that copying its fields back cannot restore, such as a file or a lock."
function is_outside_julia(@nospecialize(x::Any))::Bool
    x isa Union{GenericMemory,GenericMemoryRef,IOBuffer} && return false
    x isa Union{IO,Base.AbstractLock,Base.GenericCondition,AbstractChannel} && return true
    return any(i -> fieldtype(typeof(x), i) <: Ptr, 1:nfields(x))
end

function contents_of(@nospecialize(x::Any))
    x isa Memory && return is_stand_in(x) ? download(x) : copy(x)
    return Any[isdefined(x, i) ? Some{Any}(getfield(x, i)) : nothing for i in 1:nfields(x)]
end

# Only what has changed is stored, since an array may be read-only.
function restore!(memory::Memory, old::Memory)::Nothing
    is_stand_in(memory) && return (upload_like(memory, old, memory); nothing)
    for i in eachindex(old)
        isassigned(old, i) || (Base._unsetindex!(memory, i); continue)
        isassigned(memory, i) && memory[i] === old[i] || (memory[i] = old[i])
    end
    return nothing
end

function restore!(@nospecialize(x::Any), fields::Vector{Any})::Nothing
    for (i, old) in enumerate(fields)
        old === nothing || getfield(x, i) === old.value || store(x, i, old.value)
    end
    return nothing
end

# Which code will run is not known, so the search follows names: from a type or a function to its methods, and from a
# method to the globals that it mentions.
struct GlobalSearch
    methods::IdDict{Union{Core.TypeName,Nothing},Vector{Method}}  # those not yet followed; see `users_methods`
    names::Set{GlobalRef}
    values::Vector{Any}  # of those, and of literals
    seen::IdSet{Any}
end

"Whether a module is a script's, or in a package that is being developed. An installed one's state is its own affair."
function is_users(inner::Module)::Bool
    path = something(pathof(Base.moduleroot(inner)), "")
    is_installed = any(depot -> startswith(path, joinpath(depot, "packages", "")), DEPOT_PATH)
    return !(is_installed || is_library(inner) || is_extension(Base.moduleroot(inner)))
end

"""
The user's methods, by the name of their function's type. One that extends another module's function is listed under
each of the user's types in its signature, or under `nothing` if there are none.
"""
function users_methods()::IdDict{Union{Core.TypeName,Nothing},Vector{Method}}
    found, verdicts = IdDict{Union{Core.TypeName,Nothing},Vector{Method}}(), IdDict{Module,Bool}()
    is_own(inner::Module) = get!(() -> is_users(inner), verdicts, inner)
    own_names(@nospecialize(T::Any)) = filter!(name -> is_own(name.module), type_names(T))
    Base.visit(Core.methodtable) do method
        is_own(method.module) && isdefined(method, :source) || return
        signature = Base.unwrap_unionall(method.sig)
        keys = own_names(signature.parameters[1])
        isempty(keys) && (keys = own_names(signature))
        foreach(key -> push!(get!(Vector{Method}, found, key), method), isempty(keys) ? [nothing] : keys)
    end
    return found
end

"The names of the types within a type, and of their supertypes."
function type_names(@nospecialize(T::Any), found::Vector{Core.TypeName} = Core.TypeName[])::Vector{Core.TypeName}
    T isa UnionAll && return type_names(T.body, found)
    T isa TypeVar && return type_names(T.ub, found)
    T isa Union && return type_names(T.b, type_names(T.a, found))
    T isa Core.TypeofVararg && return type_names(Base.unwrapva(T), found)
    T isa DataType || return T isa Function ? type_names(typeof(T), found) : found
    foreach(parameter -> type_names(parameter, found), T.parameters)
    while T.name ∉ found
        push!(found, T.name)
        T = supertype(T)
    end
    return found
end

function follow_value!(search::GlobalSearch, @nospecialize(value::Any))::Nothing
    types = IdSet{Any}()
    each_object(value, search.seen) do @nospecialize(x)
        push!(types, x isa Type ? x : typeof(x))
        return !is_outside_julia(x)
    end
    foreach(T -> foreach(name -> follow_methods!(search, name), type_names(T)), types)
    return nothing
end

function follow_methods!(search::GlobalSearch, key::Union{Core.TypeName,Nothing})::Nothing
    for method in pop!(search.methods, key, ())
        parts, modules, symbols = copy(Base.uncompressed_ir(method).code), Module[], Set{Symbol}()
        while !isempty(parts)
            part = pop!(parts)
            part isa Expr ? append!(parts, part.args) :
            part isa Core.ReturnNode ? push!(parts, part.val) :
            part isa QuoteNode ? push!(parts, part.value) :
            part isa Symbol ? push!(symbols, part) :
            part isa Module ? push!(modules, part) :
            part isa GlobalRef ? follow_global!(search, part, modules) : follow_literal!(search, part)
        end
        # `Settings.level`, like an assignment to a global, has the module and the name as separate operands.
        for inner in modules, symbol in symbols
            follow_global!(search, GlobalRef(inner, symbol), modules)
        end
    end
    return nothing
end

"If its value is a module, that is added to `modules`."
function follow_global!(search::GlobalSearch, name::GlobalRef, modules::Vector{Module})::Nothing
    isdefinedglobal(name.mod, name.name) && !is_library(name) || return nothing
    value = getglobal(name.mod, name.name)
    value isa Module && value ∉ modules && push!(modules, value)
    return in!(GlobalRef(binding_owner(name), name.name), search.names) ? nothing : follow_literal!(search, value)
end

function follow_literal!(search::GlobalSearch, @nospecialize(value::Any))::Nothing
    isbits(value) || push!(search.values, value)
    return follow_value!(search, value)
end
