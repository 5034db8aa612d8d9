# A program records what it prints, and waits while the host prints that.

const RUNS = Threads.Atomic{Int}(0)
const EXAMPLE_LOG = Ref(0)

# A log holds the next token; see core/kernels/record/record.h.
new_log()::Base.RefValue{Int} = Ref(Threads.atomic_add!(RUNS, 1) << 32)
example_log()::Base.RefValue{Int} = EXAMPLE_LOG

"Calls `f` with the stream, if there is one, and the arguments."
struct Printer{f} <: Function end

(::Printer{f})(::Nothing, args::Tuple) where {f} = (f(args...); nothing)
(::Printer{f})(stream::IO, args::Tuple) where {f} = (f(stream, args...); nothing)

"Ends the program where the host has failed to print. The host then throws its own exception in place of this."
struct EffectFailed <: Exception end

function later(f::Function, stream::Union{IO,Nothing}, args::Any...)::Nothing
    log = Primitives.per_call(new_log, example_log)
    log[] = Primitives.record(log, Printer{f}(), stream, args)
    log[] < 0 && throw(EffectFailed())
    return nothing
end

"The streams that compiled code cannot read back, and so cannot tell to be behind."
const Console = Union{Base.LibuvStream,IOStream,Base.DevNull}

const PRINTING = "Return the values, and print them outside the compiled function."

for f in (:print, :println, :show)
    @eval @rule Base.$f(args::Any...) = later($f, nothing, args...)
    @eval @rule Base.$f(stream::Console, args::Any...) = later($f, stream, args...)
    @eval @rule Base.$f(::IO, ::Any...) = refuse("printing to a buffer", PRINTING)
end

@rule Base.display(x::Any) = later(display, nothing, x)
@rule Base.flush(stream::Console) = later(flush, stream)
@rule Printf.format(io::Console, format::Printf.Format, args::Any...) = later(Printf.format, io, format, args...)
