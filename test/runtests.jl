# Runs every test file, or the files and folders named as arguments: `scripts/julia test/runtests.jl guards language`.
# Those in `packages` need that folder's environment: `scripts/julia --project=test/packages test/runtests.jl packages`.
#
# The files are shared out among worker processes, so that they use several cores and a crash fails only one of them.

using Test, TOML
import Offload, SparseArrays, Statistics  # precompiles it and its extensions once for all workers

const IMPORTS = quote
    using Test, Random, LinearAlgebra, Statistics, Offload
    using Offload: Ops
end

"The folders whose files are all tests. Any other has the parts of a tester, which a test beside it runs."
const FOLDERS = ["", "api", "gradients", "language", "programs", "runtime", "sizes", "packages"]

const MAX_WORKERS = 4

# Most of the time goes to Julia compiling the native side of each comparison, which then runs only a few times.
const WORKER = `$(Base.julia_cmd()) --project=$(Base.active_project()) --startup-file=no --optimize=0 --threads=3
                --gcthreads=1 $(@__FILE__) --worker`

"Run one file in a module of its own, and return how many of its tests passed and failed."
function run_topic(topic)
    scope = @eval module $(Symbol(:Test_, topic))
    $IMPORTS
    using ..Support
    end
    # With a parent, a test set reports its failures as they happen, and neither throws nor prints a table.
    Test.push_testset(Test.DefaultTestSet("Offload"))
    results = @testset "$topic" begin
        Base.include(scope, joinpath(@__DIR__, "$topic.jl"))
    end
    Test.pop_testset()
    counts = Test.get_test_counts(results)
    failed = counts.fails + counts.errors + counts.cumulative_fails + counts.cumulative_errors
    return counts.passes + counts.cumulative_passes, failed
end

"Run each topic that comes on standard input, and end its output with a line for `collect_topic`."
function work()
    @eval module Support
    $IMPORTS
    include("support.jl")
    eval(Expr(:export, filter(Base.isidentifier, setdiff(names(Support; all = true), (:eval, :include)))...))
    end
    for topic in eachline(stdin)
        passed, failed = run_topic(topic)
        println("\nfinished: $passed $failed")
        flush(stdout)
    end
end

"What a worker prints for one topic, and its counts, which are `nothing` if the worker dies."
function collect_topic(worker, topic)
    println(worker, topic)
    lines = String[]
    for line in eachline(worker)
        counts = match(r"^finished: (\d+) (\d+)$", line)
        counts === nothing || return lines, parse.(Int, counts.captures)
        push!(lines, line)
    end
    return lines, nothing
end

function topics_in(folder)
    files = setdiff(filter(endswith(".jl"), readdir(joinpath(@__DIR__, folder))), ("runtests.jl", "support.jl"))
    return joinpath.(folder, chopsuffix.(files, ".jl"))
end

# The packages come last, so that the others run without their extensions.
function selected_topics(arguments)
    topics = mapreduce(topics_in, vcat, FOLDERS)
    isempty(arguments) && return topics
    wanted = mapreduce(vcat, arguments) do argument
        name = chopsuffix(chopsuffix(replace(argument, r"^(.*/)?test/" => ""), ".jl"), "/")
        name in FOLDERS && return topics_in(name)
        return [name in topics ? name : get(topics, something(findfirst(==(name) ∘ basename, topics), 0), name)]
    end
    if !issubset(wanted, topics)
        println(stderr, "No tests are named ", join(setdiff(wanted, topics), ", "), ". There are: ", join(topics, ", "))
        exit(2)
    end
    return unique(wanted)
end

"The topics that can run here. The others are reported."
function without_skipped(topics)
    needed = keys(TOML.parsefile(joinpath(@__DIR__, "packages", "Project.toml"))["deps"])
    absent = sort!([name for name in needed if Base.find_package(name) === nothing])
    skipped = isempty(absent) ? [] : filter(startswith("packages/"), topics)
    foreach(topic -> println(rpad(topic, 32), "SKIPPED"), skipped)
    isempty(skipped) || println("$(length(skipped)) test files skipped, for want of ", join(absent, ", "))
    return setdiff(topics, skipped)
end

"Run the topics, with a line for each as it ends, and return whether all of them passed."
function supervise(topics)
    waiting = copy(topics)
    workers = min(MAX_WORKERS, Sys.CPU_THREADS, length(topics))
    finished = passed = failed = 0
    println("Running $(length(topics)) test files, $workers at a time")
    asyncmap(1:workers) do _
        worker = nothing
        while !isempty(waiting)
            topic = popfirst!(waiting)
            worker = @something worker open(WORKER, "r+")
            seconds = @elapsed lines, counts = collect_topic(worker, topic)
            good, bad = something(counts, (0, 1))
            finished, passed, failed = finished + 1, passed + good, failed + bad
            verdict = counts === nothing ? "CRASHED" : bad > 0 ? "FAILED $bad of $(good + bad)" : "passed $good"
            all(isempty, lines) || println(join(lines, '\n'))
            println("[$finished/$(length(topics))] ", rpad(topic, 40), "$verdict in $(round(Int, seconds)) s")
            flush(stdout)
            counts === nothing && (worker = nothing)
        end
        worker === nothing || (close(worker.in); wait(worker))
    end
    println("julia: $passed passed, $failed failed")
    return failed == 0
end

if ARGS == ["--worker"]
    work()
else
    supervise(without_skipped(selected_topics(ARGS))) || exit(1)
end
