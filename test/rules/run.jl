Base.@kwdef mutable struct Tally
    variants::Int = 0
    calls::Int = 0
    refusals::Int = 0
    failures::Int = 0
    reached::Set{Method} = Set{Method}()
end

"A verbose run also lists the variants that are refused, or that take longer than this."
const SLOW_SECONDS = 8

place(source::LineNumberNode) = "$(basename(string(source.file))):$(source.line)"

"""
Try the `variants` of each case, or a seeded `share` of those after variant 0, and print each that fails. Variant 0 has
to compile, since it is there to reach its rule. Any other may be refused.
"""
function try_cases(cases, variants; share = 1.0, verbose = false)::Tally
    tally, rng = Tally(), Xoshiro(1)
    for case in cases
        seen = Set{Any}()
        for variant in variants
            variant == 0 || rand(rng) < share || continue
            picked = last(arguments(case, variant, 1, first(case.flavors))).picked
            in!(map(objectid, picked), seen) && continue
            seconds = @elapsed trial = invokelatest(try_variant, case, variant)
            fails = trial.verdict === :differs || trial.verdict === :refused && variant == 0
            if fails || verbose && (trial.verdict === :refused || seconds > SLOW_SECONDS)
                println("$(place(case.source)), variant $variant ($(join(picked, ", "))), ",
                        "in $(round(Int, seconds)) s, $(trial.verdict): $(trial.reason)")
                flush(stdout)
            end
            tally.variants += 1
            tally.calls += trial.calls
            tally.refusals += trial.verdict === :refused
            tally.failures += fails
            union!(tally.reached, trial.reached)
        end
    end
    return tally
end

"Each of `rules` that was not reached, by its place and signature."
function unreached(tally::Tally, rules)::Vector{String}
    return sort!(["$(basename(string(rule.file))):$(rule.line) $(rule.sig)" for rule in setdiff(rules, tally.reached)])
end
