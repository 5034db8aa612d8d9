const LINE = @__LINE__
function layers!(y, x, w, W)
    for _ in 1:y[1]
        x = Ops.conv(x, w; pad = 1)
    end
    y[2] += 1
    return W * vec(x)
end

arguments(iterations) = [iterations, 0], ones(Float32, 8, 8, 16, 1), fill(0.01f0, 3, 3, 16, 16), ones(Float32, 768, 1024)

@testset "each kernel has its calls, its sizes and its line" begin
    program = Offload.compile(layers!, arguments(3)...)
    given = arguments(3)
    profile = Offload.profile(program, given...)
    @test given == arguments(3)
    @test 0 < profile.kernel_seconds < profile.seconds
    text = string(profile)
    @test startswith(text, "layers! takes ") && occursin("transfers and the call", text)
    @test occursin(Regex(" 3  conv3x3 with 3×3×16×16 to 8×8×16×1, at profile.jl:$(LINE + 3)\\b"), text)
    @test occursin(Regex(" 1  dense with 768×1024 to 768×1, at profile.jl:$(LINE + 6)\\b"), text)
    @test occursin(" 5  conv3x3", string(Offload.profile(program, arguments(5)...)))
end

@testset "a program without kernels, a throw and a mismatch" begin
    program = Offload.compile((x; by) -> sqrt.(x) .* by, [1.0]; kwargs = (; by = 2))
    @test occursin("generated code, at profile.jl:", string(Offload.profile(program, [4.0]; by = 3)))
    @test_throws DomainError Offload.profile(program, [-1.0]; by = 3)
    @test_throws Offload.SignatureMismatch Offload.profile(program, [1.0, 2.0]; by = 3)
end

function two_loops(x)
    y = exp.(x) .* sin.(x)
    for i in 2:length(y)
        y[i] = y[i - 1] / 2 + y[i]
    end
    return y
end
const LOOPS = @__LINE__() - 7

@testset "all of the time has a line" for kernels in (true, false)
    x = rand(100_000)
    profile = Offload.profile(Offload.compile(two_loops, x; kernels), x)
    rows = Offload.rows_of(profile)
    @test sum(row -> row[2][1], rows) ≈ profile.seconds
    @test any(endswith("code, at profile.jl:$(LOOPS + 1)") ∘ first, rows)
    kernels && @test any(==("generated code, at profile.jl:$(LOOPS + 3)") ∘ first, rows)
end

@testset "a trace has an event for each call" begin
    profile = Offload.profile(Offload.compile(layers!, arguments(3)...), arguments(3)...)
    mktempdir() do folder
        Offload.save("$folder/trace.json", profile)
        text = read("$folder/trace.json", String)
        @test startswith(text, r"{\s*\"traceEvents\"") && count("conv3x3 with", text) == 3
    end
end
