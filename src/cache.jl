# Compiling on demand.

"The executables for each type of call and set of options, the last used first."
const CACHE = Base.Lockable(Dict{Tuple{DataType,Options},Vector{Executable}}())

"The most sizes or specialised values that one type of call keeps an executable for."
const CACHED_PER_SIGNATURE = 64

function run_cached(call::Vector{Any}, options::Options)
    key = (typeof((call...,)), options)
    cached = @lock CACHE get(Vector{Executable}, CACHE[], key)
    for (position, executable) in enumerate(cached)
        outcome = try_run(executable, call)
        outcome isa SignatureMismatch && continue
        position > 1 && remember(key, executable)
        return outcome.value
    end
    executable = translate(call, options)
    build(executable)
    remember(key, executable)
    outcome = try_run(executable, call)
    return outcome isa SignatureMismatch ? throw(outcome) : outcome.value
end

# A list is replaced and never changed, so a call can go through it without holding the lock.
function remember(key::Tuple{DataType,Options}, executable::Executable)::Nothing
    @lock CACHE begin
        others = filter(other -> other !== executable, get(Vector{Executable}, CACHE[], key))
        CACHE[][key] = pushfirst!(first(others, CACHED_PER_SIGNATURE - 1), executable)
    end
    return nothing
end

"What [`offload`](@ref) returns."
struct Offloaded <: Function
    f::Any
    options::Options
end

function (offloaded::Offloaded)(@nospecialize(args::Any...); kwargs...)
    return run_cached(call_vector(offloaded.f, values(kwargs), args), offloaded.options)
end

Base.show(io::IO, offloaded::Offloaded) = print(io, "offload(", callee_name(offloaded.f), ")")
Base.show(io::IO, ::MIME"text/plain", offloaded::Offloaded) = show(io, offloaded)

# Within a compiled function these are just the function, which is compiled in line, and there is nowhere to move to.
Rules.@rule Offload (wrapper::Union{Offloaded,Program})(args::Any...) = wrapper.f(args...)
Rules.@rule Offload function (::typeof(Core.kwcall))(keywords::Any, wrapper::Union{Offloaded,Program}, args::Any...)
    return wrapper.f(args...; keywords...)
end
Rules.@rule Offload.to_host(x::Any) = x
Rules.@rule Offload.send(x::Any, device::Any, sharding::Any) = x

"""
    offload(f; options...)

`f` as a function that runs on the device. It compiles on the first call, and again for new types or sizes, or when a
method that it uses has been redefined. The options are those of [`Offload.compile`](@ref).
"""
offload(@nospecialize(f::Any); options...)::Offloaded = Offloaded(f, Options(; options...))

(d::OnDevice)(args::Any...; kwargs...) = offload(d)(args...; kwargs...)
