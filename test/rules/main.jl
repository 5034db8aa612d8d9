# Compares every rule with the method that it replaces:
#     scripts/julia -O0 test/rules/main.jl VARIANTS [FIRST] [TOPIC...]
# A topic is the name of a file of cases. With the environment of test/packages, the extensions' rules are included.

include("RuleTester.jl")

const USAGE = "usage: main.jl VARIANTS [FIRST] [TOPIC...]"

function main(arguments)
    counts = map(argument -> tryparse(Int, argument), arguments)
    topics = arguments[isnothing.(counts)]
    filter!(!isnothing, counts)
    length(counts) in (1, 2) && all(>(0), counts) || (println(stderr, USAGE); exit(2))
    cases = RuleTester.cases_in("cases", topics)
    Base.find_package("NNlib") === nothing || append!(cases, RuleTester.cases_in("packages", topics))
    isempty(cases) && (println(stderr, "No cases are in ", join(topics, ", "), ".\n", USAGE); exit(2))

    tally = RuleTester.try_cases(cases, [0; range(get(counts, 2, 1); length = counts[1])]; verbose = true)
    rules = invokelatest(RuleTester.all_rules)
    unreached = isempty(topics) ? RuleTester.unreached(tally, rules) : []
    foreach(rule -> println("never reached: ", rule), unreached)
    println("$(length(cases)) cases reach $(count(in(tally.reached), rules)) of $(length(rules)) rules, in ",
            "$(tally.variants) variants and $(tally.calls) calls: $(tally.refusals) refused, $(tally.failures) failed")
    return tally.failures == 0 && isempty(unreached)
end

main(ARGS) || exit(1)
