# Runs one function natively and compiled, and says how the two differ.

"What a call gave or threw, and its arguments afterwards."
struct Run
    result::Any
    arguments::Vector{Any}
end

const OffloadsOwn = Union{Offload.CompileError,Offload.SignatureMismatch,Offload.DeviceError,Offload.InternalError}

function run_on_copies(f, arguments::Vector{Any})::Run
    copies = deepcopy(arguments)
    try
        return Run(invokelatest(f, copies...), copies)
    catch exception
        exception isa OffloadsOwn && rethrow()
        return Run(Offload.Thrown(typeof(exception)), copies)
    end
end

"""
Whether two values have the same types and fields, with `near` for the floats in them. Arrays are compared by their
elements, since what a wrapper such as `UpperTriangular` hides may be uninitialised.
"""
function matches(near, a, b, seen = IdSet())::Bool
    typeof(a) === typeof(b) || return false
    a isa Base.IEEEFloat && return isequal(a, b) || near(a, b)
    (a === b || a in seen) && return true
    a isa Union{BigInt,BigFloat,AbstractString,AbstractSet,AbstractDict,Type} && return isequal(a, b)
    ismutable(a) && push!(seen, a)
    if a isa Union{DenseArray,BitArray,SubArray,LinearAlgebra.AbstractTriangular,Symmetric,Hermitian}
        axes(a) == axes(b) || return false
        return all(i -> isassigned(a, i) ? isassigned(b, i) && matches(near, a[i], b[i], seen) : !isassigned(b, i),
                   keys(a))
    end
    return nfields(a) > 0 && all(1:nfields(a)) do i
        isdefined(a, i) ? isdefined(b, i) && matches(near, getfield(a, i), getfield(b, i), seen) : !isdefined(b, i)
    end
end

is_identical(a, b) = matches(Returns(false), a, b)

"Call `visit` on each number in a value."
function each_number(visit, x, seen = IdSet())
    x isa Union{Base.BitInteger,Base.IEEEFloat,Bool,BigInt,BigFloat} && return visit(x)
    (x isa Union{Type,Module,Task,IO} || x in seen) && return
    ismutable(x) && push!(seen, x)
    if x isa Array
        foreach(i -> isassigned(x, i) && each_number(visit, x[i], seen), eachindex(x))
    else
        foreach(i -> isdefined(x, i) && each_number(visit, getfield(x, i), seen), 1:nfields(x))
    end
end

function holds_numbers(arguments::Vector{Any})::Bool
    found = Ref(false)
    each_number(_ -> found[] = true, arguments)
    return found[]
end

"The largest finite float in a value, and the `eps` of the narrowest type of float."
function scale_of(x)
    largest, coarsest = Ref(0.0), Ref(eps())
    each_number(x) do number
        (number isa Base.IEEEFloat && isfinite(number)) || return
        largest[], coarsest[] = max(largest[], abs(number)), max(coarsest[], eps(typeof(number)))
    end
    return largest[], coarsest[]
end

"Sums and products of arrays, and the loops of factorizations. A residual of these is all rounding error."
const REORDERED = r"stablehlo\.(reduce|dot_general|custom_call|while)\b"

"Otherwise only the last digits may differ: by XLA's functions, or by a `muladd`."
const LAST_DIGITS = 16

function nearness(native::Run, stablehlo::String)
    occursin(REORDERED, stablehlo) || return (a, b) -> isapprox(a, b; rtol = LAST_DIGITS * eps(typeof(a)))
    largest, coarsest = scale_of(native)
    return (a, b) -> abs(a - b) <= sqrt(coarsest) * largest
end

"The run without the assertion's own truth, if that came from comparing two sides."
sides_of(run::Run) = run.result isa Tuple{Any,Any,Vararg} ? Run(Base.front(run.result), run.arguments) : run

function without_subnormals(f)
    set_zero_subnormals(true)
    try
        return f()
    finally
        set_zero_subnormals(false)
    end
end

brief(x) = try first(repr(x; context = :limit => true), 400) catch; string(typeof(x)) end

"The outcome and its details, or `nothing` if Julia does not agree with itself, as with random or uninitialised arrays."
function judge(f, arguments::Vector{Any}, native::Run)
    program = try
        Offload.compile(f, arguments...)
    catch exception
        exception isa Offload.CompileError && return refused, exception.construct
        exception isa OffloadsOwn && rethrow()
        native.result == Offload.Thrown(typeof(exception)) && return constant, ""
        return wrong, "Julia:   $(brief(native.result))\ncompile: $(brief(exception))"
    end
    stablehlo = Offload.stablehlo(program.executable)
    compiled = run_on_copies(program, arguments)
    is_identical(native, compiled) && return (occursin(r"@main\(\)", stablehlo) ? constant : identical), ""
    is_identical(native, run_on_copies(f, arguments)) || return nothing
    details = "given:   $(brief(Tuple(arguments)))\nJulia:   $(brief(native.result))\n" *
              "Offload: $(brief(compiled.result))"
    near = nearness(native, stablehlo)
    matches(near, native, compiled) && return rounded, details
    matches(near, sides_of(native), sides_of(compiled)) && return flipped, details
    flushed = without_subnormals(() -> run_on_copies(f, arguments))
    return (matches(near, flushed, compiled) ? subnormal : wrong), details
end
