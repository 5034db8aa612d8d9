# Several hosts, as processes of this machine. The scripts that they run are in test/hosts.

using Offload: allgather, allreduce, exchange

# This launcher talks to its processes through pipes, and these settings keep them to shared memory.
const MPIEXEC = joinpath(pkgdir(Offload), "build", "deps", "mpi", "bin", "mpiexec.gforker")
const SETTINGS = ("MPIR_CVAR_CH4_NETMOD" => "ucx", "UCX_TLS" => "self,sm", "MOCK_TPU" => MOCK_TPU,
                  "JULIA_LOAD_PATH" => join(Base.load_path(), ':'))

"Whether all hosts succeed, the lines that they print, and what they say on standard error."
function on_hosts(count, arguments, variables...)
    julia = `$(Base.julia_cmd()) --startup-file=no $arguments`
    output, errors = IOBuffer(), IOBuffer()
    command = addenv(ignorestatus(`timeout 280 $MPIEXEC -n $count $julia`), SETTINGS..., variables...)
    process = run(pipeline(command; stdin = devnull, stdout = output, stderr = errors))
    return success(process), readlines(seekstart(output)), String(take!(errors))
end

script(name) = joinpath(pkgdir(Offload), "test", "hosts", name)

@testset "one host needs no launcher" begin
    @test Offload.join_hosts() === (; rank = 0, count = 1)
    @test allgather([1, 2]) == [1; 2;;] && exchange(2.5; to = nothing, from = nothing) === 0.0
    @test_throws "a String cannot be sent to other hosts" allreduce(+, (1, "one"))
    @test_throws "cannot be saved" Offload.save(tempname(), Offload.compile(allgather, [1.0]))
    stated(x) = Offload.custom_gradient(identity, (dy, _, _) -> (allreduce(+, dy),), x)
    @test_throws "a pullback that communicates with other hosts" Offload.gradient(stated, 1.0)

    # Each step repeats its forward pass, and keeps what it has received for only that long: 3 GiB pass through.
    function descend(share, x, steps, depth)
        settled(x) = (for _ in 1:depth; x = share(x) .* x[1]; end; x[2])
        for _ in 1:steps
            x = x .- 1e-6 .* Offload.gradient(settled, x)[1]
        end
        return x[1:3]
    end
    inputs = (ones(2^16), 2000, 3)
    @test (@offload descend(x -> allreduce(+, x), inputs...)) ≈ @offload descend(identity, inputs...)

    # A run that gave up would be made again.
    window(x, i) = allreduce(+, sum(view(x, i:i+3)))
    @test agrees(window, rng -> (rand(rng, 9), rand(rng, (2, typemax(Int) - 1))); seeds = 1:6)
end

@testset "two hosts" begin
    has_succeeded, lines, errors = on_hosts(2, script("two.jl"))
    @test (has_succeeded, lines, errors) == (true, ["finished"], "")
end

@testset "four hosts, of which one is then killed" begin
    _, lines, errors = on_hosts(4, script("four.jl"))
    @testset let errors = errors
        @test first(lines, 1) == ["finished"] && occursin("signaled with Killed", errors) && "survived" ∉ lines
        @test time() - parse(Float64, lines[2]) < 30
    end
end

@testset "a host that hangs ends the others" begin
    stops = """
        using Offload
        const SIGSTOP = 19
        Offload.join_hosts().rank == 1 && (println(getpid()); ccall(:raise, Cint, (Cint,), SIGSTOP))
        Offload.allgather(1)"""
    has_succeeded, lines, errors = on_hosts(2, `--eval $stops`, "OFFLOAD_HOST_TIMEOUT" => 1)
    ccall(:kill, Cint, (Cint, Cint), parse(Int, only(lines)), Base.SIGKILL)
    @test !has_succeeded && occursin("Offload has lost host 1", errors)
end

@testset "MPI is missing" begin
    joins = "using Offload; try Offload.join_hosts() catch error; showerror(stdout, error) end"
    @test occursin("Run `make mpi`", first(in_new_process(joins, "PMI_SIZE" => 2, "OFFLOAD_MPI_LIBRARY" => tempname())))
end
