"""
    Offload.Program

A function compiled to one executable by [`Offload.compile`](@ref). Call it as you would the function.
"""
struct Program
    f::Any
    keywords::Tuple{Vararg{Symbol}}
    ordered_keywords::Vector{Symbol}  # those whose order the function can see
    executable::Executable
end

function Program(call::Vector{Any}, executable::Executable)
    return Program(call[1], keys(call[2]), slurped_keywords(call), executable)
end

"The keywords of a call that its method does not take by name, and so gathers in their order."
function slurped_keywords(call::Vector{Any})::Vector{Symbol}
    keywords = collect(Symbol, keys(call[2]))
    method = length(keywords) > 1 ? called_method(call) : nothing
    return method === nothing ? keywords : setdiff(keywords, Base.kwarg_decl(method))
end

"Whether `keywords` has those among `ordered` in that order."
function keeps_order(keywords::Tuple{Vararg{Symbol}}, ordered::Vector{Symbol})::Bool
    return Symbol[name for name in keywords if name in ordered] == ordered
end

"""
    Offload.compile(f, args...; kwargs = (;), device, precision = :float32, kernels = true)

Compile all of `f(args...; kwargs...)` to one executable, or throw an [`Offload.CompileError`](@ref). The arguments are
examples, and are not changed.

The [`Program`](@ref) takes any numbers and array contents, wherever they sit, but the same types and sizes; otherwise
it throws an [`Offload.SignatureMismatch`](@ref). If the call would throw whatever the data, as it does for sizes that
do not match, `compile` throws that exception. [`Offload.varying`](@ref) leaves some sizes open.

- `device`: an [`Offload.Device`](@ref) or its name. Otherwise it is the one that the inputs are on, or the default.
- `precision`: `:tf32` or `:bfloat16` lets a GPU or TPU round the operands of Float32 products and convolutions.
  `:emulated` accepts a TPU's imitation of Float64, which is otherwise refused.
- `kernels = false` leaves everything to XLA, without Offload's own CPU and GPU kernels.

```julia
p = Offload.compile((W, x) -> tanh.(W * x), rand(Float32, 8, 4), rand(Float32, 4))
p(rand(Float32, 8, 4), rand(Float32, 4))
```
"""
function compile(@nospecialize(f::Any), @nospecialize(args::Any...); kwargs::Any = (;), options...)::Program
    keywords = as_keywords(kwargs)
    call = call_vector(f, keywords, args)
    executable = translate(call, Options(; options...))
    plain = first(split_varying(call))
    build(executable) && try_run(executable, plain, TRIAL)
    return Program(plain, executable)
end

as_keywords(kwargs::NamedTuple)::NamedTuple = kwargs
as_keywords(kwargs::AbstractDict{Symbol})::NamedTuple = NamedTuple(kwargs)

# `(k = 1)`, with no semicolon, is the number 1.
function as_keywords(kwargs::Any)
    throw(ArgumentError("`kwargs` must be a NamedTuple such as `(; k = 1)`, but is a $(typeof(kwargs))"))
end

function (program::Program)(@nospecialize(args::Any...); kwargs...)
    keywords, executable = values(kwargs), revived(program.executable)
    call = call_of(program, keywords, args)
    is_in_order = call[2] isa typeof(keywords) || keeps_order(keys(keywords), program.ordered_keywords)
    if is_in_order && suits_logger(executable.assumptions)
        outcome = try_run(executable, call, CALL)
        outcome isa SignatureMismatch && is_only_empty(outcome, executable, call) || return result_of(outcome)
    else
        check_signature(executable, call)
    end
    # The signature is the same, but the code that runs is not.
    return run_cached(is_in_order ? call : call_vector(program.f, keywords, args), executable.options)
end

"Whether all that is wrong with a call is that some dimensions which vary have length 0."
function is_only_empty(mismatch::SignatureMismatch, executable::Executable, call::Vector{Any})::Bool
    dimensions = mismatch.kind === :size ? compare_sizes(executable, call) : nothing
    return dimensions !== nothing && all(d -> d.length in d.taken || d.length == 0 && length(d.taken) > 1, dimensions)
end

"The call, with its keywords in the order of the program's example."
function call_of(program::Program, keywords::NamedTuple, @nospecialize(args::Tuple))::Vector{Any}
    if keys(keywords) !== program.keywords && issetequal(keys(keywords), program.keywords)
        keywords = NamedTuple{program.keywords}(keywords)
    end
    return call_vector(program.f, keywords, args)
end

result_of(outcome::Union{Some{Any},SignatureMismatch})::Any = outcome isa Some ? outcome.value : throw(outcome)

# A callable object may be a whole model, so its contents are not shown.
function callee_name(@nospecialize(f::Any))::Symbol
    has_name = f isa DataType || (f isa Function && Base.issingletontype(typeof(f)))
    return has_name ? nameof(f) : nameof(typeof(f))
end

Base.show(io::IO, program::Program) = print(io, "Offload.Program(", callee_name(program.f), ")")

"""
    Offload.code_stablehlo(f, args...; kwargs = (;), options...)

The StableHLO that [`Offload.compile`](@ref) would give to XLA, as a `String`.
"""
function code_stablehlo(@nospecialize(f::Any), @nospecialize(args::Any...); kwargs::Any = (;), options...)::String
    return stablehlo(translate(call_vector(f, as_keywords(kwargs), args), Options(; options...)))
end
