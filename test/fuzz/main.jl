# The long run behind `make fuzz`: main.jl [--gradients | --loops | --sections | --growth] COUNT FIRST_SEED. It fails unless every
# program agrees or is refused.

using Serialization

include("Fuzz.jl")
using .Fuzz: Case, Verdict

"A check that takes longer is a hang. A worker's first one also waits for Julia to load and compile the tester."
const PATIENCE_SECONDS = 60

"Julia never frees a method, so a worker is replaced after this many."
const CHECKS_PER_WORKER = 2000

mutable struct Worker
    process::Union{Nothing,Base.Process}
    checks::Int
end

function stop(worker::Worker)
    worker.process === nothing || kill(worker.process, Base.SIGKILL)
    worker.process, worker.checks = nothing, 0
end

function (worker::Worker)(case::Case)::Verdict
    worker.checks == CHECKS_PER_WORKER && stop(worker)
    if worker.process === nothing
        worker.process = open(`$(Base.julia_cmd()) $(joinpath(@__DIR__, "worker.jl"))`, "r+")
    end
    process = worker.process
    worker.checks += 1
    is_late = Ref(false)
    watchdog = Timer(PATIENCE_SECONDS) do _
        is_late[] = true
        kill(process, Base.SIGKILL)
    end
    try
        serialize(process, case)
        return deserialize(process)
    catch exception
        exception isa Union{EOFError,Base.IOError} || rethrow()
        wait(process)
        stop(worker)
        is_late[] && return Verdict(:hang)
        return Verdict(:crash, "signal $(process.termsignal), status $(process.exitcode)", "")
    finally
        close(watchdog)
    end
end

summary(tally) = join(("$count $kind" for (kind, count) in sort!(collect(tally))), ", ")

function fuzz(seeds, mode)::Bool
    worker = Worker(nothing, 0)
    atexit(() -> stop(worker))
    tally = Dict{Symbol,Int}()
    causes = Set()
    for (done, seed) in enumerate(seeds)
        case = Fuzz.generate(seed; mode)
        verdict = worker(case)
        tally[verdict.kind] = get(tally, verdict.kind, 0) + 1
        if verdict.kind ∉ (:agrees, :skipped)
            println("seed $seed: $(verdict.kind) $(verdict.summary)")
            flush(stdout)
            # Wrong answers have no message to tell their causes apart, so each is shrunk.
            is_new = verdict.kind === :wrong || !in!(Fuzz.cause(verdict), causes)
            is_new &= verdict.kind !== :hang  # each step in shrinking a hang would take a minute
            is_new && println(Fuzz.report(Fuzz.shrink(worker, case, verdict)...))
        end
        (done % 100 == 0 || done == length(seeds)) && println("$done programs: ", summary(tally))
        flush(stdout)
    end
    return keys(tally) ⊆ (:agrees, :refused, :mismatch, :skipped)
end

mode = first([filter(mode -> "--$mode" in ARGS, [:gradients, :loops, :sections, :growth]); :values])
numbers = tryparse.(Int, filter(!=("--$mode"), ARGS))
if length(numbers) != 2 || any(number -> number === nothing || number < 0, numbers)
    println(stderr, "usage: main.jl [--gradients | --loops | --sections | --growth] COUNT FIRST_SEED")
    exit(2)
end
exit(fuzz(range(numbers[2]; length = numbers[1]), mode) ? 0 : 1)
