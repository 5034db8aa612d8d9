# What a running program shares with the rest of Julia: its output, Ctrl-C, atomic fields and the memory of arrays.

@testset "a failed write throws where it stands" begin
    drain!(io, before, after) = (before .= 1; println(io, sum(after)); flush(io); after .= 0; nothing)
    before, after = zeros(300), ones(3000)
    program = Offload.compile(drain!, open("/dev/null", "w"), before, after)
    @test_throws SystemError program(open("/dev/full", "w"), before, after)
    @test all(==(1), before) && all(==(1), after)
end

@testset "Ctrl-C ends a program, whose output has come, and leaves its arrays usable" begin
    script = """
        using Offload
        Base.exit_on_sigint(false)
        function spin!(x, limit)
            println("started"); flush(stdout)
            while x[1] < limit
                x .= cos.(x)
            end
        end
        spin_quietly!(x, limit) = while x[1] < limit; x .= cos.(x); end
        x = Offload.to_device(ones(2000))
        for f in (spin!, spin_quietly!)
            program = Offload.compile(f, x, 0.0)
            f === spin! || (println("started"); flush(stdout))
            try program(x, 2.0) catch exception; println(typeof(exception)) end
        end
        println(sum(Offload.to_host(x)))
        """
    command = addenv(`$(Base.julia_cmd()) --startup-file=no --eval $script`, "JULIA_LOAD_PATH" => join(Base.load_path(), ':'))
    process = open(command)
    watchdog = Timer(_ -> kill(process, Base.SIGKILL), 120)
    for _ in 1:2
        @test readline(process) == "started"
        sleep(1)
        kill(process, Base.SIGINT)
        @test readline(process) == "InterruptException"
    end
    @test readline(process) == "2000.0"
    close(watchdog)
end

mutable struct Control
    @atomic stop::Bool
end

@testset "an atomic field is not read just once for a whole loop" begin
    work(control, x) = (while !(@atomic control.stop); x = cos.(x); end; sum(x))
    @test occursin("`@atomic` field more than once", sprint(showerror, refusal(work, Control(false), ones(9))))
    @test agrees((control, x) -> (@atomic control.stop) ? x : -x, rng -> (Control(rand(rng, Bool)), rand(rng, 9)))
end

@testset "a loop stores to the caller's own array, of $n" for n in (512, 513, 100_000)
    function halve!(x, first)
        for i in first:2:length(x)
            x[i] /= 2
        end
    end
    x = ones(n)
    program = Offload.compile(halve!, x, 1)
    foreach(wait, [Threads.@spawn(foreach(_ -> program(x, first), 1:50)) for first in 1:2])
    @test all(==(0.5^50), x)
    # One that is not aligned is updated by way of a copy.
    memory = ones(n + 1)
    GC.@preserve memory program(unsafe_wrap(Array, pointer(memory, 2), n), 2)
    @test memory == [1; [iseven(i) ? 0.5 : 1 for i in 1:n]]
end

@testset "a result of $n is an ordinary array" for n in (2047, 2048, 600_000)
    program = Offload.compile(x -> (2x, 2x), ones(n))
    results = [program(fill(Float64(i), n)) for i in 1:20]
    GC.gc()
    push!(results[1][1], 7)
    results[2][1] .= 0
    @test results[1][1] == [fill(2, n); 7] && all(i -> results[i][2] == fill(2i, n), 1:20)
end
