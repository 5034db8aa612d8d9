# Runs one program both ways, and says how the two differ.

host(x) = (ccall(:getpid, Cint, ()); x)
note(@nospecialize(x)) = (println(snapshot(host(x))); x)

"Where programs are defined. Each runs only a few times natively, so Julia interprets it."
module Programs
Base.Experimental.@compiler_options compile = min optimize = 0 infer = false
using ..Fuzz: Record, Failure, descend, host, note
end

"""
`kind` is `:agrees`, `:wrong`, `:refused`, `:mismatch`, `:internal`, `:device`, `:crash` or `:hang`, or `:invalid` if
the program is not well typed, or `:skipped` if it has no derivative at any of its inputs. Verdicts with the same
`kind` and `summary` are taken to have one cause.
"""
struct Verdict
    kind::Symbol
    summary::String
    details::String
end

Verdict(kind::Symbol) = Verdict(kind, "", "")

cause(verdict::Verdict) = (verdict.kind, replace(verdict.summary, r"\d+" => "N"))

const CALLS = 6

"What a well-typed program can throw."
const Expected = Union{Failure,ErrorException,BoundsError,DivideError,DomainError,InexactError,ArgumentError}

"Text that is equal for two values just if their types, contents and aliasing are. Mutable objects are numbered."
function snapshot(@nospecialize(value), seen = IdDict{Any,Int}())::String
    value isa Union{Number,Nothing,AbstractRange} && return repr(value)
    haskey(seen, value) && return "#$(seen[value])"
    label = ismutable(value) ? "#$(seen[value] = length(seen) + 1)=" : ""
    value isa Array && return label * contents(value, seen)
    return string(label, value isa Tuple ? "" : nameof(typeof(value)), contents(value, seen))
end

function contents(array::Array, seen)::String
    eltype(array) <: Array || return repr(array)
    return "[" * join((snapshot(item, seen) for item in array), ", ") * "]"
end

contents(table::Union{Dict,Set}, seen)::String = repr(collect(table))

# Here and below, a closure or a comprehension would make Julia compile code for each new program and type of result.
function contents(@nospecialize(object), seen)::String
    fields = String[]
    for i in 1:nfields(object)
        push!(fields, snapshot(getfield(object, i), seen))
    end
    return "(" * join(fields, ", ") * ")"
end

describe(exception::Exception, seen) = "throws $(exception isa Failure ? snapshot(exception, seen) : typeof(exception))"

const OUTPUT = Base.OncePerProcess(() -> last(mktemp()))

function printed_by(@nospecialize(f))::String
    seekstart(truncate(OUTPUT(), 0))
    redirect_stdout(f, OUTPUT())
    return read(seekstart(OUTPUT()), String)
end

function observe(@nospecialize(f), args::Vector{Any})
    seen = IdDict{Any,Int}()
    # Numbered before the call, so that an object keeps its number when the program moves it to another place.
    foreach(arg -> snapshot(arg, seen), args)
    objects = sort!(collect(keys(seen)); by = object -> seen[object])
    result = Ref("")
    output = printed_by() do
        result[] = try
            snapshot(Core.invokelatest(f, args...), seen)
        catch exception
            exception isa Expected || rethrow()
            describe(exception, seen)
        end
    end
    isempty(output) || (result[] *= " after printing $(repr(output))")
    return (; result = result[], afterwards = ["#$i=$(contents(object, seen))" for (i, object) in enumerate(objects)])
end

function compare(@nospecialize(f), inputs, wanted; examples = inputs(1), options...)::Verdict
    program = try
        checking_passes(() -> invokelatest(Offload.compile, f, examples...; options...))
    catch exception
        exception isa Expected || rethrow()
        # That is right only if the call throws whatever the data.
        results = [want.result for want in wanted]
        is_right = all(startswith("throws"), results) && occursin(string(nameof(typeof(exception))), results[1])
        return is_right ? Verdict(:agrees) : Verdict(:wrong, "", "compile throws $exception; Julia gives $results")
    end
    return compare_calls(program, inputs, wanted)
end

"Any array work is offloaded, since the arrays here are small. Some programs have none, and that need not be said."
function compare_sections(@nospecialize(f), inputs, wanted)::Verdict
    least, has_races = Offload.Sections.LEAST_WORK, Offload.Sections.HAS_RACES
    before = least[], has_races[]
    least[], has_races[] = 1, false
    try
        return with_logger(() -> compare_calls(offload(f), inputs, wanted), NullLogger())
    finally
        least[], has_races[] = before
    end
end

"`compile()`, with the IR interpreted before and after each pass."
checking_passes(compile) = withenv(compile, "OFFLOAD_CHECK_PASSES" => 1)

"`compare()`, with lanes, threads and blocks for every loop that can have them."
eagerly(compare) = withenv(compare, "OFFLOAD_EAGER_LOOPS" => 1)

"As generated code, eagerly, and as the array operations that a GPU gets."
function compare_loops(@nospecialize(f), inputs, wanted)::Verdict
    verdict = compare(f, inputs, wanted)
    verdict.kind === :agrees && (verdict = eagerly(() -> compare(f, inputs, wanted)))
    return verdict.kind === :agrees ? compare(f, inputs, wanted; kernels = false) : verdict
end

function compare_calls(@nospecialize(program), inputs, wanted)::Verdict
    for (call, want) in enumerate(wanted)
        got = observe(program, inputs(call))
        got == want && continue
        given = snapshot(Tuple(inputs(call)))
        differs = want.afterwards .!= got.afterwards
        return Verdict(:wrong, "", """
            arguments: $given
            Julia:     $(want.result), leaving $(join(want.afterwards[differs], ", "))
            Offload:   $(got.result), leaving $(join(got.afterwards[differs], ", "))""")
    end
    return Verdict(:agrees)
end

"Compare one executable with native Julia on several inputs."
function check(case::Case)::Verdict
    names = parameters(case)
    function inputs(call)
        values = arguments(Xoshiro(call), case.layout; odd = case.mode === :values && iseven(call) ? 0.3 : 0.0)
        return Any[values[name] for name in names]
    end
    local f
    wanted = []
    try
        f = Core.eval(Programs, Meta.parse(source(case)))
        for call in 1:CALLS
            push!(wanted, observe(f, inputs(call)))
        end
    catch exception
        return Verdict(:invalid, string(typeof(exception)), sprint(showerror, exception))
    end
    try
        case.mode === :gradients && return compare_gradient(f, case)
        if case.mode === :growth
            example(name, x) = name === :open ? Offload.varying(x; dims = 1, upto = LONGEST) : x
            return compare(f, inputs, wanted; examples = Any[example(name, x) for (name, x) in zip(names, inputs(1))])
        end
        case.mode === :loops && return compare_loops(f, inputs, wanted)
        case.mode === :sections && return compare_sections(f, inputs, wanted[1:3])
        return case.layout.floats > 32 ? eagerly(() -> compare(f, inputs, wanted)) : compare(f, inputs, wanted)
    catch exception
        exception isa InterruptException && rethrow()
        details = sprint(showerror, exception)
        exception isa Offload.CompileError && return Verdict(:refused, exception.construct, details)
        exception isa Offload.SignatureMismatch && return Verdict(:mismatch, exception.reason, "")
        kind = exception isa Offload.InternalError ? :internal : exception isa Offload.DeviceError ? :device : :wrong
        return Verdict(kind, first(first(eachsplit(details, '\n')), 100), first(details, 2000))
    end
end

function report(case::Case, verdict::Verdict)::String
    return "$(case.layout)\n$(source(case))\n$(verdict.details)\n"
end
