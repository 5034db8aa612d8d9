# Each rule of the extensions against the method that it replaces.

import Flux
include("../rules/RuleTester.jl")

tally = RuleTester.try_cases(RuleTester.cases_in("packages"), 0:3; share = 0.2)
@test tally.failures == 0
@test RuleTester.unreached(tally, filter(!RuleTester.is_standard, RuleTester.all_rules())) == []
