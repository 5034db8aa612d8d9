# Giving an exception from compiled code the backtrace that it has in Julia.

"An exception on its way out of compiled code, and the number of its stack; see core/eval/heap/exceptions.h."
struct Raised
    exception::Any
    trace::Int
end

const THROWERS = Base.Lockable(Dict{Vector{CallSite},Core.OpaqueClosure}())

"""
Throw with the user's calls in the backtrace. Each of `frames` has a method, its code and a statement's number,
innermost first. Julia takes a backtrace from the real stack, so a function is compiled that has those calls in its
table of lines.
"""
function throw_within(@nospecialize(exception::Any), frames::Core.SimpleVector)
    sites = filter!(site -> !is_library(site.method.module), CallSite[call_site(frame...) for frame in frames])
    (isempty(sites) || is_precompiling()) && throw(exception)
    return (@lock THROWERS get!(() -> thrower(sites), THROWERS[], sites))(exception)
end
