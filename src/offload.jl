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
    Sections.races_whole(cached(key), call) && return Sections.race_whole(run_compiled, key, call)
    return run_compiled(key, call)
end

function run_compiled(key::CacheKey, call::Vector{Any})
    options = last(key)
    found = try_cached(key, call, CALL)
    found isa Pair && return last(found)
    account = Sections.account_for(key)
    standing = Sections.standing_for(account, call)
    Sections.is_for_julia(standing) && return Sections.run_natively(account, standing, call)
    for_range = translate_for_range(key, call)
    for_range === nothing || return run_new(key, for_range, call, nothing)
    executable = translate_whole(call, options)
    executable === nothing || return run_new(key, executable, call, found)
    # Arrays that the user has put on a device stay there.
    may_race = Sections.HAS_RACES[] && !any(Sections.has_wrappers, call)
    run = Sections.Run(call, options; may_race)
    try
        return Sections.run_split(run, call)
    finally
        is_first = (@atomic account.runs) == 0
        Sections.close!(run, standing)
        run.executions > 0 ? warn_of_neglect(key, run) : is_first && warn_of_fallback(key, call)
    end
end

"The executable for all of a call, or `nothing` if it has to be split."
function translate_whole(call::Vector{Any}, options::Options)::Union{Executable,Nothing}
    Sections.whole_excuse(call, options) === nothing || return nothing
    account = Sections.account_for(cache_key(call, options))
    assumptions, bill = Assumptions(), Bill(Sections.FIRST_BUDGET ÷ 2)
    try
        return translate(call, options, assumptions, bill)
    catch error
        error isa Union{CompileError,InternalError} || rethrow()
        @atomic account.budget -= bill.spent
        Sections.note_refusal(call, options, Sections.Excuse(error, bill), assumptions)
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

"The user is told of a part with so many operations on array elements, if Julia runs it since it does not compile."
const WORK_TO_MENTION = 2^22

function warn_of_neglect(key::CacheKey, run::Sections.Run)::Nothing
    worst = argmax(visit -> visit.neglected, values(run.visits))
    worst.neglected >= WORK_TO_MENTION && worst.excuse.refusal !== nothing || return nothing
    is_first_warning(:neglect, key) || return nothing
    site = Sections.call_site(worst.part.region.body, worst.part.region.entry)
    @warn "Julia runs costly array work in $(name_of(site)) at $(location(site)). $(headline(worst.excuse.refusal))\n" *
          "Offload.explain tells more."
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
method that it uses has been redefined. Once a size keeps changing, it compiles for ranges of sizes. The options
are those of [`Offload.compile`](@ref).

If `f` does not compile whole, the largest parts that do are offloaded, and Julia runs the rest in between.
[`Offload.explain`](@ref) shows which are which.
"""
offload(@nospecialize(f::Any); options...)::Offloaded = Offloaded(f, Options(; options...))
