# What the core asks of Julia. With core/julia/decode.cpp, this is what depends on Julia's version.
#
# The core calls these with arguments of every type, so none is specialised on them, and none makes Julia compile.

"The method for a call and the values of its static parameters, or `nothing`. `declared` is `invoke`'s signature."
function find_method(@nospecialize(signature::Type), @nospecialize(declared::Any))
    sought = signature
    if declared !== nothing
        parameters = Base.unwrap_unionall(declared).parameters
        sought = Base.rewrap_unionall(Tuple{signature.parameters[1],parameters...}, declared)
        signature <: sought || return nothing
    end
    match = Base._which(sought; raise = false)
    match === nothing && return nothing
    return Core.svec(match.method, static_parameters(match.method, signature))
end

function static_parameters(method::Method, @nospecialize(signature::Type))::Core.SimpleVector
    return ccall(:jl_type_intersection_with_env, Any, (Any, Any), signature, method.sig)[2]
end

function is_declared_foldable(method::Method)::Bool
    effects = Base.decode_effects_override(method.purity)
    return effects.consistent && effects.effect_free && effects.terminates_globally
end

"""
What a call leads to, or `nothing`: the method, the signature, the static parameters, whether it may run at compile
time, its name if it is a primitive, the first argument of its rule, the same for that rule, and `is_narrow`.
"""
function lookup(@nospecialize(signature::DataType), @nospecialize(declared::Any))
    found = find_method(signature, declared)
    found === nothing && return nothing
    method = found[1]::Method
    primitive = method.module === Primitives ? method.name : nothing
    is_rule = method.module in (Rules, Derivatives)
    is_rule && return Core.svec(method, signature, found[2], false, nothing, nothing, nothing, false)
    custom = declared === nothing ? custom_owner(signature) : nothing
    owner = custom === nothing ? Core.apply_type(Val, owner_of(method.module)) : typeof(custom)
    folds = (custom === nothing && is_declared_foldable(method)) ||
            find_method(Tuple{typeof(Rules.folds),owner,signature.parameters...}, nothing) !== nothing
    rule = declared === nothing ? lookup(Tuple{typeof(Rules.rule),owner,signature.parameters...}, nothing) : nothing
    return Core.svec(method, signature, found[2], folds, primitive, owner.instance, rule, is_narrow(method, signature))
end

const NarrowFloat = Union{Float16,Core.BFloat16,Float32,ComplexF16,ComplexF32}
const NoFloat = Union{Integer,Val,Nothing,Colon,Dims,CartesianIndex,Random.AbstractRNG}
const NarrowArgument = Union{NoFloat,NarrowFloat,Type{<:NarrowFloat},AbstractArray{<:NarrowFloat}}

"Whether a call is of one of Julia's own functions, on narrow floats. Any Float64 within it is then not the user's."
function is_narrow(method::Method, @nospecialize(signature::DataType))::Bool
    signature <: Tuple{Any,Vararg{NarrowArgument}} && !(signature <: Tuple{Any,Vararg{NoFloat}}) || return false
    callee = signature.parameters[1]
    return (Base.issingletontype(callee) || callee <: Type) && is_library(method.module)
end

owner_of(inner::Module)::Module = Base.moduleroot(inner) === Core.Compiler ? Base : Base.moduleroot(inner)

"A method's lowered code, from its generator if it has one."
function lowered(method::Method, @nospecialize(signature::DataType))::Core.CodeInfo
    if isdefined(method, :generator)
        instance = Base.specialize_method(method, signature, static_parameters(method, signature))
        if Base.may_invoke_generator(instance) || !isdefined(method, :source)
            return Core.Compiler.call_get_staged(instance, Base.get_world_counter(), nothing)
        end
    end
    return Base.uncompressed_ir(method)
end

"The methods that are now found for the calls that a generator says it looked at."
function edge_methods(code::Core.CodeInfo)::Core.SimpleVector
    code.edges === nothing && return Core.svec()
    found = Any[find_method(edge.specTypes, nothing) for edge in code.edges if edge isa Core.MethodInstance]
    return Core.svec(found...)
end

# These two give one item, or none.
binding(mod::Module, name::Symbol)::Core.SimpleVector = isconst(mod, name) ? global_value(mod, name) : Core.svec()

function global_value(mod::Module, name::Symbol)::Core.SimpleVector
    return isdefinedglobal(mod, name) ? Core.svec(getglobal(mod, name)) : Core.svec()
end

"Objects that describe the program, or that live outside it. They are never looked into as data."
const Opaque = Union{
    Type,TypeVar,Core.TypeofVararg,Core.TypeName,Core.SimpleVector,Module,Symbol,String,Method,Core.MethodInstance,
    GlobalRef,Regex,Task,
}

"Whether a concrete type is opaque, its size in an array, the fields that are structure, and its MemoryRef type."
function describe_type(@nospecialize(T::DataType))::Core.SimpleVector
    structure = T <: Array ? Core.svec(:size) :
                T <: BitVector ? Core.svec(:len) :
                T <: BitArray ? Core.svec(:len, :dims) :
                T <: Dict ? Core.svec(:slots, :keys, :ndel, :count, :idxfloor, :maxprobe) : fixed_options(T)
    ref = T <: GenericMemory ? Core.apply_type(GenericMemoryRef, T.parameters...) : nothing
    return Core.svec(T <: Opaque, isbitstype(T) ? Base.aligned_sizeof(T) : 0, structure, ref)
end

