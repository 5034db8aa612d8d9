# Where a program's time goes.

const Line = Tuple{String,Int}

"The calls of one kernel on arrays of one size, or the runs of one generated loop, in one run."
struct KernelTime
    kernel::String
    result::Dims
    operand::Dims  # the second, which as a rule is the weights
    calls::Int
    seconds::Float64
    shares::Vector{Pair{Line,Float64}}  # of the time, which add up to 1
end

"One of those calls."
struct Span
    kernel::KernelTime
    start::Float64
    seconds::Float64
end

"What [`Offload.profile`](@ref) returns."
struct Profile
    name::Symbol
    seconds::Float64
    kernel_seconds::Float64
    kernels::Vector{KernelTime}
    spans::Vector{Span}
    xla_shares::Vector{Pair{Line,Float64}}  # of the rest of the time
end

const PROFILING = ReentrantLock()

"Runs are repeated for about this long."
const PROFILE_SECONDS = 0.5

"""
    Offload.profile(p::Offload.Program, args...; kwargs...)

Where the time of `p(args...; kwargs...)` goes, by source line. Each kernel and each generated loop is timed. A loop that
fuses several lines is divided among them by an estimate of their arithmetic. So is the time that is left, among the
lines whose operations XLA has compiled: on a device other than one CPU, that is all of them. `Offload.save(path, profile)`
writes a trace.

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
    busy, rows, calls, xla_shares = timings
    kernels = KernelTime[kernel_time(row) for row in rows]
    spans = Span[Span(kernels[number], start, time) for (number, start, time) in calls]
    return Profile(name, seconds, busy, sort(kernels; by = kernel -> kernel.seconds, rev = true), spans, shares_of(xla_shares))
end

function shares_of(weights::Core.SimpleVector)::Vector{Pair{Line,Float64}}
    total = sum(last, weights; init = 0.0)
    return sort!([(file, line) => weight / total for (file, line, weight) in weights if weight > 0]; by = last, rev = true)
end

function kernel_time((target, result, operand, calls, seconds, weights)::Core.SimpleVector)::KernelTime
    return KernelTime(chopprefix(target, "offload_"), Tuple(result), Tuple(operand), calls, seconds, shares_of(weights))
end

is_generated(kernel::KernelTime)::Bool = kernel.kernel == "generated"
places_of(lines::Vector{Line})::String = list_places([("", line...) for line in lines])

function label_of(kernel::KernelTime)::String
    places = places_of(first.(kernel.shares))
    is_generated(kernel) && return rstrip("generated code " * places)
    operand = isempty(kernel.operand) ? "" : " with " * Base.dims2string(kernel.operand)
    return "$(kernel.kernel)$operand to $(Base.dims2string(kernel.result)), $places"
end

"Each row's label, with its seconds and its number of calls. Generated code and XLA's have a row for each line."
function rows_of(profile::Profile)::Vector{Pair{String,Tuple{Float64,Int}}}
    rows = Dict{String,Tuple{Float64,Int}}()
    add(label::String, seconds::Float64, calls::Int = 0) = rows[label] = get(rows, label, (0.0, 0)) .+ (seconds, calls)
    function divide(what::String, seconds::Float64, shares::Vector{Pair{Line,Float64}})
        isempty(shares) && add(what, seconds)
        foreach(((line, share),) -> add("$what, $(places_of([line]))", share * seconds), shares)
    end
    for kernel in profile.kernels
        is_generated(kernel) ? divide("generated code", kernel.seconds, kernel.shares) :
        add(label_of(kernel), kernel.seconds, kernel.calls)
    end
    rest = isempty(profile.xla_shares) ? "transfers and the call" : "XLA's own code"
    divide(rest, profile.seconds - profile.kernel_seconds, profile.xla_shares)
    return sort!(collect(rows); by = last, rev = true)
end

function Base.show(io::IO, profile::Profile)
    milliseconds(seconds::Float64) = string(round(1e3 * seconds; digits = 3))
    println(io, profile.name, " takes ", milliseconds(profile.seconds), " ms.\n")
    printstyled(io, lpad("ms", 10), lpad("share", 6), lpad("calls", 7); color = :light_black)
    for (label, (seconds, calls)) in rows_of(profile)
        share = round(Int, 100 * seconds / profile.seconds)
        print(io, "\n", lpad(milliseconds(seconds), 10), lpad("$share%", 6), lpad(calls > 0 ? calls : "", 7), "  ", label)
    end
end

"""
    Offload.save(path, profile::Offload.Profile)

Write the run as a trace in Chrome's JSON format, which Perfetto opens. It has the first 100,000 calls of kernels and
generated loops, and the gaps between them are XLA's.
"""
function Saved.save(path::AbstractString, profile::Profile)::Nothing
    labels = IdDict(kernel => label_of(kernel) for kernel in profile.kernels)
    event(name::String, start::Float64, seconds::Float64) = (; name, ph = "X", pid = 1, tid = 1, ts = 1e6start, dur = 1e6seconds)
    events = [event(labels[span.kernel], span.start, span.seconds) for span in profile.spans]
    return @core save_json((; traceEvents = events)::Any, String(path)::Any)
end
