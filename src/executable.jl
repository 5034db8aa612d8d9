# A compiled call, and the guards that say when it applies.

"The options of `compile`, `offload` and `code_stablehlo`."
struct Options
    device::Union{Device,Nothing}
    precision::Symbol
    kernels::Bool
end

const PRECISIONS = (:float32, :tf32, :bfloat16, :emulated)

function Options(; device::Any = nothing, precision::Any = :float32, kernels::Any = true, unknown...)
    isempty(unknown) || throw(unknown_option(first(keys(unknown))))
    kernels isa Bool || throw(ArgumentError("the option `kernels` must be a Bool, but is $(repr(kernels))"))
    if precision ∉ PRECISIONS
        choices = join(map(repr, PRECISIONS), ", ", " or ")
        throw(ArgumentError("the option `precision` must be $choices, but is $(repr(precision))"))
    end
    return Options(as_device(device), precision, kernels)
end

function unknown_option(name::Symbol)::ArgumentError
    known = join(("`$option`" for option in fieldnames(Options)), ", ")
    return ArgumentError(
        "`$name` is not an option of Offload, which has $known. A keyword of the function itself goes in the call, " *
        "or for `compile` and `code_stablehlo` in `kwargs = (; $name = ...)`.",
    )
end

"What a translation has asked about Julia's methods and constants, with the answers; see `still_holds`."
mutable struct Assumptions
    const questions::Vector{Any}
    const of_logger::Vector{Any}  # those whose answers can change within one world
    @atomic world::UInt  # the last in which they are known to hold
end

Assumptions() = Assumptions(Any[], Any[], Base.get_world_counter())

function is_current(assumptions::Assumptions)::Bool
    world = Base.get_world_counter()
    (@atomic assumptions.world) == world && return true
    invokelatest(all, still_holds, assumptions.questions)::Bool || return false
    @atomic assumptions.world = world
    return true
end

suits_logger(assumptions::Assumptions)::Bool = all(still_holds, assumptions.of_logger)

function set_logger_apart!(assumptions::Assumptions)::Nothing
    is_of_logger(question::Core.SimpleVector) = question[2] === ask_logger
    unique!(append!(assumptions.of_logger, filter(is_of_logger, assumptions.questions)))
    filter!(!is_of_logger, assumptions.questions)
    return nothing
end

"The core's program for one call."
mutable struct Executable
    const handle::Ptr{Cvoid}
    const references::Core.SimpleVector  # the objects that the core points to
    const assumptions::Assumptions
    const options::Options
    const work::Float64  # an estimate of its operations on array elements
    const is_on_cpu::Bool
    const dimensions::Vector{Any}  # the `VaryingDimension`s of its inputs
    const room::Int  # the elements that an array of unbounded length may have, or 0
    const example::Union{Vector{Any},Nothing}  # the call that it was made from, if a package is being precompiled
    @atomic sizes::UInt  # `hash_sizes` of the last call that the cache found it for
    @atomic successor::Union{Executable,Nothing}  # one with more room, which takes its place once a run has needed that
end

is_precompiling()::Bool = ccall(:jl_generating_output, Cint, ()) != 0

const REVIVED = Base.Lockable(IdDict{Executable,Executable}())

"""
The executable that serves in this one's place: itself, its last successor, or a new one for the same call if it comes
from a precompiled package, which keeps no pointers.
"""
function revived(executable::Executable)::Executable
    successor = @atomic executable.successor
    successor === nothing || successor.handle == C_NULL || return revived(successor)
    executable.handle == C_NULL || return executable
    @lock REVIVED get!(REVIVED[], executable) do
        fresh = translate(executable.example, executable.options)
        build(fresh)
        fresh
    end
end

# A copy would point to the core's program without keeping it alive.
Base.deepcopy_internal(executable::Executable, ::IdDict) = executable

"The evaluator recurses as the code that it evaluates does. Only the pages that it touches take memory."
const STACK_BYTES = 512 * 2^20

function with_large_stack(f::Any)
    function attempt()
        try
            return f()
        catch exception
            return Failure(exception, Core.svec())
        end
    end
    # Making a task moves on the state that later tasks' random streams are forked from.
    generator = Rules.borrow_generator()
    task = Task(attempt, STACK_BYTES)
    Rules.return_generator(generator)
    return checked(fetch(schedule(task)))
end

free(executable::Executable)::Nothing = @ccall $(@entry free)(executable.handle::Ptr{Cvoid})::Cvoid

"The effort that a translation may take, and what the core then says of it; see core/eval/values/budget.h."
mutable struct Bill
    const allowance::Int  # negative for no limit
    const is_familiar::Bool  # whether the same code has been compiled for several other sizes
    spent::Int
    work::Float64  # if it was refused, the operations on array elements that it had seen
    is_over::Bool  # whether it was refused for its effort
    blames_loop::Bool  # or for a limit, and mostly spent it in one unrolled loop
end

Bill(allowance::Int = -1; is_familiar::Bool = false) = Bill(allowance, is_familiar, 0, 0.0, false, false)

# A function of its own can be precompiled, which the body of a task cannot.
@noinline function ask_core(
    call::Vector{Any}, options::Options, assumptions::Assumptions, bill::Bill, dimensions::Vector{Any}, room::Int,
)
    questions, device = assumptions.questions, core_name(options.device)
    try
        return @core translate(
            call::Any, questions::Any, device::Any, options::Any, dimensions::Any, room::Int, bill::Ref{Bill},
        )
    finally
        set_logger_apart!(assumptions)
    end
