host(x) = (ccall(:getpid, Cint, ()); x)

const LINE = @__LINE__
function whole(W, x, n)
    y = zeros(Float32, n)
    for i in 2:n
        y[i] = y[i - 1] + x[i]
    end
    return sum(max.(W * x, 0)) + sum(y)
end

function split!(A)
    A .= A * A
    n = host(count(>(0), A))
    return A .< n
end

at(offset) = "explain.jl:$(LINE + offset)"
arguments = randn(Xoshiro(1), Float32, 64, 64), randn(Xoshiro(2), Float32, 64, 4), 50

@testset "a function that compiles whole" begin
    before = Offload.stats().executions
    text = string(Offload.explain(whole, arguments...))
    @test Offload.stats().executions == before && startswith(text, "whole is one executable")
    @test occursin(r"specialised on +`n` \(argument 3\)", text)
    @test occursin(Regex("sequential loops +at $(at(3))\n"), text)
    images = ones(Float32, 8, 8, 16, 1), ones(Float32, 3, 3, 16, 16)
    convolved, line = string(Offload.explain((x, w) -> Ops.conv(x, w), images...)), @__LINE__
    @test occursin(Regex("kernels +conv\\w* at explain.jl:$line\n"), convolved)
    @test occursin(Regex("array operations .*\\b$(LINE + 6)\n"), text)
    @test occursin(r"memory +17\.0* KiB of arguments", text)
    @test occursin("explain.jl\":$(LINE + 6):0)", Offload.code_stablehlo(whole, arguments...))
end

@testset "a loop that is raised" begin
    squares!, line = x -> (for i in eachindex(x); x[i] *= x[i]; end), @__LINE__
    text = string(Offload.explain(squares!, ones(50)))
    @test occursin(Regex("array operations +at explain.jl:$line\n"), text) && !occursin("sequential", text)
end

@testset "a function that is split" begin
    A = randn(Xoshiro(1), 20, 20)
    explanation = Offload.explain(split!, A)
    @test A == randn(Xoshiro(1), 20, 20)
    text, html = string(explanation), repr(MIME"text/html"(), explanation)
    @test startswith(text, "split! has 2 sections on the device")
    @test occursin(Regex("device +split! at .*$(at(10))-$(LINE + 11)\n"), text)
    @test occursin(Regex("Julia +split! at .*$(at(11))\n +why +.* the C function getpid"), text)
    @test occursin("to offload it", text) && occursin("<table>", html) && occursin("getpid", html)
    @test startswith(string(Offload.explain(big, 1)), "Nothing in big is offloaded")
    @test startswith(repr(MIME"text/html"(), Offload.explain(<, 1, 2)), "<p>&lt; is one")
end

nudged(x) = x
Offload.@rule nudged(x::Vector{Float64}) = x .+ (eachindex(x) .== 3) ./ 100
wrong_slope(x) = Offload.custom_gradient(sin, (dy, y, x) -> (dy,), x)

@testset "check" begin
    report = Offload.check(whole, arguments...)
    @test report.agrees && 0 < report.gradient.size < 1e-2 && startswith(string(report), "whole agrees with Julia")
    A = randn(Xoshiro(1), 20, 20)
    @test Offload.check(split!, A).agrees && A == randn(Xoshiro(1), 20, 20)
    @test Offload.check(x -> sqrt(x[1]), to_device([-1.0])).agrees

    report = Offload.check(x -> (1, (; y = nudged(x))), ones(4))
    @test !report.agrees && report.value.place == "result[2].y[3]" && report.value.size ≈ 0.01
    @test Offload.check((_, x) -> (x .= nudged(x); 1), 0, ones(4)).value.place == "(argument 2)[3]"

    shared = [0.5, 1.5]
    @test Offload.check(model -> sum(model.a .* model.b) * model.c, (; a = shared, b = shared, c = 2.0)).agrees
    report = Offload.check(model -> sum(abs2, model.w) + wrong_slope(model.b), (; w = shared, b = 1.0))
    @test !report.agrees && report.gradient.place == "(argument 1).b" && report.gradient.native ≈ cos(1)
    @test occursin("DIFFERS", string(report)) && occursin("central difference", string(report))
end

function bisected(target, scale, weights)
    low, high = 0.0, 10.0
    while high - low > 1e-12
        middle = (low + high) / 2
        low, high = middle^3 + sum(weights) < target ? (middle, high) : (low, middle)
    end
    return scale * low
end

@testset "an input that is only compared" begin
    for look in (Offload.explain, Offload.check)
        text = string(look(bisected, 2.0, 3.0, [0.25, 0.5]))
        @test occursin("depends on `target` (argument 1) and `weights` (argument 3) only through comparisons", text)
        @test !occursin("comparisons", string(look(x -> x > 0 ? sqrt(x) : 2x, 2.0)))
    end
    count_up(limit) = (x = 0.0; while x < limit; x += 0.1; end; x)
    @test occursin("`limit` (argument 1) only through comparisons", string(Offload.explain(count_up, 2.0)))
end

module Settings
level = 1
const SEEN = Set{Int}()
end

struct Counter end

const CALLS, HISTORY, WEIGHTS, ON_DEVICE, TEXT = Ref(0), Any[], ones(20, 20), to_device(ones(300)), IOBuffer()
steps = total = 0

Base.push!(::Counter, n) = global total += n

function eventful(x; fails = false)
    CALLS[] += 1
    WEIGHTS .+= rand(20, 20)
    global steps += 1
    Settings.level += 1
    foreach(list -> push!(list, host(CALLS[])), (HISTORY, Settings.SEEN, Counter()))
    offload(d -> (d .+= 1; nothing))(ON_DEVICE)
    print(TEXT, steps)
    Random.seed!(steps)
    return fails ? error("late") : sum(WEIGHTS * x) * rand()
end

noisy!(x) = (CALLS[] += 1; x .+= rand(20); sum(abs2, x) * CALLS[])

@testset "looking at a function changes nothing" begin
    x = ones(20)
    state() = deepcopy((
        x, CALLS[], HISTORY, WEIGHTS, to_host(ON_DEVICE), TEXT.size, steps, total, Settings.level, Settings.SEEN,
        copy(Random.default_rng()), Random.get_tls_seed(),
    ))
    before = state()
    for look in (
        () -> Offload.explain(eventful, x), () -> @test(Offload.check(eventful, x).agrees),
        () -> @test_throws("late", Offload.explain(eventful, x; kwargs = (; fails = true))),
        () -> Offload.explain(noisy!, x), () -> @test(Offload.check(noisy!, x).agrees),
        () -> Offload.code_stablehlo(noisy!, x), () -> Offload.profile(Offload.compile(noisy!, x), x),
        () -> @test_throws("always", Offload.compile(x -> (noisy!(x); error("always")), x)),
    )
        look()
        @test state() == before
    end
end

module OneSource; export agreed; const agreed = 2; end
module OtherSource; export agreed; const agreed = 2; end
using .OneSource, .OtherSource

@testset "a constant that two modules export" begin
    doubled(x) = (ccall(:getpid, Cint, ()); agreed .* x)
    @test doubled([1.0]) == [2.0] && Offload.check(doubled, rand(500)).agrees
end
