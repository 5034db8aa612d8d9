using Printf: @printf

function printed(f)
    mktemp() do _, file
        redirect_stdio(() -> outcome(f, ()); stdout = file, stderr = file)
        read(seekstart(file), String)
    end
end

"Whether one executable prints what Julia does, which is something, for each tuple of arguments."
function prints_alike(f, calls...)
    program = Ref{Any}()
    isempty(printed(() -> program[] = Offload.compile(f, deepcopy(first(calls))...))) || return false
    return all(calls) do args
        before = Offload.stats().executions
        want, got = printed(() -> f(deepcopy(args)...)), printed(() -> program[](deepcopy(args)...))
        want == got || println("Julia:\n$want\nOffload:\n$got")
        want == got != "" && Offload.stats().executions == before + 1
    end
end

struct Point
    x::Float32
    tags::Vector{Int}
end

Base.show(io::IO, point::Point) = print(io, "⟨", point.x, point.tags, "⟩")

@testset "values as they are at the time" begin
    function report(v, x)
        println("v = ", v, " and $(2x) ", x > 0 ? :up : nothing)
        v[1] += 1
        @show v sum(v) Point(x, v)
        @printf("%.2f %d\n", x, v[1])
        print(stderr, v .> 2, '\n')
        flush(stdout)
        println()
    end
    @test prints_alike(report, ([1, 2], 0.5), ([3, 4], -1.5))
end

const EPOCH, HISTORY, SHOWN = Ref(0), Float64[], Ref(0)
settings = (; units = Dict(:scale => 1.0), weights = zeros(2))

struct Loss
    value::Float64
end

label(; prefix = "epoch ") = sprint(io -> print(io, prefix, EPOCH[]))
Base.show(io::IO, loss::Loss) = print(io, label(), HISTORY, ": ", loss.value * settings.units[:scale], settings.weights)

struct Captured end
let count = Ref(0)
    global advance() = count[] += 1
    global rewind() = count[] = 0
    Base.show(io::IO, ::Captured) = print(io, "#", count[])
end

struct Counted end
Base.show(io::IO, ::Counted) = print(io, SHOWN[] += 1)

@testset "`show` sees the globals as they are at the time" begin
    function train(x, n)
        rewind()
        for epoch in 1:n
            EPOCH[] = epoch
            settings.weights .= x .* epoch
            settings.units[:scale] = epoch
            advance()
            println(Loss(sum(x)), " ", [Loss(1.0)], Any[(Captured(),)], " $(Loss(x[1]))")
            @info "step" loss = Loss(x[2])
        end
        EPOCH[] = -1
    end
    with_console(f) = (args...) -> Base.CoreLogging.with_logger(() -> f(args...), Base.CoreLogging.SimpleLogger(stdout))
    program = Offload.compile(train, [1.0, 2.0], 2)
    for args in (([1.0, 2.0], 2), ([3.0, 4.0], 3))
        @test printed(() -> with_console(program)(args...)) == printed(() -> with_console(train)(args...))
    end
    program([1.0, 2.0], 0)
    @test EPOCH[] == -1 && settings.weights == [9, 12]

    labels(x) = map(i -> (push!(HISTORY, x * i); (string(Loss(x)), repr(Loss(2.0)))), (1, 2))
    got = Offload.compile(labels, 1.0)(3.0)
    @test HISTORY == [3, 6]
    @test got == (empty!(HISTORY); labels(3.0))

    constant = Offload.compile(() -> string(Loss(1.0)))
    EPOCH[] = 7
    @test constant() == string(Loss(1.0))
    @test refusal(() -> Symbol(Loss(1.0))) !== nothing
    function joined(i)
        EPOCH[] = i
        texts = join((Loss(1.0),)), join((EPOCH[] + k for k in 1:2), ", ")
        EPOCH[] = 0
        return texts
    end
    @test Offload.compile(joined, 1)(2) == joined(2)
end

@testset "a `show` that changes what the function uses is left to Julia" begin
    numbered(x) = (text = string(Counted()); (text, sum(x .* SHOWN[])))
    @test contains(refusal(numbered, ones(300)).construct, "whose `show` changes SHOWN")
    SHOWN[] = 0
    @test @offload(numbered(ones(300))) == ("1", 300.0)
end

@testset "loops, branches and exceptions" begin
    function collatz(n)
        for outer in 1:2
            m = n + outer
            while m != 1
                isodd(m) ? println(outer, " odd ", m) : m > 50 && error("too large")
                m = isodd(m) ? 3m + 1 : m ÷ 2
            end
        end
        println("done")
    end
    @test prints_alike(collatz, (1,), (3,), (6,))
    @test prints_alike(x -> sum((v -> (v > 0 && print(v, ' '); v)).(x)), (collect(-40:40),), (collect(40:-1:-40),))
