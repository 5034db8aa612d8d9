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

@testset "where a program cannot print, Julia does" begin
    scaled(x) = (y = x .* 2; println(sum(y)); y .+ 1)
    mesh = Offload.Mesh(Offload.devices("cpu"; count = 2); data = 2)
    x = to_device(ones(400); sharding = Offload.Sharding(mesh, :data))
    @test startswith(refusal(scaled, x).construct, "printing on cpu:0,1")
    @test printed(() -> @test to_host(@offload scaled(x)) == fill(3, 400)) == "800.0\n"
    @test_throws "prints" Offload.save(tempname(), Offload.compile(scaled, ones(2)))
end
