# The C++ core: finding it, and calling it.

"What a function of the core returns in place of throwing."
struct Failure
    exception::Any
    frames::Core.SimpleVector  # see `throw_within`
end

"The folder with the core's `lib` and `bin`. An archive has them in the package's own."
function core_prefix()::String
    root = pkgdir(@__MODULE__)
    return get(ENV, "OFFLOAD_BUILD_DIR", isdir(joinpath(root, "lib")) ? root : joinpath(root, "build"))
end

function open_library()::Ptr{Cvoid}
    path = joinpath(core_prefix(), "lib", "liboffload." * Libdl.dlext)
    remedy = "Run `Pkg.build(\"Offload\")`, or `make` in $(pkgdir(@__MODULE__))."
    isfile(path) || throw(DeviceError("Offload's core is not built: there is no $path. $remedy"))
    library = Libdl.dlopen(path, Libdl.RTLD_LOCAL | Libdl.RTLD_NOW)
    initialize, interrupt = Libdl.dlsym(library, :offload_julia_initialize), cglobal(:jl_signal_pending, Cint)
    checked(@ccall $initialize(Any[]::Any, CALLBACKS[]::Any, interrupt::Ptr{Cint})::Any)
    atexit(begin_exit)
    return library
end

# A `OncePerProcess` would not try again after a failure, when the user has run `make`.
const LIBRARY = Ref(C_NULL)
const OPENING = ReentrantLock()

function library()::Ptr{Cvoid}
    LIBRARY[] == C_NULL || return LIBRARY[]  # finalizers come here, and may not wait for a lock
    @lock OPENING LIBRARY[] == C_NULL && (LIBRARY[] = open_library())
    return LIBRARY[]
end

checked(@nospecialize(result::Any)) = result isa Failure ? throw_within(result.exception, result.frames) : result

"The address of the core's function `offload_julia_NAME`, which is looked up once."
macro entry(name::Symbol)
    cache = Ref(C_NULL)
    exported = QuoteNode(Symbol(:offload_julia_, name))
    return :($cache[] == C_NULL ? ($cache[] = Libdl.dlsym(library(), $exported)) : $cache[])
end

"""
    @core name(argument::Type...)

Call a function of the core that can fail. Ctrl-C waits until it polls or returns, since a Julia exception must not
unwind C++ frames.
"""
macro core(call::Expr)
    arguments = [Expr(:(::), esc(argument.args[1]), argument.args[2]) for argument in call.args[2:end]]
    return quote
        address = @entry $(call.args[1])
        roots = sizehint!(Any[], 32)
        checked(disable_sigint(() -> @ccall $(Expr(:$, :address))(roots::Any, $(arguments...))::Any))
    end
end

"Only Julia's last sweep over all finalizers, which follows the exit hooks, runs one for this object."
const LAST_OBJECT = Ref(0)

# Other threads may still be in the core; see core/julia/shutdown.h.
function begin_exit()::Nothing
    @ccall $(@entry begin_exit)()::Cvoid
    finalizer(_ -> @ccall($(@entry finish_exit)()::Cvoid), LAST_OBJECT)
    is_precompiling() && keep_stand_ins()
    return nothing
end

"""
    Offload.stats()

The totals so far in this process, as `(; compilations, executions, bytes_to_device, bytes_to_host)`. Bytes that the CPU
device reads in place count as sent.
"""
function stats()::NamedTuple
    counter(i::Int) = @ccall $(@entry counter)(i::Cint)::Int64
    return NamedTuple{(:compilations, :executions, :bytes_to_device, :bytes_to_host)}(map(counter, (0, 1, 2, 3)))
end

function __init__()::Nothing
    Base.Experimental.register_error_hint(hint_at_to_host, MethodError)
    return nothing
end