end

@testset "a gradient prints once" begin
    function loss(x, n)
        for i in 1:n
            x = x * x
            println(i, ": ", x)
        end
        return x
    end
    program = Offload.compile((x, n) -> Offload.value_and_gradient(loss, x, n), 1.5, 3)
    @test printed(() -> program(1.5, 4)) == printed(() -> loss(1.5, 4))
end

@testset "logging" begin
    function train(x, n)
        for i in 1:n
            x = x ./ 2
            @info "step $i" i total = sum(x)
            sum(x) < 1 && @warn "small" maxlog = 1
        end
    end
    records(f) = [(r.level, r.message, r.line, r.kwargs...) for r in first(Test.collect_test_logs(f))]
    program = Offload.compile(train, [1.0, 2.0], 1)
    @test records(() -> program([1.0, 2.0], 3)) == records(() -> train([1.0, 2.0], 3))
    @test_logs (:warn, "small") min_level = Base.CoreLogging.Warn program([1.0, 2.0], 2)
end

const Logs = Base.CoreLogging

"What `f` returns or throws, and what it logs at `level` and above."
function logged(f, level; catch_exceptions = false)
    logs, result = Test.collect_test_logs(() -> try f() catch e; typeof(e) end; min_level = level, catch_exceptions)
    pairs(log) = [key => value isa Tuple ? typeof(value[1]) : value for (key, value) in log.kwargs]
    return result, [(log.level, log.message, log.line, log.id, pairs(log)) for log in logs]
end

@testset "one program follows the logger" begin
    function descend(x, calls)
        for i in 1:2
            x = x ./ 2
            @debug "step $i" total = sum(x) count = (calls[1] += 1)
            Logs.@logmsg Logs.LogLevel(-1) "training" progress = i / 2 _id = :training
        end
        @debug "done" root = sqrt(x[1]) maxlog = 5
        @info "finished" count = (calls[1] += 10)
        return sum(x), calls[1]
    end
    x = fill(1.0, 300)
    for example in (Logs.Debug, Logs.Warn)
        program = Logs.with_logger(() -> Offload.compile(descend, x, [0]), Test.TestLogger(min_level = example))
        for level in (Logs.Info, Logs.Debug, Logs.LogLevel(-1), Logs.Warn), y in (x, -x),
            catch_exceptions in (false, true)
            want = logged(() -> descend(y, [0]), level; catch_exceptions)
            @test logged(() -> program(y, [0]), level; catch_exceptions) == want
            @test logged(() -> (@offload descend(y, [0])), level; catch_exceptions) == want
        end
        before = Offload.stats().compilations
        agree(level) = logged(() -> program(x, [0]), level) == logged(() -> descend(x, [0]), level)
        withenv(() -> @test(agree(Logs.Info)), "JULIA_DEBUG" => nameof(@__MODULE__))
        Logs.disable_logging(Logs.Debug)
        try
            @test agree(Logs.Debug)
        finally
            Logs.disable_logging(Logs.Debug - 1)
        end
        @test Offload.stats().compilations == before
        @test first(logged(() -> program([1.0], [0]), Logs.Info)) == Offload.SignatureMismatch
    end
end

struct Picky <: Logs.AbstractLogger end
Logs.min_enabled_level(::Picky) = Logs.BelowMinLevel
Logs.shouldlog(::Picky, level, origin...) = level >= Logs.Info

@testset "a message that is off is not in the program" begin
    function noisy(x)
        y = 2 .* x
        @debug "process" pid = ccall(:getpid, Cint, ()) total = sum(y)
        return sum(y .+ 1)
    end
    x = ones(300)
    @test logged(() -> (@offload noisy(x)), Logs.Debug) == logged(() -> noisy(x), Logs.Debug)
    for logger in (Picky(), Logs.current_logger())
        Logs.with_logger(logger) do
            path, before = tempname(), Offload.stats().executions
            Offload.save(path, Offload.compile(noisy, x))
            @test Offload.load(path)(x) == @offload(noisy(x)) == 900
            @test Offload.stats().executions == before + 2
        end
    end
end

@testset "where a program cannot print, Julia does" begin
    scaled(x) = (y = x .* 2; println(sum(y)); y .+ 1)
    mesh = Offload.Mesh(Offload.devices("cpu"; count = 2); data = 2)
    x = to_device(ones(400); sharding = Offload.Sharding(mesh, :data))
    @test startswith(refusal(scaled, x).construct, "printing on cpu:0,1")
    @test printed(() -> @test to_host(@offload scaled(x)) == fill(3, 400)) == "800.0\n"
    @test_throws "prints" Offload.save(tempname(), Offload.compile(scaled, ones(2)))
end
