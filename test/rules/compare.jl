# One variant of a case, compiled once and compared with native Julia on data of each flavor.

"`f()`, with what it prints and logs if the case looks at that. Compiling needs the same kind of stream and logger."
function listening(f, case::Case)
    case.prints || return with_logger(f, NullLogger()), nothing
    logger = TestLogger(; min_level = Logging.Debug)
    return mktemp() do path, file
        result = redirect_stdout(() -> with_logger(f, logger), file)
        close(file)
        result, (read(path, String), [(log.level, log.message, collect(log.kwargs)) for log in logger.logs])
    end
end

"The `PARTS` of what a call does."
function observed(case::Case, @nospecialize(f), @nospecialize(args))
    Random.seed!(1)
    result, output = listening(() -> outcome(f, args), case)
    return result.threw, result.value, result.args, rand(UInt64), output
end

const PARTS = ("the exception", "the result", "the arguments afterwards", "the next random number", "the output")

brief(@nospecialize(x)) = first(repr(x), 700)

"How a call of `program` differs from that of the case's function, or `nothing`."
function difference(case::Case, @nospecialize(program), variant::Int, call::Int, flavor::Symbol)
    fresh() = first(arguments(case, variant, call, flavor))
    want, got = observed(case, case.reference, fresh()), observed(case, program, fresh())
    for part in eachindex(PARTS)
        same(want[part], got[part]; case.exact) && continue
        return """$(PARTS[part]), on $flavor data
                    given:   $(brief(fresh()))
                    Julia:   $(brief(want[part]))
                    Offload: $(brief(got[part]))"""
    end
    return nothing
end

"The `verdict` is `:agrees`, `:refused` or `:differs`, and the `reason` says more."
struct Trial
    verdict::Symbol
    reason::String
    calls::Int
    reached::Set{Method}
end

"Whether Julia throws on the data of every call of variant 0, as it does for a case with a mistake in it."
function always_throws(case::Case)::Bool
    return all(enumerate(case.flavors)) do (call, flavor)
        first(observed(case, case.reference, first(arguments(case, 0, call, flavor)))) !== Nothing
    end
end

function try_variant(case::Case, variant::Int)::Trial
    if variant == 0 && case.refused === nothing && !case.throws && always_throws(case)
        return Trial(:differs, "Julia throws on every call", 0, Set())
    end
    examples, drawing = arguments(case, variant, 1, first(case.flavors))
    program = try
        first(listening(() -> Offload.compile(case.f, examples...), case))
    catch exception
        exception isa InterruptException && rethrow()
        exception isa Offload.InternalError && return Trial(:differs, sprint(showerror, exception), 0, Set())
        return Trial(judge_failure(case, exception, examples)..., 1, reached_rules(case.f, examples))
    end
    reached = reached_rules(program.executable.assumptions)
    case.refused === nothing || return Trial(:differs, "it is not refused", 0, reached)
    flavors = flavors_of(case, drawing)
    for (call, flavor) in enumerate(flavors)
        reason = try
            difference(case, program, variant, call, flavor)
        catch exception
            exception isa Union{Offload.SignatureMismatch,Offload.InternalError,Offload.DeviceError} || rethrow()
            sprint(showerror, exception)
        end
        reason === nothing || return Trial(:differs, reason, call, reached)
    end
    return Trial(:agrees, "", length(flavors), reached)
end

function judge_failure(case::Case, @nospecialize(exception), @nospecialize(examples))
    message = first(sprint(showerror, exception), 700)
    if exception isa Offload.CompileError
        case.refused === nothing && return :refused, message
        return (occursin(case.refused, message) ? :agrees : :differs), message
    end
    threw = observed(case, case.reference, deepcopy(examples))[1]
    return (threw === typeof(exception) ? :agrees : :differs), "compiling throws $message, and Julia throws $threw"
end
