# A seeded part of the derivative tester. `make derivatives` runs all of it.

include("derivatives/Tester.jl")

@testset "$(case.name)" for (domain, count) in ((Tester.Numbers(), 16), (Tester.Matrices(), 4)),
                            case in shuffle(Xoshiro(1), filter(case -> case.domain === domain, Tester.CASES))[1:count]
    @test Tester.try_case!(Tester.Tally(), case; is_thorough = false).failures == []
end

@testset "the tester sees a wrong derivative, a kink and a rule that is not reached" begin
    wrong(x, _) = Offload.custom_gradient(sin, (dy, y, x) -> (dy,), x)
    case = Tester.Case(; name = "wrong", f = wrong, domain = Tester.Numbers())
    tally = Tester.try_case!(Tester.Tally(), case; is_thorough = false)
    @test any(contains("reverse at ones"), tally.failures) && !any(contains(", reverse at zero:"), tally.failures)
    @test any(contains("pinv"), Tester.unreached(tally)) && "tanh" in Tester.unreached(tally)
    @test "mul" ∉ Tester.unreached(tally)

    u, v = [0.6, 0.8, 0.0], [0.9, -0.8, 0.5]
    @test all(Tester.differences(x -> exp(sum(x)), zeros(3), u, v) .≈ (1.4, 0.84))
    @test all(f -> Tester.differences(f, zeros(3), u, v) === nothing, (norm, median, x -> x[2] * abs(x[2])))
end
