# Tasks run one after another, in an order that Julia's scheduler could have chosen. So a program that needs two of them
# to be under way at once is refused. What runs in parallel is the loops within them.

const WAITING = ("a task that waits for another, as with a `Channel`, a `Condition` or a lock that is held",
                 "Pass values between tasks with `fetch`, or keep the tasks in Julia and offload the work within each.")

refuse_waiting() = refuse(WAITING...)

include("tasks.jl")
include("scheduling.jl")
include("scopes.jl")
include("loops.jl")
include("atomics.jl")
include("locks.jl")

"The function that stands for one of the C functions, all without arguments, that macros and locks call directly."
function in_place_of_c(name::String)::Union{Function,Nothing}
    name == "jl_in_threaded_region" && return in_threaded_region
    return name in ("jl_cpu_wake", "jl_gc_safepoint") ? do_nothing : nothing
end

do_nothing()::Nothing = nothing
