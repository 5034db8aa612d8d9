include("fuzz/Fuzz.jl")

@testset "generated programs, their gradients, their sections and loop nests agree with Julia" begin
    for (seeds, mode) in ((1:14, :values), (1:7, :gradients), (1:7, :sections), (1:7, :loops), (1:5, :growth)),
        seed in seeds

        case = Fuzz.generate(seed; mode)
        verdict = Fuzz.check(case)
        verdict.kind === :agrees || print("seed $seed: ", Fuzz.report(Fuzz.shrink(Fuzz.check, case, verdict)...))
        @test verdict.kind === :agrees
    end
end

@testset "the tester tells values apart by type, sign and aliasing" begin
    a = [1, 2]
    @test allunique(Fuzz.snapshot.([(a, a), (a, copy(a)), (a, view(a, :)), (a, Float64.(a)), 0, 0.0, -0.0]))
    @test Fuzz.snapshot((a, a)) == Fuzz.snapshot(deepcopy((a, a)))
end

@testset "the tester sees a difference in what is left in the arguments" begin
    inputs(call) = Any[[call, 2]]
    wanted = [Fuzz.observe(a -> (a[1] = 2; nothing), inputs(call)) for call in 1:2]
    @test Fuzz.compare(a -> (a[1] = a[2]; nothing), inputs, wanted).kind === :agrees
    @test Fuzz.compare(a -> nothing, inputs, wanted).kind === :wrong
end

@testset "the shrinker keeps only what a failure needs" begin
    judge(case) = Fuzz.Verdict(occursin("&& continue", Fuzz.source(case)) ? :wrong : :agrees)
    case = first(Iterators.filter(case -> judge(case).kind === :wrong, Iterators.map(Fuzz.generate, 1:100)))
    small, verdict = Fuzz.shrink(judge, case, judge(case))
    @test verdict.kind === :wrong
    @test Fuzz.weight(small.body) <= 10 < Fuzz.weight(case.body)
    @test Fuzz.check(small).kind === :agrees
end
