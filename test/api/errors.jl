using Offload: CompileError, compile

const BUFFER = IOBuffer()

const FIRST_LINE = @__LINE__
function noisy(x; prefix = "x = ")
    y = 2x
    println(BUFFER, prefix, y)
    return y
end
calls_noisy(x) = noisy(x) .+ 1
nested(x, ::Val{n}) where {n} = n == 0 ? noisy(x) : nested(x, Val(n - 1))

@testset "a CompileError has the construct, the user's calls and a hint" begin
    error = refusal(calls_noisy, [1.0])
    @test error.construct == "printing to a buffer"
    @test occursin("outside the compiled function", error.hint)
    @test all(site -> site.file === Symbol(@__FILE__), error.stack)
    @test (first(error.stack).line, last(error.stack).line) == (FIRST_LINE + 3, FIRST_LINE + 6)

    message = sprint(showerror, error)
    @test startswith(message, "CompileError: Offload cannot compile printing to a buffer\n  in noisy at ")
    @test occursin("errors.jl:$(FIRST_LINE + 3)\n$(error.hint)", message)
    @test occursin(r"calls_noisy at .*errors\.jl", message)
    @test count('\n', sprint(showerror, refusal(nested, 1.0, Val(50)))) < 35
end

@testset "refused: $name" for (name, f) in (
    ("a C call", x -> ccall(:abs, Cint, (Cint,), x[1])),
    ("a C call deep in Base", x -> x[1] + getpid()),
    ("a C call within a broadcast", x -> (v -> v + getpid()).(x)),
    ("a file", x -> read("data.bin")),
    ("a channel", x -> take!(Channel{Int}(1))),
    ("a pointer", x -> unsafe_load(pointer(x))),
    ("eval", x -> Core.eval(Main, :(1 + 1))),
    ("BigInt", x -> big(x[1]) + 1),
)
    error = refusal(f, ones(Cint, 40))
    @test error isa CompileError
    @test !isempty(error.construct) && !isempty(error.hint)
    @test occursin(r"\n  in .* at .*errors\.jl:\d+\n", sprint(showerror, error))
end

@testset "every strict entry point refuses alike" begin
    @test_throws CompileError Offload.code_stablehlo(noisy, 1.0)
    @test_throws CompileError Offload.gradient(noisy, 1.0)
end

@testset "shape errors are Julia's own" begin
    for (f, args) in (
        (+, (ones(2), ones(3))), (.*, (ones(40), ones(41))), (*, (ones(4, 5), ones(4, 5))), (*, (ones(4, 5), ones(4))),
        (x -> reshape(x, 2, 2), (ones(5),)), (hcat, (ones(2), ones(3))), (dot, (ones(2), ones(3))),
        (mul!, (ones(4, 4), ones(4, 5), ones(5, 6))), ((y, x) -> y[1:2] = x, (ones(4), ones(3))),
        (Ops.conv, (ones(5, 5, 4, 1), ones(3, 3, 2, 6))), (x -> Ops.maxpool(x, 6), (ones(5, 1, 1),)),
    )
        @test_throws DimensionMismatch compile(f, args...)
        @test_throws DimensionMismatch offload(f)(args...)
    end
    @test_throws "x has 4 channels, but w of size (3, 2, 6)" compile(Ops.conv, ones(5, 4, 1), ones(3, 2, 6))
end

@testset "so are other errors that no data avoids" begin
    @test_throws MethodError compile(x -> x + "text", 1)
    @test_throws UndefVarError compile(x -> x + no_such_name, 1)
    @test_throws FieldError compile(x -> x.absent, (; present = 1))
    @test_throws BoundsError compile(x -> x[3], [1, 2])

    # Only a call changes the arguments.
    fail!(x) = (x[1] = 0; error("failed"))
    x = [1]
    @test_throws "failed" compile(fail!, x)
    @test x == [1]
    @test_throws "failed" offload(fail!)(x)
    @test x == [0]
end

