# The clock, and calls back to Julia from within an executable.

using Offload: in_julia

function relax(x, steps)
    for _ in 1:steps
        x = cos.(x)
    end
    return x
end

@testset "the clock is Julia's, and is read on either side of the work" begin
    function timed(x, steps)
        started, wall = time_ns(), time()
        seconds = @elapsed y = relax(x, steps)
        return y, started, wall, seconds, time_ns()
    end
    x = rand(10_000)
    program = Offload.compile(timed, x, 1)
    before, wall_before = time_ns(), time()
    y, started, wall, seconds, ended = program(x, 100)
    @test y == relax(x, 100)
    @test before <= started < ended <= time_ns() && wall_before <= wall <= time()
    @test 1e-4 < seconds <= (ended - started) / 1e9  # no processor takes a million cosines in less
    multiplied(A) = (seconds = @elapsed B = A * A; (B, seconds))
    A = ones(Float32, 600, 600)
    @test Offload.compile(multiplied, A)(A)[2] > 2e-5
end

@testset "a loop that the clock ends, and its gradient" begin
    function until(x, seconds)
        deadline, steps = time() + seconds, 0
        while steps < 3 || time() < deadline
            x, steps = x + sin(x) / 1e6, steps + 1
        end
        return x, steps
    end
    before = time()
    @test Offload.compile(until, 1.0, 0.0)(1.0, 0.02)[2] >= 3 && time() >= before + 0.02
    function slope(x, seconds)
        taken = Ref(0)
        return Offload.gradient(x -> ((y, taken[]) = until(x, seconds); y), x)[1], taken[]
    end
    got, steps = Offload.compile(slope, 1.0, 0.0)(1.0, 0.02)
    @test got ≈ foldl(((x, d), _) -> (x + sin(x) / 1e6, d + d * cos(x) / 1e6), 1:steps; init = (1.0, 1.0))[2]
end

printed(f) = mktemp((path, io) -> (redirect_stdout(f, io); flush(io); read(path, String)))

@testset "`@time` and a progress bar" begin
    function shown(x, steps)
        for step in 1:steps
            x = cos.(x)
            printstyled("\r", rpad("#"^step, steps), lpad(100step ÷ steps, 4); bold = true)
            write(stdout, '%')
        end
        return @time "rest" relax(x, steps)
    end
    x = rand(9)
    text = printed(() -> @test Offload.compile(shown, x, 8)(x, 8) == relax(x, 16))
    bar, rest = split(text, "rest: ")
    @test bar == split(printed(() -> shown(x, 8)), "rest: ")[1] && occursin(r"^\d+\.\d{6} seconds", rest)
end

function solve(x, callback)
    for step in 1:20
        x = cos.(x[1:end]) .+ sum(x[(step % 2 + 1):(step % 2 + 3)]) / 9
        in_julia(callback, step, x; returns = Bool) && break
    end
    return x
end

@testset "a callback keeps its own state, and can end the loop" begin
    recorder(history, last) = (step, x) -> (push!(history, string(big(step), x)); step == last)
    x, want, got = rand(5), String[], String[]
    program = Offload.compile(solve, x, recorder(got, 1))
    for last in (3, 30, 7)
        @test program(x, recorder(got, last)) ≈ solve(x, recorder(want, last))
        @test first.(got, 8) == first.(want, 8)
    end
    failing(_, _) = error("stop here")
    @test_throws "stop here" Offload.compile(solve, x, failing)(x, failing)
end

@testset "an object that both sides use is copied, and may not be changed" begin
    both!(f, x) = (before = in_julia(f, x; returns = Float64); x .+= 1; (before, in_julia(f, x; returns = Float64)))
    @test agrees(x -> both!(sum, x), rng -> (rand(rng, 700),))
    @test_throws "had only a copy" Offload.compile(both!, pop!, ones(3))(pop!, ones(3))
    spoil(x) = x[1] = 2.0
    @test_throws "had only a copy" Offload.compile(both!, spoil, ones(3))(spoil, ones(3))
end

@testset "refusals" begin
    @test occursin("not plain data", refusal(x -> in_julia(copy, x; returns = Vector{Float64}), ones(2)).construct)
    slope(x) = Offload.gradient(x -> in_julia(sin, x; returns = Float64), x)
    @test occursin("derivative", refusal(slope, 1.0).construct)
    clocked(x) = (time(), relax(x, 9))
    @test_throws "clock" Offload.save(tempname(), Offload.compile(clocked, ones(300)))
    mesh = Offload.Mesh(Offload.devices("cpu"; count = 2); data = 2)
    x = to_device(ones(300); sharding = Offload.Sharding(mesh, :data))
    @test occursin("a call back to Julia", refusal(clocked, x).construct)
    @test to_host(offload(clocked)(x)[2]) ≈ relax(ones(300), 9)
end
