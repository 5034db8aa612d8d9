# Where a program's time goes.

"The calls of one kernel on arrays of one size, in one run."
struct KernelTime
    kernel::String
    result::Dims
    operand::Dims  # the second, which as a rule is the weights
    calls::Int
    seconds::Float64
    places::Vector{Tuple{String,Int}}
end

"What [`Offload.profile`](@ref) returns."
struct Profile
    name::Symbol
    seconds::Float64
    kernel_seconds::Float64
    kernels::Vector{KernelTime}
end

const PROFILING = ReentrantLock()

"Runs are repeated for about this long."
const PROFILE_SECONDS = 0.5

"""
    Offload.profile(p::Offload.Program, args...; kwargs...)

Where the time of `p(args...; kwargs...)` goes: each of Offload's CPU kernels with its sizes and source lines, and the
rest. PJRT's CPU plugin has no profiler, so all the code that XLA generates is in that rest, as is all of a run on
another device.

It runs `p` several times and reports the median run. The arguments are not changed, and nothing is printed. Kernels
that other tasks run meanwhile are counted too.

```julia
p = Offload.compile(model, x)
Offload.profile(p, x)
```
"""
function profile(program::Program, @nospecialize(args::Any...); kwargs...)::Profile
    call, runs = call_of(program, values(kwargs), args), Profile[]
    @lock PROFILING while length(runs) < 3 || (sum(run -> run.seconds, runs) < PROFILE_SECONDS && length(runs) < 1000)
        push!(runs, profile_once(callee_name(program.f), revived(program.executable), call))
    end
    return sort!(runs; by = run -> run.seconds)[cld(end, 2)]
end

function profile_once(name::Symbol, executable::Executable, call::Vector{Any})::Profile
    synchronize()
    @core start_timing()
    local seconds, timings
    try
        seconds = @elapsed (result_of(try_run(executable, call, TRIAL)); synchronize())
    finally
        timings = GC.@preserve executable @core stop_timing(executable.handle::Ptr{Cvoid})
    end
    kernels = KernelTime[kernel_time(timings[i]) for i in 2:length(timings)]
    return Profile(name, seconds, timings[1], sort!(kernels; by = kernel -> kernel.seconds, rev = true))
end

function kernel_time((target, result, operand, calls, seconds, places)::Core.SimpleVector)::KernelTime
    name = chopprefix(target, "offload_")
    return KernelTime(name, Tuple(result), Tuple(operand), calls, seconds, [Tuple(place) for place in places])
end

function label_of(kernel::KernelTime)::String
    operand = isempty(kernel.operand) ? "" : " with " * Base.dims2string(kernel.operand)
    places = list_places([("", place...) for place in kernel.places])
    return "$(kernel.kernel)$operand to $(Base.dims2string(kernel.result)), $places"
end

function Base.show(io::IO, profile::Profile)
    milliseconds(seconds::Float64) = string(round(1e3 * seconds; digits = 3))
    function row(seconds::Float64, calls::Any, text::String)
        share = round(Int, 100 * seconds / profile.seconds)
        print(io, "\n", lpad(milliseconds(seconds), 10), lpad("$share%", 6), lpad(calls, 7), "  ", text)
    end
    println(io, profile.name, " takes ", milliseconds(profile.seconds), " ms.\n")
    printstyled(io, lpad("ms", 10), lpad("share", 6), lpad("calls", 7); color = :light_black)
    foreach(kernel -> row(kernel.seconds, kernel.calls, label_of(kernel)), profile.kernels)
    row(profile.seconds - profile.kernel_seconds, "", "XLA's own code, transfers and the call")
end
