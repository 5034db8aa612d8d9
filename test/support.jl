# Native Julia is the oracle: these compile a function once, and compare that one executable with it on several inputs.

# No test may depend on an earlier run. Those of the disk cache give it a folder of their own.
ENV["OFFLOAD_CACHE_MB"] = 0

# Many tests look at the code for the CPU. Those in gpu.jl name their device.
get!(ENV, "OFFLOAD_DEVICE", "cpu")

# No time may decide what is offloaded.
Offload.Sections.HAS_RACES[] = false

"A plugin that runs what is compiled for a TPU on the CPU; see test/core/runtime/mock_tpu.cpp."
const MOCK_TPU = joinpath(Offload.core_prefix(), "test", "core", "runtime", "libmock_tpu.so")

"What `f` throws, as it is shown, or else an empty string."
message_of(f) = try f(); "" catch error; sprint(showerror, error) end

"The lines that a script prints in a new Julia, with some environment variables set, and started through `launcher`."
function in_new_process(script, variables...; launcher = ``, options = ``)
    load_path = "JULIA_LOAD_PATH" => join(Base.load_path(), ':')
    return readlines(addenv(`$launcher $(Base.julia_cmd()) $options --startup-file=no --eval $script`, load_path, variables...))
end

"The ops of the IR that a call compiles to, before any become generated code."
function operations(f, args...; options...)
    return Offload.operations(Offload.translate(Any[f, (;), args...], Offload.Options(; options...)))
end

count_ops(name, f, args...; options...) = count(op -> op.name === name, operations(f, args...; options...))

"How many loops are left where XLA gets them all."
loop_count(f, args...) = count_ops(:while, f, args...; kernels = false)
has_loop(f, args...) = loop_count(f, args...) > 0

tolerance(::Type{Float16}) = 1e-2
tolerance(::Type{Float32}) = 1e-4
tolerance(::Type{Float64}) = 1e-10

const Inexact = Union{Base.IEEEFloat,Complex{<:Base.IEEEFloat}}

"Whether two values have the same types and contents. Floats must be near, or `exact`ly equal."
function same(want, got; exact = false)
    typeof(want) === typeof(got) || return false
    want isa Inexact && return same([want], [got]; exact)
    if want isa AbstractArray
        axes(want) == axes(got) || return false
        is_float = eltype(want) <: Inexact && isconcretetype(eltype(want))
        is_float || return all(same(want[i], got[i]; exact) for i in eachindex(want))
        exact && return isequal(want, got)
        finite = isfinite.(want)
        a, b = ComplexF64.(want[finite]), ComplexF64.(got[finite])
        allowed = tolerance(real(eltype(want))) * max(norm(a), 1e-2)
        return isequal(want[.!finite], got[.!finite]) && norm(a - b) <= allowed
    end
    if want isa AbstractDict
        return issetequal(keys(want), keys(got)) && all(same(want[k], got[k]; exact) for k in keys(want))
    end
    (nfields(want) == 0 || want isa Union{Type,Module,AbstractString,BigInt}) && return isequal(want, got)
    return all(1:nfields(want)) do i
        isdefined(want, i) || return !isdefined(got, i)
        return isdefined(got, i) && same(getfield(want, i), getfield(got, i); exact)
    end
end

function outcome(f, args)
    try
        return (; value = f(args...), threw = Nothing, args)
    catch exception
        exception isa Union{Offload.SignatureMismatch,Offload.InternalError,Offload.DeviceError} && rethrow()
        return (; value = nothing, threw = typeof(exception), args)
    end
end

"""
Whether `f`, compiled once, does what Julia does on the arguments that `inputs(rng)` gives for several seeds: it has the
same result or type of exception, leaves its arguments the same, and takes one execution.
"""
function agrees(f, inputs; exact = false, seeds = 1:3, options...)
    program = Offload.compile(f, inputs(Xoshiro(1))...; options...)
    return all(seeds) do seed
        want = outcome(f, inputs(Xoshiro(seed)))
        before = Offload.stats()
        got = outcome(program, inputs(Xoshiro(seed)))
        after = Offload.stats()
        is_same = same(want, got; exact)
        is_same || println("seed $seed\n  Julia:   ", first(repr(want), 600), "\n  Offload: ", first(repr(got), 600))
        is_same && after.executions == before.executions + 1 && after.compilations == before.compilations
    end