end

"""
Translate a call, given as the function, a NamedTuple of keywords and the arguments, to StableHLO. The sizes of its
`Varying` examples are left open, as are any further `VaryingDimension`s.
"""
function translate(
    call::Vector{Any}, options::Options, assumptions::Assumptions = Assumptions(), bill::Bill = Bill(),
    further::Vector{Any} = Any[], least_room::Int = 0,
)::Executable
    plain, dimensions = split_varying(call)
    append!(dimensions, further)
    made = with_large_stack(() -> ask_core(plain, options, assumptions, bill, dimensions, least_room))
    handle, references, work, is_on_cpu, room = made::Core.SimpleVector
    example = is_precompiling() ? pushfirst!(deepcopy(call[2:end]), call[1]) : nothing
    fields = (handle, references, assumptions, options, work, is_on_cpu, dimensions, room, example)
    return finalizer(free, Executable(fields..., 0, nothing))
end

"The paths of the arrays among its inputs that it resizes."
function resized_inputs(executable::Executable)::Vector{InputPath}
    return collect(InputPath, GC.@preserve executable @core resized_inputs(executable.handle::Ptr{Cvoid}))
end

function stablehlo(executable::Executable)::String
    return GC.@preserve executable @core stablehlo(executable.handle::Ptr{Cvoid})
end

"An op of the IR, after the device's passes."
struct Operation
    name::Symbol
    around::Vector{Symbol}  # the names of the ops whose bodies it is in, the outermost first
    types::Vector{String}  # of its operands and then its results
end

function operations(executable::Executable)::Vector{Operation}
    rows = GC.@preserve executable @core operations(executable.handle::Ptr{Cvoid}, executable.options.kernels::Bool)
    return Operation[Operation(row...) for row in rows]
end

function devices(executable::Executable)::Vector{Device}
    return named(GC.@preserve executable @core program_device(executable.handle::Ptr{Cvoid}))
end

"Have XLA compile it. Returns true if the call throws whatever the data is."
function build(executable::Executable)::Bool
    return GC.@preserve executable @core load(executable.handle::Ptr{Cvoid})
end

"What a run is for; see core/julia/rebuild.h."
@enum Purpose::UInt8 TRIAL CALL SECTION

const REDEFINED = SignatureMismatch(:redefined, "a method or constant that it uses has been redefined")

"Throw a `SignatureMismatch` unless the executable was compiled for the types, sizes and aliasing of the call."
function check_signature(executable::Executable, call::Vector{Any})::Nothing
    is_current(executable.assumptions) || throw(REDEFINED)
    return GC.@preserve executable @core check_call(executable.handle::Ptr{Cvoid}, call::Any)
end

"A dimension of an input, with its length in a call and those that an executable takes."
struct ComparedDimension
    path::String
    number::Int
    taken::UnitRange{Int}
    length::Int
end

"Those of all the arrays that could vary in size, or `nothing` if the call differs from the signature in another way."
function compare_sizes(executable::Executable, call::Vector{Any})::Union{Vector{ComparedDimension},Nothing}
    rows = GC.@preserve executable @core compare_sizes(executable.handle::Ptr{Cvoid}, call::Any)
    rows === nothing && return nothing
    return ComparedDimension[ComparedDimension(path, d, least:most, n) for (path, d, least, most, n) in rows]
end

"`Some` result of the call, or a `SignatureMismatch` if the executable does not apply to it."
function try_run(
    executable::Executable, call::Vector{Any}, purpose::Purpose, printed::Base.RefValue{Int} = Ref(0),
)::Union{Some{Any},SignatureMismatch}
    successor = @atomic executable.successor
    successor === nothing || return try_run(successor, call, purpose, printed)
    is_current(executable.assumptions) || return REDEFINED
    handle = executable.handle
    outcome = GC.@preserve executable @core run(handle::Ptr{Cvoid}, call::Any, purpose::UInt8, printed::Ref{Int})
    outcome isa SignatureMismatch && return outcome
    outcome isa Primitives.GaveUp || return Some{Any}(returned(outcome, purpose))
    outcome === Primitives.OUTGROWN || return Some{Any}(run_thoroughly(call, executable.options, purpose))
    return run_with_more_room(executable, call, purpose, printed)
end

"Each successor has this many times the room."
const MORE_ROOM = 16

# One that has no more room to give, as for a loop that never ends, is not kept.
function run_with_more_room(executable::Executable, call::Vector{Any}, purpose::Purpose, printed::Base.RefValue{Int})
    (; options, dimensions, room) = executable
    successor = translate(call, options, Assumptions(), Bill(), dimensions, MORE_ROOM * room)
    build(successor)
    @atomic executable.successor = successor
    try
        return try_run(successor, call, purpose, printed)
    catch error
        error isa Union{OutOfMemoryError,StackOverflowError} && @atomic executable.successor = nothing
        rethrow()
    end
end

"The value of a run, from the result and whether its arrays are on the device."
function returned((result, is_on_device)::Core.SimpleVector, purpose::Purpose)
    return is_on_device::Bool && purpose != SECTION ? leave_on_device(result) : result
end

function call_vector(f::Any, keywords::NamedTuple, arguments::Tuple)::Vector{Any}
    @nospecialize
    call = Vector{Any}(undef, 2 + nfields(arguments))
    call[1], call[2] = f, keywords
    for i in 1:nfields(arguments)
        call[2 + i] = getfield(arguments, i)
    end
    return call
end
