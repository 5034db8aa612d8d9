# A process ends cleanly, whatever its other threads are doing.

const ENDLESS = "endless(x) = (while x[1] > 0; x .= x .* 1; end; x)"

const BUSY = (
    compiling = """f(v) = (foreach(x -> x .*= 2, v); v[1][1]); Offload.compile(f, [rand(3)])
                   Threads.@spawn for n in 200:900; Offload.compile(f, [rand(3) for _ in 1:n]); end""",
    calling = """W = rand(Float32, 128, 128); p, d = Offload.compile((W, x) -> tanh.(W * x), W, W), to_device(W)
                 Threads.@spawn while true; p(W, W); to_host(p(d, W)); end""",
    loaded = """path = tempname(); Offload.save(path, Offload.compile(-, ones(9000))); p = Offload.load(path)
                p(ones(9000)); Threads.@spawn while true; p(ones(9000)); end""",
    endless = "$ENDLESS; p = Offload.compile(endless, ones(9000)); Threads.@spawn p(to_device(ones(9000)))",
)

"The exit code of a script and all that it prints, or else `nothing` if it hangs."
function ending_of(script)
    output = IOBuffer()
    command = `$(Base.julia_cmd()) --startup-file=no --threads=2 --eval $script`
    process = run(pipeline(ignorestatus(command); stdout = output, stderr = output); wait = false)
    timedwait(() -> process_exited(process), 300) === :ok || (kill(process, Base.SIGKILL); return nothing)
    wait(process)
    return process.termsignal == 0 ? process.exitcode : -process.termsignal, String(take!(output))
end

@testset "while another thread is busy: $name" for ((name, code), status) in zip(pairs(BUSY), (3, 0, 0, 5))
    last_words = """sleep(1); @ccall printf("from C"::Cstring)::Cint; $(status == 0 ? "" : "exit($status)")"""
    @test ending_of("using Offload; $code; $last_words") == (status, "from C")
end

@testset "a later exit hook can still use the device" begin
    script = "atexit(() -> print(offload(sum)(d))); using Offload; d = to_device([1, 2]); exit(4)"
    @test ending_of(script) == (4, "3")
end