@testset "options" begin
    message = ["ArgumentError", "`kernel` is not an option", "`kernels`"]
    @test_throws message compile(abs, 1; kernel = false)
    @test_throws message offload(abs; kernel = false)
    @test_throws message @offload kernel=false abs(1)
    @test_throws message Offload.code_stablehlo(abs, 1; kernel = false)
    @test_throws "kwargs = (; dims = " compile(sum, [1]; dims = 1)
    @test_throws "`kwargs` must be a NamedTuple" compile(sum, [1]; kwargs = (dims = 1))
    @test_throws "`kernels` must be a Bool" compile(abs, 1; kernels = :no)
end

"What two attempts at a call print in a new Julia with these environment variables."
function attempts_with(variables...)
    script = """
        using Offload
        for attempt in 1:2
            try
                @offload abs(1)
            catch exception
                println(replace(sprint(showerror, exception), '\\n' => ' '))
            end
        end
        """
    return in_new_process(script, variables...)
end

@testset "what is missing is named" begin
    mktempdir() do folder
        plugin = joinpath(folder, "plugin.so")
        for (variable, path) in ("OFFLOAD_CPU_PLUGIN" => plugin, "OFFLOAD_BUILD_DIR" => folder)
            first, second = attempts_with(variable => path)
            @test startswith(first, "DeviceError: ") && occursin(path, first)
            @test second == first
        end
    end
end

@testset "messages that need no program to give them" begin
    careful(x) = (@debug "at $x"; @warn "slow path" x maxlog = 1; x + 1)
    @test (@test_logs (:warn, "slow path") Offload.compile(careful, 1.0)(2.0)) == 3.0
end

@testset "the default generator's state is never specialised on" begin
    @test_throws Offload.CompileError Offload.compile(x -> (x, Val(rand(Int))), [1.0])
    @test_throws Offload.CompileError Offload.compile(x -> rand() < 2 ? x + getpid() : x, 1.0)
end

"The lines of this file in the backtrace of what `call` throws, innermost first, for the functions in `names`."
function thrown_at(call, names)
    try
        call()
    catch exception
        frames = filter(frame -> frame.func in names, stacktrace(catch_backtrace()))
        return typeof(exception), [(frame.func, basename(string(frame.file)), frame.line) for frame in frames]
    end
end

@noinline traced_leaf(x, i) = x[i]
@noinline function traced_stem(x, i, j, k)
    total = traced_leaf(x, i)
    for step in 1:j
        total += x[step]
        total += traced_leaf(x, step + 1)
    end
    try
        total += sum(sqrt.(x .- k))
    finally
        x[1] += 0
    end
    return total
end
@noinline traced_shapes(a, x) = sum(a * x)

@testset "an exception has the user's stack" begin
    names, x = (:traced_leaf, :traced_stem, :traced_shapes), ones(50)
    for summaries in (nothing, "1")
        program = withenv(() -> Offload.compile(traced_stem, x, 1, 1, 0.0), "OFFLOAD_EAGER_SUMMARIES" => summaries)
        for args in ((x, 51, 1, 0.0), (x, 1, 50, 0.0), (x, 1, 3, 2.0))
            native = thrown_at(() -> traced_stem(args...), names)
            @test !isempty(native[2]) && thrown_at(() -> program(args...), names) == native
        end
    end
    native = thrown_at(() -> traced_shapes(ones(2, 3), x), names)
    @test thrown_at(() -> Offload.compile(traced_shapes, ones(2, 3), x), names) == native
    @test thrown_at(() -> @offload(traced_shapes(ones(2, 3), x)), names) == native
    shown = try @offload traced_shapes(ones(2, 3), x) catch e; sprint(showerror, e, catch_backtrace()) end
    @test occursin(r"\[1\] traced_shapes\s+@ \S*errors.jl", shown)
    @test occursin(r"always throws +DimensionMismatch", string(Offload.explain(traced_shapes, ones(2, 3), x)))
end
