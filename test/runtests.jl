# Runs every test file in this folder, or those named as arguments: `scripts/julia test/runtests.jl guards macros`.

using Test

const IMPORTS = quote
    using Test, Random, LinearAlgebra, Statistics, Offload
    using Offload: Ops
end

# Included once, so that Julia compiles it once.
@eval module Support
$IMPORTS
include("support.jl")
eval(Expr(:export, filter(Base.isidentifier, setdiff(names(Support; all = true), (:eval, :include)))...))
end

function selected_topics(arguments)
    files = setdiff(filter(endswith(".jl"), readdir(@__DIR__)), ("runtests.jl", "support.jl"))
    topics, wanted = chopsuffix.(files, ".jl"), chopsuffix.(basename.(arguments), ".jl")
    if !issubset(wanted, topics)
        println(stderr, "No tests are named ", join(setdiff(wanted, topics), ", "), ". There are: ", join(topics, ", "))
        exit(2)
    end
    return isempty(wanted) ? topics : unique(wanted)
end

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

function run_topics(topics)
    passed = failed = 0
    for (i, topic) in enumerate(topics)
        print("[$i/$(length(topics))] ", rpad(topic, 16))
        flush(stdout)
        seconds = @elapsed good, bad = run_topic(topic)
        println(bad == 0 ? "ok" : "$topic FAILED", " ($(good + bad) tests, $(round(Int, seconds)) s)")
        passed, failed = passed + good, failed + bad
    end
    println("julia: $passed passed, $failed failed")
    return failed == 0
end

run_topics(selected_topics(ARGS)) || exit(1)