end

"Whether `f` agrees as generated code, with lanes and threads wherever they can be, and as XLA's code alone."
function agrees_every_way(f, inputs; options...)
    return agrees(f, inputs; options...) && agrees(f, inputs; kernels = false, options...) &&
           withenv(() -> agrees(f, inputs; options...), "OFFLOAD_EAGER_LOOPS" => 1)
end

"The `CompileError` for a call, or `nothing` if it compiles."
function refusal(f, args...)
    try
        Offload.compile(f, args...)
        return nothing
    catch exception
        return exception isa Offload.CompileError ? exception : rethrow()
    end
end

"""
Whether the gradient of `f` and its derivative along a direction, compiled once, agree with central differences of
native Julia's `f`. The arguments are numbers and arrays; those that are not `Float64` or `ComplexF64` stay fixed.
"""
function differentiates(f, inputs; seeds = 1:2, rtol = 1e-6, forward = true)
    draw(rng, x) = !(eltype(x) <: Inexact) ? nothing : x isa Number ? randn(rng, typeof(x)) : randn!(rng, similar(x))
    directions(seed) = map(Base.Fix1(draw, Xoshiro(-seed)), inputs(Xoshiro(seed)))
    pushed = forward ? (args, d) -> (Offload.jvp(f, deepcopy(args), d)[2],) : Returns(())
    both(args, d) = pushed(args, d), Offload.gradient(f, args...)
    program = Offload.compile(both, inputs(Xoshiro(1)), directions(1))
    return all(seeds) do seed
        d = directions(seed)
        at(h) = f(map((x, v) -> v === nothing ? x : x + h * v, inputs(Xoshiro(seed)), d)...)
        want = (at(1e-6) - at(-1e-6)) / 2e-6
        tangents, gradients = program(inputs(Xoshiro(seed)), d)
        got = (tangents..., sum(v === nothing ? 0.0 : real(dot(v, g)) for (v, g) in zip(d, gradients)))
        is_near = all(slope -> isapprox(slope, want; rtol, atol = 1e-8 * max(1, abs(at(0.0)))), got)
        is_near || println("seed $seed\n  Julia:   $want\n  Offload: $got")
        is_near
    end
end

"Every method that `modules` define, closures and methods of other packages' functions included."
function methods_in(modules)
    found = Method[]
    Base.visit(method -> method.module in modules && push!(found, method), Core.methodtable)
    return found
end

"The global that a piece of lowered code names, as `f` or as `Base.f`, or `nothing`."
function named_global(code, part)
    part isa Core.SSAValue && return named_global(code, code.code[part.id])
    part isa GlobalRef && return part
    is_dot = Meta.isexpr(part, :call, 3) && part.args[1] == GlobalRef(Base, :getproperty) && part.args[3] isa QuoteNode
    owner = is_dot ? named_global(code, part.args[2]) : nothing
    (owner !== nothing && isconst(owner) && getglobal(owner.mod, owner.name) isa Module) || return nothing
    return GlobalRef(getglobal(owner.mod, owner.name), part.args[3].value)
end

function undefined_names(method)
    isdefined(method, :source) || return GlobalRef[]
    code, found = Base.uncompressed_ir(method), GlobalRef[]
    parts = copy(code.code)
    while !isempty(parts)
        part = pop!(parts)
        part isa Expr && append!(parts, part.args)
        part isa Core.GotoIfNot && push!(parts, part.cond)
        part isa Core.ReturnNode && push!(parts, part.val)
        name = named_global(code, part)
        name === nothing || isdefined(name.mod, name.name) || push!(found, name)
    end
    return unique(found)
end
