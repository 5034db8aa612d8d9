# What only an accelerator gets, on a mock TPU.

@testset "Float32 functions do without Float64" begin
    "The largest error in units of the last place. Where Julia's result is not finite, or is zero, it must be the same."
    function worst_error(f, x)
        got = Offload.compile(x -> f.(x), x; device = MOCK_TPU)(x)
        return maximum(map((a, b) -> isequal(a, b) ? 0 : isfinite(a) && a != 0 ? abs(a - b) / eps(a) : Inf, f.(x), got))
    end
    wide = Float32[exp2.(range(-120, 127, 5000)); range(0.5, 2, 5000); 0; Inf; NaN]
    signed(x) = [x; -x]
    moderate = signed(filter(v -> !(0 < v < 2f-4 || 5000 < v < Inf), wide))
    cases = (sinh => signed([wide; 89.4f0]), log2 => wide, asin => signed(filter(!>(1), wide)), cbrt => signed(wide),
             (x -> x^5) => moderate, (x -> x^-9) => moderate)
    @testset "$f" for (f, x) in cases
        @test !occursin("f64", Offload.code_stablehlo(x -> f.(x), x; device = MOCK_TPU))
        @test worst_error(f, x) <= 4
    end
    @test worst_error(log2, exp2.(-126f0:127f0)) == worst_error(cbrt, (1f0:200f0) .^ 3) == 0
    inputs(rng) = (2randn(rng, Float32), rand(rng, -3:3))
    @test agrees((x, n) -> (log2(x), asin(x), x^n), inputs; device = MOCK_TPU, seeds = 1:9)
end

function ordered_sum(x)
    total = 0f0
    for value in x
        total += value
    end
    return total
end

function normalized(x)
    y = abs2.(x) .+ 1
    return y ./ ordered_sum(y)
end

@testset "`@offload` leaves a long scalar loop to Julia" begin
    x = rand(Xoshiro(1), Float32, 10^5 + 1)
    @test Offload.explain(normalized, x[1:9000]; device = MOCK_TPU).is_whole
    explanation = repr("text/plain", Offload.explain(normalized, x; device = MOCK_TPU))
    @test occursin("a long sequential loop of scalar code", explanation)
    before = Offload.stats().executions
    @test offload(normalized; device = MOCK_TPU)(x) ≈ normalized(x)
    @test Offload.stats().executions == before + 2
    @test Offload.explain(x -> any(>(2), x), x; device = MOCK_TPU).is_whole
    @test Offload.explain(normalized, x; device = "cpu").is_whole
    @test agrees(normalized, rng -> (rand(rng, Float32, length(x)),); device = MOCK_TPU)
end

@testset "Julia allocates nothing for a large array on the device" begin
    x = rand(Xoshiro(1), Float32, 2^20)
    @test to_host(to_device(x; device = MOCK_TPU)) == x
    @test (@allocated to_device(x; device = MOCK_TPU)) < sizeof(x) / 10
end