function fixed_options(@nospecialize(T::DataType))::Core.SimpleVector
    (isprimitivetype(T) || T <: Complex) && return Core.svec()
    find_method(Tuple{typeof(Rules.options_of),Type{T}}, nothing) === nothing ||
        return Core.svec(invokelatest(Rules.options_of, T)...)
    package = Core.apply_type(Val, owner_of(T.name.module))
    find_method(Tuple{typeof(Rules.fixes_options),package}, nothing) === nothing && return Core.svec()
    is_option(i::Int) = fieldtype(T, i) <: Union{Nothing,Bool,Int,Tuple{Vararg{Int}}}
    return Core.svec(Any[fieldname(T, i) for i in 1:fieldcount(T) if is_option(i)]...)
end

function builtin_name(@nospecialize(f::Core.Builtin))::Symbol
    return f isa Core.IntrinsicFunction ? nameof(f) : typeof(f).name.singletonname
end

"An immutable `T` with these fields, made without calling any constructor."
function new_struct(@nospecialize(T::DataType), fields::Vector{Any})
    return @ccall jl_new_structv(T::Any, fields::Ptr{Any}, length(fields)::UInt32)::Any
end

describe(@nospecialize(x::Any))::String = sprint(print, x; context = :limit => true)

"The call that every compilation starts from."
enter(f::Any, keywords::NamedTuple, arguments::Any...) = f(arguments...; keywords...)

is_extension(mod::Module)::Bool = Base.get_extension(Offload, nameof(mod)) === mod

function call_site(method::Method, code::Core.CodeInfo, pc::Int)::CallSite
    # Code that a generator has made from another method's, as Zygote does, has that method but not its lines.
    origin = code.debuginfo.def
    source = origin isa Core.MethodInstance ? origin.def : method
    source === method || return CallSite(source, source.file, source.line, 0)
    # The first of these is the method's own line, and the others are within the macros that it calls.
    lines = Base.IRShow.buildLineInfoNode(code.debuginfo, nothing, pc)
    if method.module === Sections  # a piece of another method
        method, pc = code.debuginfo.def::Method, Int(Base.IRShow.getdebugidx(code.debuginfo, pc)[1])
    end
    is_from_macro(method) && (lines = something(users_lines(method, code, pc), lines))
    place = isempty(lines) || first(lines).line <= 0 ? method : first(lines)
    return CallSite(method, place.file, place.line, pc)
end

"Whether `@threads` or `@kernel` has written a method around the user's code, whose lines are then not the outermost."
is_from_macro(method::Method)::Bool = method.file === Rules.THREADS_FILE || (method.file === :none && method.line == 0)

"In such a method, the lines of the first statement from `pc` on that is the user's."
function users_lines(method::Method, code::Core.CodeInfo, pc::Int)::Union{Vector{Base.IRShow.LineInfoNode},Nothing}
    is_users(file::Symbol) = file !== method.file && !endswith(String(file), "/macros.jl")
    for next in pc:min(pc + MOST_MACRO_STATEMENTS, length(code.code))
        lines = filter(place -> is_users(place.file), Base.IRShow.buildLineInfoNode(code.debuginfo, nothing, next))
        isempty(lines) || return lines
    end
    return nothing
end

const MOST_MACRO_STATEMENTS = 50

"The file of a method that is not Julia's or Offload's own, and the line of each statement; otherwise `nothing`."
function source_lines(method::Method, code::Core.CodeInfo)::Union{Core.SimpleVector,Nothing}
    method.module === Sections || !(is_library(method.module) || is_extension(method.module)) || return nothing
    sites = CallSite[call_site(method, code, pc) for pc in eachindex(code.code)]
    own = is_from_macro(method) ? filter(site -> site.file !== method.file, sites) : sites
    file = isempty(own) ? method.file : own[max(end ÷ 2, 1)].file
    return Core.svec(file, Int32[site.file === file ? site.line : 0 for site in sites])
end

"Each of `frames` has a method, its code and a statement's number, outermost first."
function compile_error(construct::String, hint::String, frames::Core.SimpleVector)::CompileError
    stack = CallSite[]
    for (method, code, pc) in frames
        (method.module in (Offload, Rules, Derivatives) || is_extension(method.module)) && continue
        pushfirst!(stack, call_site(method, code, pc))
    end
    return CompileError(construct, hint, stack)
end

"Whether a question of the core's, recorded as its answer, function and arguments, still has that answer."
function still_holds(assumption::Core.SimpleVector)::Bool
    answer = try
        assumption[2](Any[assumption[i] for i in 3:length(assumption)]...)
    catch exception
        exception isa InterruptException && rethrow()
        typeof(exception)
    end
    before = assumption[1]
    return answer === before || (typeof(answer) === typeof(before) && ismutable(answer) && isequal(answer, before))
end

just_throw(exception::Any) = Core.throw(exception)

"A function that throws its argument, as if the calls `sites` had been inlined into it. The innermost is the first."
function thrower(sites::Vector{CallSite})::Core.OpaqueClosure
    function lines(owner::Method, line::Integer, statements::Int, inner::Core.DebugInfo...)::Core.DebugInfo
        table = repeat(Int32[line, length(inner), length(inner)], statements)
        packed = @ccall jl_compress_codelocs(line::Int32, table::Any, statements::Csize_t)::Any
        return Core.DebugInfo(owner, nothing, Core.svec(inner...), packed)
    end
    inlined = foldl((inner, site) -> (lines(site.method, site.line, 1, inner...),), sites; init = ())
    method = only(methods(just_throw))
    code = Base.uncompressed_ir(method)
    code.debuginfo = lines(method, method.line, length(code.code), inlined...)
    return Core.OpaqueClosure(code; rettype = Any, sig = Tuple{Any}, nargs = 1, isinferred = false, mod = Offload)
end
