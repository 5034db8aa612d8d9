# Each rule of the extensions against the method that it replaces.

import Flux
include("../rules/RuleTester.jl")

tally = RuleTester.try_cases(RuleTester.cases_in("packages"), 0:3; share = 0.2)
@test tally.failures == 0

# The tester draws no sparse matrices. language/sparse.jl compares those rules with Julia.
needs_case(rule) = !RuleTester.is_standard(rule) && nameof(rule.module) !== :OffloadSparseArraysExt
@test RuleTester.unreached(tally, filter(needs_case, RuleTester.all_rules())) == []
