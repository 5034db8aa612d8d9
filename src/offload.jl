# `offload`: one executable if the call compiles whole, and otherwise sections.

"What [`offload`](@ref) returns."
struct Offloaded <: Function
    f::Any
    options::Options
end

function (offloaded::Offloaded)(@nospecialize(args::Any...); kwargs...)
    return run_offloaded(call_vector(offloaded.f, values(kwargs), args), offloaded.options)
end

Base.show(io::IO, offloaded::Offloaded) = print(io, "offload(", callee_name(offloaded.f), ")")
Base.show(io::IO, ::MIME"text/plain", offloaded::Offloaded) = show(io, offloaded)

function run_offloaded(call::Vector{Any}, options::Options)
    key = cache_key(call, options)
    found = try_cached(key, call, CALL)
    found isa Pair && return last(found)
    executable = translate_whole(call, options)
    executable === nothing || return run_new(key, executable, call, found)
    run = Sections.Run(call, options)
    try
        return Sections.run_split(run, call)
    finally
        run.executions == 0 && warn_of_fallback(key, call)
    end
end

"The executable for all of a call, or `nothing` if it has to be split."
function translate_whole(call::Vector{Any}, options::Options)::Union{Executable,Nothing}
    Sections.whole_excuse(call, options) === nothing || return nothing
    assumptions = Assumptions()
    try
        return translate(call, options, assumptions)
    catch error
        error isa Union{CompileError,InternalError} || rethrow()
        Sections.note_refusal(call, options, Sections.Excuse(error), assumptions)
        return nothing
    end
end

function warn_of_fallback(key::CacheKey, call::Vector{Any})::Nothing
    is_first_warning(:fallback, key) || return nothing
    excuse = Sections.whole_excuse(call, last(key))
    why = excuse === nothing ? "" : excuse.refusal === nothing ? excuse.reason : headline(excuse.refusal)
    @warn "Nothing in $(callee_name(call[1])) was offloaded, so Julia ran all of it. $why\nOffload.explain tells more."
    return nothing
end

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

If `f` does not compile whole, the largest parts that do are offloaded, and Julia runs the rest in between.
[`Offload.explain`](@ref) shows which are which.
"""
offload(@nospecialize(f::Any); options...)::Offloaded = Offloaded(f, Options(; options...))

(d::OnDevice)(args::Any...; kwargs...) = offload(d)(args...; kwargs...)
