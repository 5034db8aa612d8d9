# Each rule against the method that it replaces: the variant of each case that reaches its rule, and a few others.

include("rules/RuleTester.jl")

tally = RuleTester.try_cases(RuleTester.cases_in("cases"), 0:3; share = 0.05)
@test tally.failures == 0
@test RuleTester.unreached(tally, filter(RuleTester.is_standard, RuleTester.all_rules())) == []
