# Runs the derivative tester: `scripts/julia -O0 test/derivatives/main.jl [SEED [PATTERN]]`.
#
# With a pattern it takes only the cases whose text matches that. Without one, it fails if a rule is never reached.

include("Tester.jl")

function main(seed = "1", pattern = "")
    tally = Tester.Tally()
    for case in filter(case -> occursin(Regex(pattern), case.name), Tester.CASES)
        known = length(tally.failures)
        Tester.try_case!(tally, case; seed = parse(Int, seed))
        println(length(tally.failures) == known ? "right  " : "FAILED ", case.name)
        foreach(failure -> println("    ", failure), tally.failures[(known + 1):end])
        flush(stdout)
    end
    Tester.report(stdout, tally)
    missed = isempty(pattern) ? Tester.unreached(tally) : String[]
    foreach(rule -> println("Never reached: ", rule), missed)
    return isempty(tally.failures) && isempty(missed)
end

main(ARGS...) || exit(1)
